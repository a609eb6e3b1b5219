package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

//go:embed perfmon_stats.sql
var perfmonSQL string

var defaultCounters = []string{
	"Batch Requests/sec", "SQL Compilations/sec", "SQL Re-Compilations/sec", "SQL Attention rate", "Errors/sec",
	"User Connections", "Logins/sec", "Logouts/sec", "Connection Reset/sec", "Processes blocked", "Active Temp Tables", "Temp Tables Creation Rate",
	"Transactions/sec", "Write Transactions/sec", "Active Transactions", "Longest Transaction Running Time",
	"Version Store Size (KB)", "Version Generation rate (KB/s)", "Version Cleanup rate (KB/s)", "Free Space in tempdb (KB)",
	"Page life expectancy", "Buffer cache hit ratio", "Page lookups/sec", "Page reads/sec", "Page writes/sec", "Readahead pages/sec",
	"Lazy writes/sec", "Checkpoint pages/sec", "Background writer pages/sec", "Free list stalls/sec",
	"Memory Grants Pending", "Memory Grants Outstanding", "Granted Workspace Memory (KB)", "Stolen Server Memory (KB)", "Lock Memory (KB)",
	"Target Server Memory (KB)", "Total Server Memory (KB)", "Cache Hit Ratio",
	"Full Scans/sec", "Index Searches/sec", "Range Scans/sec", "Forwarded Records/sec", "Page Splits/sec",
	"Workfiles Created/sec", "Worktables Created/sec", "Table Lock Escalations/sec",
	"Lock Requests/sec", "Lock Waits/sec", "Lock Wait Time (ms)", "Lock Timeouts (timeout > 0)/sec", "Number of Deadlocks/sec", "Average Wait Time (ms)",
	"Latch Waits/sec", "Average Latch Wait Time (ms)",
	"Log Flushes/sec", "Log Bytes Flushed/sec", "Log Flush Waits/sec", "Log Flush Wait Time", "Log Growths", "Backup/Restore Throughput/sec",
	"Transaction Delay", "Mirrored Write Transactions/sec",
}

// The values of cntr_type that are not plain running totals.
const (
	perfLevel      = 65536
	perfLargeLevel = 65792
	perfRatio      = 537003264
	perfAverage    = 1073874176
	perfBase       = 1073939712
)

type perfCounter struct {
	ObjectName   string              `doc:"The counter's object, without the instance's prefix, as in Buffer Manager."`
	CounterName  string              `doc:"The counter, as in Batch Requests/sec."`
	InstanceName string              `doc:"Its instance: empty or _Total, unless the options ask for all."`
	CounterType  string              `doc:"level or ratio (read value), rate (total_delta over interval_seconds) or average (total_delta over base_delta)."`
	Value        sql.Null[float64]   `doc:"A level in the counter's own unit, or a ratio in percent."`
	Total        sql.Null[int64]     `tidemark:",counter" doc:"The running total of a rate or an average."`
	Base         sql.Null[int64]     `tidemark:",counter" doc:"The running count that an average is over."`
	SampledAt    sql.Null[time.Time] `doc:"The server's clock, for a level or ratio. It makes every run store them, changed or not."`
	sinceStart

	CntrValue, CntrType int64 `tidemark:"-"`
}

var perfmonStats = builtin[perfCounter]{
	Declaration: sdk.Declaration{
		Name: "perfmon_stats", Description: "About 60 of SQL Server's performance counters.",
		Kind: sdk.Counters, Interval: time.Minute, Key: []string{"object_name", "counter_name", "instance_name"}, Epoch: "counted_since",
		Rollup:   []string{"object_name", "counter_name", "instance_name", "counter_type", "value", "total", "base"},
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: statement("perfmon_stats", startedSQL+perfmonSQL),
	collect:    collectPerfmon,
}

// family is what a ratio or an average has in common with its base, whose name differs in its ending and letter case.
func (c perfCounter) family() [3]string {
	name := strings.ToLower(c.CounterName)
	for _, ending := range []string{" base", " bs", " (ms)", " ratio"} {
		name = strings.TrimSuffix(name, ending)
	}
	return [3]string{c.ObjectName, name, c.InstanceName}
}

func collectPerfmon(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[perfCounter]) error {
	options := struct {
		Counters     []string `json:"counters"`
		MoreCounters []string `json:"more_counters"`
		AllInstances bool     `json:"all_instances"`
	}{Counters: slices.Clone(defaultCounters)}
	if err := run.Options.Decode(&options); err != nil {
		return err
	}
	var counters []perfCounter
	bases := map[[3]string]sql.Null[int64]{}
	err := eachSinceStart(ctx, s, run, startedSQL+perfmonSQL, func(c perfCounter, epoch sinceStart) error {
		object := c.ObjectName[strings.Index(c.ObjectName, ":")+1:] // after SQLServer: or MSSQL$NAME:
		c.ObjectName, c.CounterName, c.InstanceName = strings.TrimSpace(object), strings.TrimSpace(c.CounterName), strings.TrimSpace(c.InstanceName)
		if c.sinceStart = epoch; c.CntrType == perfBase {
			bases[c.family()] = sql.Null[int64]{V: c.CntrValue, Valid: true}
		} else {
			counters = append(counters, c)
		}
		return nil
	}, sql.Named("counters", "|"+strings.Join(slices.Concat(options.Counters, options.MoreCounters), "|")+"|"), sql.Named("all_instances", options.AllInstances))
	if err != nil {
		return err
	}
	if len(counters) == 0 {
		return sdk.Errorf(sdk.Data, "the server lists none of the counters; check their names, and that its performance counters are turned on")
	}
	for _, c := range counters {
		if err := rows.Add(c.byType(bases[c.family()], s.Now)); err != nil {
			return err
		}
	}
	return nil
}

// byType puts the raw value where its type belongs, so that the host never subtracts a level.
func (c perfCounter) byType(base sql.Null[int64], now time.Time) perfCounter {
	raw := sql.Null[int64]{V: c.CntrValue, Valid: true}
	switch c.CntrType {
	case perfLevel, perfLargeLevel:
		c.CounterType, c.Value = "level", sql.Null[float64]{V: float64(raw.V), Valid: true}
	case perfRatio:
		c.CounterType, c.Value = "ratio", sql.Null[float64]{V: 100 * float64(raw.V) / float64(base.V), Valid: base.V > 0}
	case perfAverage:
		c.CounterType, c.Total, c.Base = "average", raw, base
	default:
		c.CounterType, c.Total = "rate", raw
	}
	c.SampledAt = sql.Null[time.Time]{V: now, Valid: !c.Total.Valid}
	return c
}
