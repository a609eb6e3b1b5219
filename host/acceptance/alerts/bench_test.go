package alerts_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/hosttest/synthetic"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/storage"
)

const benchServers = 50

// replayed says that each collector's last run is another one than before.
type replayed struct {
	storage.Store
	back *time.Duration
}

func (r replayed) LastSuccesses(ctx context.Context, collectors []string) (map[storage.Stream]time.Time, error) {
	runs, err := r.Store.LastSuccesses(ctx, collectors)
	for stream, at := range runs {
		runs[stream] = at.Add(-*r.back)
	}
	return runs, err
}

// BenchmarkPass has 50 servers of one engine and 30 days, or TIDEMARK_BENCH_SPAN, of each table that a rule reads.
// In a full pass every rule, the disabled ones too, has a new sample on every server, and each server is in trouble.
func BenchmarkPass(b *testing.B) {
	span, err := schemas.ParseDuration(cmp.Or(os.Getenv("TIDEMARK_BENCH_SPAN"), "30d"))
	if err != nil {
		b.Fatal(err)
	}
	for engine, url := range map[string]string{schemas.SQLServer: "sqlserver://127.0.0.1:1", schemas.PostgreSQL: unusedPG} {
		b.Run("duckdb/"+engine, func(b *testing.B) { benchmarkPass(b, hosttest.New(b, nil), url, span) })
		b.Run("postgres/"+engine, func(b *testing.B) { benchmarkPass(b, hosttest.New(b, pgtest.New(b)), url, span) })
	}
}

func cpuSeconds() float64 {
	times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if err != nil {
		return 0
	}
	return times.User + times.System
}

func benchmarkPass(b *testing.B, e *hosttest.Env, url string, span time.Duration) {
	var servers, collectors, rules []string
	for i := range benchServers {
		servers = append(servers, fmt.Sprintf("{name: s%d, url: %q}", i, url))
	}
	for _, r := range rule.Defaults() {
		collectors, rules = append(collectors, r.Collectors()...), append(rules, r.Name+": {enabled: true}")
	}
	collectors = slices.Compact(slices.Sorted(slices.Values(collectors)))
	e.Configure("defaults: {collectors: [%s]}\nservers: [%s]\ncollectors: {%s: {enabled: true}}\nalerts: {rules: {%s}}",
		strings.Join(collectors, ", "), strings.Join(servers, ", "), strings.Join(collectors, ": {enabled: true}, "), strings.Join(rules, ", "))
	e.SetClock(noon)
	synthetic.Fleet{
		Servers: benchServers, End: noon, Span: span,
		Rows:  map[string]int{"wait_stats": 3, "database_states": 2, "database_size_stats": 4, "pg_session_states": 2, "pg_wraparound_stats": 3},
		Every: map[string]int{"dmv_blocking_snapshot": 20, "pg_blocking": 20, "deadlocks": 12, "attention": 5},
		Values: map[string]string{
			"state_desc": "CASE WHEN k = 0 THEN 'RESTORING' ELSE 'ONLINE' END", "step_id": "0", "is_suspended": "false",
			"wait_stats.wait_type": "CASE WHEN k = 0 THEN 'THREADPOOL' ELSE concat('wait_', k) END", "dmv_blocking_snapshots.wait_type": "'LCK_M_X'",
		},
	}.Fill(b, e)

	engine, err := e.Host().AlertEngine(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	var back time.Duration
	failing := true
	engine.Store = replayed{engine.Store, &back}
	engine.Pulse = func(*runner.Job) runner.Pulse { return runner.Pulse{LastSuccess: noon.Add(-back), Failing: failing} }
	pass := func(b *testing.B) {
		if err := engine.Pass(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	pass(b)
	b.Run("full", func(b *testing.B) {
		before := cpuSeconds()
		for b.Loop() {
			back = time.Hour - back
			pass(b)
		}
		b.ReportMetric(1000*(cpuSeconds()-before)/float64(b.N), "host-cpu-ms/op")
		b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/benchServers/config.DefaultAlertInterval.Seconds(), "%interval/server")
	})
	b.Run("idle", func(b *testing.B) {
		for failing = false; b.Loop(); {
			pass(b)
		}
	})
	if alerts, err := e.Host().Alerts(b.Context(), struct{}{}); err != nil || len(alerts.Broken) > 0 || len(alerts.Firing) == 0 {
		b.Fatalf("got %v, the broken rules %q and %d alerts", err, alerts.Broken, len(alerts.Firing))
	}
	if e.Restart(); e.Postgres != nil { // its sessions report their statistics as they end
		const scanned = "SELECT relname FROM pg_stat_user_tables WHERE n_tup_ins > 100000 AND seq_tup_read > 0"
		if tables := e.Postgres.Rows(scanned); len(tables) > 0 {
			b.Fatalf("no index served the rules on %s", tables)
		}
	}
}
