package answers_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/hosttest/synthetic"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

const (
	day       = 24 * time.Hour
	perEngine = 25
)

// fleetEnd is late in its hour, so that much of the newest hour is not rolled up.
var fleetEnd = time.Date(2026, time.December, 1, 12, 50, 0, 0, time.UTC)

// fleetHistory is 30 days of servers at work. All but busy of each engine's store one row a run.
func fleetHistory(busy int) synthetic.Fleet {
	return synthetic.Fleet{
		Servers: perEngine, Skip: map[string]int{schemas.PostgreSQL: perEngine}, Quiet: perEngine - busy, End: fleetEnd, Span: 30 * day, Log: true,
		Rows: map[string]int{
			"wait_stats": 20, "query_stats": 25, "file_io_stats": 8, "query_snapshots": 5, "dmv_blocking_snapshot": 3, "ag_database_replica_states": 4,
			"database_size_stats": 16, "database_protection": 8, "server_config": 90, "job_history": 2,
			"pg_wait_sampling": 8, "pg_statement_stats": 25, "pg_database_stats": 3, "pg_session_states": 10, "pg_blocking": 3, "pg_replication_stats": 2,
			"pg_xmin_horizon": 2, "pg_wraparound_stats": 4, "pg_autovacuum_stats": 100, "pg_database_size_stats": 4, "pg_server_config": 350, "pg_plan_capture": 5,
			"database_states": 8, "query_store": 40,
		},
		Every: map[string]int{"dmv_blocking_snapshot": 20, "pg_blocking": 20, "deadlocks": 12, "pg_deadlocks": 12, "pg_server_config": 24, "attention": 5},
		Values: map[string]string{
			"toplevel": "true", "step_id": "k", "query_stats.database_name": "'shop'", "pg_statement_stats.database_name": "'shop'",
			"pg_autovacuum_stats.database_name": "'shop'", "pg_session_states.state": "CASE WHEN k < 3 THEN 'active' ELSE 'idle' END",
			"blocked_pid": "k + 2", "blocking_pid": "k + 1", "blocked_session_id": "k + 2", "blocking_session_id": "k + 1", "head_session_id": "1",
			"pg_server_config.name": "CASE WHEN k = 0 THEN 'TimeZone' ELSE concat('name_', k) END", "pg_server_config.setting": "'UTC'", "value_in_use": "k",
			"query_store_stats.database_name": "'shop'", "query_store_stats.query_id": "(step * 40 + k) % 500", "query_store_stats.plan_id": "(step * 40 + k) % 500",
			"query_store_stats.plan_hash": "(step * 40 + k) % 500", "query_store_stats.query_text": "repeat(md5(concat((step * 40 + k) % 500)), 10)",
			"execution_type": "0", "replica_group_id": "1",
			"deadlocks.processes": `'[{"id": "a", "session_id": 51}, {"id": "b", "session_id": 52}]'`,
			"deadlocks.edges":     `'[{"waiter": "a", "owner": "b"}, {"waiter": "b", "owner": "a"}]'`,
			"pg_deadlocks.graph":  `'[{"pid": 1, "blocked_by": 2}, {"pid": 2, "blocked_by": 1}]'`,
			// Every server is in trouble, so that the alert rules have work to do.
			"state_desc": "CASE WHEN k = 0 THEN 'RESTORING' ELSE 'ONLINE' END", "is_suspended": "false", "dmv_blocking_snapshots.wait_type": "'LCK_M_X'",
			"wait_stats.wait_type": "CASE WHEN k = 0 THEN 'THREADPOOL' ELSE concat('wait_', k) END",
		},
	}
}

// filledFleet has the SQL Servers s1 to s25 and the PostgreSQL servers s26 to s50, with each collector that a question or an alert rule reads.
// TIDEMARK_BENCH_DIR keeps the stores from one run to the next. TIDEMARK_BENCH_BUSY, from 1 to 25, sets their size.
func filledFleet(b *testing.B, store string) *hosttest.Env {
	busy, err := strconv.Atoi(cmp.Or(os.Getenv("TIDEMARK_BENCH_BUSY"), map[string]string{"duckdb": "25", "postgres": "1"}[store]))
	must(b, err)
	dir := os.Getenv("TIDEMARK_BENCH_DIR")
	if dir == "" {
		dir, err = os.MkdirTemp("", "tidemark-bench-")
		must(b, err)
		b.Cleanup(func() { _ = os.RemoveAll(dir) })
		must(b, os.Chmod(dir, 0o755))
	}
	dir = filepath.Join(dir, fmt.Sprintf("%s-%d", store, busy))
	filled := filepath.Join(dir, "filled")
	_, unfilled := os.Stat(filled)
	if unfilled != nil {
		must(b, os.RemoveAll(dir))
		must(b, os.MkdirAll(dir, 0o755))
	}
	var database *pgtest.Database
	if store == "postgres" {
		database = pgtest.Kept(b, filepath.Join(dir, "server"), "shared_buffers=1GB", "wal_level=minimal", "max_wal_senders=0", "full_page_writes=off").Database(b, "postgres")
	}
	e := hosttest.New(b, database)
	var servers, rules []string
	collectors := map[string][]string{schemas.SQLServer: read(b, e, schemas.SQLServer), schemas.PostgreSQL: read(b, e, schemas.PostgreSQL)}
	for i := range 2 * perEngine {
		engine := []string{schemas.SQLServer, schemas.PostgreSQL}[i/perEngine]
		servers = append(servers, fmt.Sprintf("{name: s%d, url: '%s://127.0.0.1:1', collectors: [%s]}", i+1, engine, strings.Join(collectors[engine], ", ")))
	}
	for _, r := range rule.Defaults() {
		rules = append(rules, r.Name)
	}
	enabled := func(names []string) string { return strings.Join(names, ": {enabled: true}, ") + ": {enabled: true}" }
	e.Restart()
	e.Configure("data_dir: %s\nservers: [%s]\ncollectors: {%s}\nalerts: {rules: {%s}}",
		dir, strings.Join(servers, ", "), enabled(slices.Concat(collectors[schemas.SQLServer], collectors[schemas.PostgreSQL])), enabled(rules))
	if e.SetClock(fleetEnd); unfilled != nil {
		fleetHistory(busy).Fill(b, e)
		must(b, os.WriteFile(filled, nil, 0o600))
	}
	storeOf(b, e) // which migrates one that an earlier release filled
	e.Restart()
	return e
}

// read lists an engine's collectors whose tables the questions or the alert rules read.
func read(t testing.TB, e *hosttest.Env, engine string) (names []string) {
	c, err := e.Host().Catalog(t.Context())
	must(t, err)
	for _, d := range c.Collectors {
		asked := slices.ContainsFunc(questions.For(engine), func(q questions.Question) bool {
			return slices.Contains(q.Reads, d.TableName()) || q.Reads[0] == d.TableName()+schemas.TextViewSuffix
		})
		watched := slices.ContainsFunc(rule.Defaults(), func(r *rule.Rule) bool { return slices.Contains(r.Collectors(), d.Name) })
		if d.Engine == engine && (asked || watched) {
			names = append(names, d.Name)
		}
	}
	return names
}
