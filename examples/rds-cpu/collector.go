package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// sample is a row of pg_cpu_utilization. The host refuses the plugin unless these are the built-in's columns.
type sample struct {
	SampleTime            time.Time
	CPUPercent            *float64
	UserPercent           *float64
	SystemPercent         *float64
	IowaitPercent         *float64
	StealPercent          *float64
	ServerlessCapacity    *float64
	ServerlessMaxCapacity *float64
}

const (
	cpuTotal    = "os.cpuUtilization.total.avg"
	cpuUser     = "os.cpuUtilization.user.avg"
	cpuSystem   = "os.cpuUtilization.system.avg"
	cpuWait     = "os.cpuUtilization.wait.avg"
	cpuSteal    = "os.cpuUtilization.steal.avg"
	capacity    = "os.general.serverlessDatabaseCapacity.avg"
	maxCapacity = "os.general.maxConfiguredAcu.avg"
)

var (
	cpuMetrics = []string{cpuTotal, cpuUser, cpuSystem, cpuWait, cpuSteal}
	allMetrics = slices.Concat(cpuMetrics, []string{capacity, maxCapacity})
)

const (
	// AWS refuses a start more than seven days ago. The hour allows for a difference between clocks.
	retention = 7*24*time.Hour - time.Hour
	// A row is stored once and for good, so a minute gets this long for all its figures to arrive.
	settling = time.Minute
	// A backlog is read in spans of this length, which keeps each answer small.
	span = 5 * time.Hour
)

var errNotRDS = sdk.Errorf(sdk.NotApplicable, "the server has no `rds` in its options")

func newCollector() sdk.Collector {
	c := sdk.NewCollector(sdk.Declaration{
		Name: "rds_cpu", Description: "CPU use on Amazon RDS and Aurora, from Performance Insights.",
		Table: "pg_cpu_utilization", SecondWriter: true,
		Engine: schemas.PostgreSQL, Kind: sdk.Events, Interval: 5 * time.Minute,
		Key: []string{"sample_time"}, Watermark: sdk.Watermark{Column: "sample_time", Overlap: "15m"},
	}, collect)
	c.Probe = probe
	return c
}

func probe(ctx context.Context, p *sdk.Probe) (plan sdk.Plan, err error) {
	source, ok := p.Server.Source.(*insights)
	if !ok {
		return plan, errNotRDS
	}
	if p.Thorough { // AWS charges for calls, so only `tidemark check` makes this one
		_, err = source.read(ctx, cpuMetrics, time.Now().Add(-period), time.Now())
	}
	return plan, err
}

func collect(ctx context.Context, run *sdk.Run, rows *sdk.Rows[sample]) error {
	source, ok := run.Server.Source.(*insights)
	if !ok {
		return errNotRDS
	}
	now := time.Now().Truncate(period)
	// A point is stamped with the end of its period, so the one at Since began a period earlier.
	start, end := run.Since.Truncate(period).Add(-period), now.Add(-settling)
	if oldest := now.Add(-retention); start.Before(oldest) {
		if start = oldest; !run.Mark.IsZero() && run.Mark.Before(oldest) {
			run.Warnf("samples from %s to %s are too old for Performance Insights to return", run.Mark.Format(time.RFC3339), oldest.UTC().Format(time.RFC3339))
		}
	}
	for metrics := allMetrics; start.Before(end); start = start.Add(span) {
		until := start.Add(min(span, end.Sub(start)))
		minutes, err := source.read(ctx, metrics, start, until)
		if errors.Is(err, errInvalidArgument) && len(metrics) > len(cpuMetrics) {
			metrics = cpuMetrics // an instance that is not serverless may refuse the capacity metrics
			minutes, err = source.read(ctx, metrics, start, until)
		}
		if err != nil {
			return err
		}
		if err := add(rows, minutes); err != nil {
			return err
		}
	}
	return nil
}

func add(rows *sdk.Rows[sample], minutes map[time.Time]figures) error {
	for _, at := range slices.SortedFunc(maps.Keys(minutes), time.Time.Compare) {
		f := minutes[at]
		if f[cpuTotal] == nil {
			continue // it may yet arrive, and an empty row would keep the real one out
		}
		if err := rows.Add(sample{at, f[cpuTotal], f[cpuUser], f[cpuSystem], f[cpuWait], f[cpuSteal], f[capacity], f[maxCapacity]}); err != nil {
			return err
		}
	}
	return nil
}
