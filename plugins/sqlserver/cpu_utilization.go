package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed cpu_utilization_azure.sql
var azureCPUSQL string

type cpuSample struct {
	SampleTime    time.Time         `tidemark:",timestamp" doc:"When it was taken, on the server's wall clock."`
	SampleTimeUTC time.Time         `doc:"The same moment as an instant."`
	SQLServer     sql.Null[float64] `tidemark:"sqlserver_cpu_utilization" unit:"percent" doc:"SQL Server's share of the CPUs."`
	OtherProcess  sql.Null[float64] `tidemark:"other_process_cpu_utilization" unit:"percent" doc:"Other processes' share. NULL where the server does not know it."`
}

var cpuUtilization = builtin[cpuSample]{
	Declaration: sdk.Declaration{
		Name: "cpu_utilization", Table: "cpu_utilization_stats", Description: "CPU use by SQL Server and by other processes, in percent.",
		Kind: sdk.Events, Interval: time.Minute, Key: []string{"sample_time_utc"},
		Watermark: sdk.Watermark{Column: "sample_time", UTCTwin: "sample_time_utc", Cacheable: true},
		Rollup:    []string{"sqlserver_cpu_utilization", "other_process_cpu_utilization"},
		Requires:  schemas.Requires{Grants: serverState},
	},
	statements: func(d mssql.Detail) []sdk.Statement {
		if isAzureSQL(d) {
			return []sdk.Statement{mssql.Statement("cpu_utilization", azureCPUSQL)}
		}
		return []sdk.Statement{mssql.Statement("cpu_utilization", ringBufferSQL), mssql.Statement("cpu_utilization_zone_offsets", zoneOffsetsFor(d))}
	},
	try: func(ctx context.Context, s server) error {
		if isAzureSQL(s.is) {
			return queryAzureCPU(ctx, s, time.Now().UTC(), ignore)
		}
		return tryRing(ctx, s)
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[cpuSample]) error {
		if isAzureSQL(s.is) {
			return collectAzureCPU(ctx, s, run, rows)
		}
		return collectRingCPU(ctx, s, run, rows)
	},
}

func collectRingCPU(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[cpuSample]) error {
	type record struct {
		Process *float64 `xml:"SchedulerMonitorEvent>SystemHealth>ProcessUtilization"`
		Idle    *float64 `xml:"SchedulerMonitorEvent>SystemHealth>SystemIdle"`
	}
	return eachRingRecord(ctx, s, run, "RING_BUFFER_SCHEDULER_MONITOR", func(at time.Time, r record) error {
		if r.Process == nil || r.Idle == nil {
			return nil
		}
		// Some Linux builds always report 0 idle, which would make the machine look full.
		other := sql.Null[float64]{V: max(100-*r.Idle-*r.Process, 0), Valid: *r.Idle > 0 || !s.is.Linux}
		return rows.Add(cpuSample{at, at, sql.Null[float64]{V: *r.Process, Valid: true}, other})
	})
}

// collectAzureCPU needs no frame: end_time is UTC and fills both columns, so since means the same in either.
func collectAzureCPU(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[cpuSample]) error {
	type sample struct {
		EndTime    time.Time
		CPUPercent sql.Null[float64]
	}
	return queryAzureCPU(ctx, s, run.Since, func(result *mssql.Rows) error {
		return mssql.Each(result, func(r sample) error {
			return rows.Add(cpuSample{SampleTime: r.EndTime, SampleTimeUTC: r.EndTime, SQLServer: r.CPUPercent})
		})
	})
}

func queryAzureCPU(ctx context.Context, s server, since time.Time, read func(*mssql.Rows) error) error {
	return s.Query(ctx, azureCPUSQL, read, sql.Named("last_sample_time", mssql.DateTime2(mssql.Inclusive(since))))
}
