package postgresql

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

var (
	//go:embed pg_wait_sampling.sql
	waitSampleSQL string
	//go:embed pg_wait_sampling_method.sql
	waitMethodSQL string
	//go:embed pg_wait_sampling_profile.sql
	waitProfileSQL string
)

// Without the extension a run takes a short burst of samples, and holds no connection between them.
// They stand for the time since the last run, but not for a longer gap, which nobody observed.
const (
	samplesInBurst = 10
	sampleSpacing  = 40 * time.Millisecond
	longestCovered = 5 * time.Minute
)

type wait struct {
	WaitEventType string `doc:"The class of the wait, or CPU for a process that was not waiting."`
	WaitEvent     string `doc:"What was waited for."`
	QueryID       int64  `doc:"The statement's id in pg_statement_stats, or 0 if unknown."`
}

type waitRow struct {
	wait
	Method     string    `doc:"extension, or sampled for Tidemark's own samples of pg_stat_activity."`
	Samples    int64     `tidemark:",counter" unit:"samples" doc:"Times that a process was seen in this wait."`
	WaitMs     *float64  `tidemark:",counter" unit:"ms" doc:"Estimated time in this wait: samples times period_ms. Sum its delta over a window."`
	PeriodMs   *float64  `unit:"ms" doc:"The time that one sample stands for. NULL on a first sampled run."`
	ObservedMs *float64  `unit:"ms" doc:"How long this run's own sampling lasted. NULL with the extension, which never stops."`
	StatsSince time.Time `doc:"When the counters began. Each sampled run counts from zero."`
}

type waitState struct {
	Sightings sightings
	LastRun   time.Time
}

func waitSampling() sdk.Collector {
	c := sdk.NewCollector(sdk.Declaration{
		Name:        "pg_wait_sampling",
		Description: "What processes wait for, by statement: from the pg_wait_sampling extension, or else from ten samples in each run.",
		Engine:      Engine.Name, Kind: sdk.Counters, Interval: time.Minute, Epoch: "stats_since",
		Key:      []string{"method", "wait_event_type", "wait_event", "query_id"},
		Rollup:   []string{"wait_event_type", "wait_event", "wait_ms"},
		Requires: schemas.Requires{Version: oldestVersion, NotOn: []string{"aurora"}, Grants: []string{"pg_read_all_stats"}},
	}, collectWaits)
	c.Statements = func(version string) []sdk.Statement {
		return []sdk.Statement{
			{Name: c.Name, SQL: sampleSQL(schemas.Target{Version: version})},
			{Name: c.Name + "_method", SQL: postgres.Tagged(waitMethodSQL)},
			{Name: c.Name + "_profile", SQL: inSchema(waitProfileSQL, "public")},
		}
	}
	return postgres.Require(c)
}

func sampleSQL(target schemas.Target) string {
	d := sdk.Declaration{Query: waitSampleSQL, Variants: []schemas.Variant{{Version: "14", Parts: map[string]string{"query_id": ""}}}}
	return postgres.Tagged(d.QueryFor(target))
}

func collectWaits(ctx context.Context, run *sdk.Run, rows *sdk.Rows[waitRow]) error {
	var (
		state        waitState
		now, started time.Time
		schema       *string
		period       *float64
		sql          string
		counts       = map[wait]int64{}
	)
	loadState(run.State, &state)
	count := func(conn *pgx.Conn) error {
		var w wait
		var n int64
		found, _ := conn.Query(ctx, sql)
		_, err := pgx.ForEachRow(found, []any{&w.WaitEventType, &w.WaitEvent, &w.QueryID, &n}, func() error { counts[w] += n; return nil })
		return err
	}
	err := postgres.ReadTarget(ctx, run, func(conn *pgx.Conn, target schemas.Target) error {
		if err := conn.QueryRow(ctx, postgres.Tagged(waitMethodSQL)).Scan(&now, &started, &schema, &period); err != nil {
			return err
		}
		if sql = sampleSQL(target); period != nil {
			sql = inSchema(waitProfileSQL, *schema)
		}
		return count(conn)
	})
	if err != nil {
		return err
	}

	row := waitRow{Method: "extension", PeriodMs: period}
	if period != nil {
		state.Sightings.begin(now.UnixMicro(), started.UnixMicro(), started.UnixMicro()) // a restart empties the profile
	} else {
		observed, err := repeat(ctx, samplesInBurst-1, min(sampleSpacing, run.Timeout/50), func() error { return postgres.ReadCatalog(ctx, run, count) })
		if err != nil {
			return err
		}
		row, state.Sightings = waitRow{Method: "sampled", ObservedMs: inMilliseconds(observed), StatsSince: now}, sightings{}
		if !state.LastRun.IsZero() && now.After(state.LastRun) {
			row.PeriodMs = inMilliseconds(min(now.Sub(state.LastRun), longestCovered) / samplesInBurst)
		}
	}
	for row.wait, row.Samples = range counts {
		if period != nil {
			row.StatsSince = time.UnixMicro(state.Sightings.epoch(sdk.Hash(fmt.Sprint(row.wait))))
		}
		if row.PeriodMs != nil {
			row.WaitMs = new(float64(row.Samples) * *row.PeriodMs)
		}
		if err := rows.Add(row); err != nil {
			return err
		}
	}
	state.Sightings.end()
	state.LastRun = now
	run.State, err = saveState(state)
	return err
}

func inMilliseconds(d time.Duration) *float64 { return new(float64(d.Microseconds()) / 1000) }

// repeat calls do some times, each after a pause, and says how long that took.
func repeat(ctx context.Context, times int, pause time.Duration, do func() error) (time.Duration, error) {
	began := time.Now()
	for range times {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if err := do(); err != nil {
			return 0, err
		}
	}
	return time.Since(began), nil
}
