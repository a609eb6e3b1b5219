//go:build linux

package store_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

const jobs = `kind: upserts
columns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: note, type: text}]
key: [id]
watermark: {column: at}
query: SELECT id, at, note FROM t
`

// It runs where TIDEMARK_TEST_STORE has TimescaleDB or Citus.
func TestAPlainStoreTakesUpItsDatabasesExtension(t *testing.T) {
	t.Parallel()
	store := pgtest.NewStore(t)
	extension := store.Rows("SELECT extname FROM pg_extension WHERE extname IN ('citus', 'timescaledb') ORDER BY 1")
	if len(extension) == 0 {
		t.Skip(pgtest.StoreVariable + " does not name a database with TimescaleDB or Citus")
	}
	expect := func(sql, want string) {
		t.Helper()
		if got := strings.Join(store.Rows(sql), " "); got != want {
			t.Fatalf("%s\n got %q\nwant %q", sql, got, want)
		}
	}
	f := newFixture(t, pgtest.New(t))
	f.source.Exec("CREATE TABLE t AS SELECT n AS id, timestamptz '2026-06-01Z' + n * interval '1 s' AS at, 'old' AS note FROM generate_series(1, 2000) AS n")
	f.declare("orders", events("SELECT id, at, note FROM t"))
	f.declare("jobs", jobs)
	f.declare("waits", waits)
	f.collectAt(noon)
	f.collectAt(days(1))
	f.MustRun("backup", "plain")
	f.Restart()
	f.restore(filepath.Join(f.Dir, "plain"), store)
	f.purgeAt(days(2), nil)

	compress := func() {}
	if extension[0] == "citus" {
		expect("SELECT logicalrelid::text FROM pg_dist_partition WHERE partmethod = 'h' AND column_to_column_name(logicalrelid, partkey) = 'server_id' ORDER BY 1",
			"checkpoints collection_log jobs orders tidemark_log_hourly tidemark_rollups tidemark_texts waits waits_hourly")
		expect("SELECT count(DISTINCT colocationid) FROM pg_dist_partition WHERE partmethod = 'h'", "1")
	} else {
		expect("SELECT hypertable_name, compression_enabled FROM timescaledb_information.hypertables ORDER BY 1", "collection_log|t jobs|f orders|t tidemark_log_hourly|t waits|t waits_hourly|t")
		compress = func() {
			for _, job := range store.Rows("SELECT job_id FROM timescaledb_information.jobs WHERE proc_name = 'policy_compression'") {
				store.Exec("CALL run_job(" + job + ")")
			}
			expect("SELECT bool_and(is_compressed) FROM timescaledb_information.chunks WHERE hypertable_name <> 'jobs'", "t")
		}
	}
	compress()

	f.Restart()
	f.declare("orders", strings.Replace(events("SELECT id, at, note, 1 AS added FROM t"), "type: int64}", "type: 'decimal(22,2)'}, {name: added, type: int64}", 1))
	f.source.Exec("UPDATE t SET note = 'new', at = at + interval '1 h' WHERE id = 1")
	if stored := f.collectAt(days(3)); stored != 3 {
		t.Fatalf("stored %d rows, want one for each collector", stored)
	}
	compress()
	_, err := f.Host().Rewind(t.Context(), service.RewindRequest{StreamRequest: service.StreamRequest{Server: "s", Collector: "orders"}, To: "2026-01-01T00:00:00Z"})
	f.check(err)
	f.collectAt(minutes(30)) // behind the rollup
	f.Expect("SELECT name, count(*), count(added) FROM orders JOIN servers USING (server_id) GROUP BY name", "s|2001|1")
	f.Expect("SELECT note, count(*) FROM jobs GROUP BY note ORDER BY 1", "new|1", "old|1999")
	for _, size := range f.Status().Tables {
		if size.Table == "jobs" && size.Bytes < 200_000 || size.Table == "orders" && size.Bytes < 30_000 {
			t.Errorf("status shows %+v", size)
		}
	}

	f.MustRun("backup", "extended")
	f.purgeAt(days(3), new(time.Hour))
	f.Expect("SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM jobs)", "1|1")
	f.Expect("SELECT sum(samples), sum(total_delta) FROM waits_hourly", "3|20")
	if extension[0] == "timescaledb" {
		expect("SELECT count(*) FROM show_chunks('orders')", "1")
	}
	f.Restart()
	f.restore(filepath.Join(f.Dir, "extended"), pgtest.New(t))
	f.Expect("SELECT count(*) FROM orders", "2001")
}
