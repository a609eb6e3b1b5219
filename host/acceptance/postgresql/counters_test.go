package postgresql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestDatabaseCountersThroughAResetARestartAndACrash(t *testing.T) {
	w := private(t, nil, "pg_database_stats")
	app := w.db.NewDatabase(t) // the host's own transactions count in the other
	ofApp := " AND database_name = '" + app.Name + "'"
	inserted := "SELECT sum(tup_inserted_delta) FROM pg_database_stats WHERE true" + ofApp
	insert := func(n int) {
		before := w.db.Rows("SELECT tup_inserted FROM pg_stat_database WHERE datname = $1", app.Name)[0]
		each(t, app, n, "INSERT INTO t VALUES (1)")
		await(t, w.db, fmt.Sprintf("SELECT tup_inserted = %s + %d FROM pg_stat_database WHERE datname = '%s'", before, n, app.Name))
	}
	app.Exec("CREATE TABLE t (n int)")
	await(t, w.db, "SELECT tup_inserted > 0 AND numbackends = 0 FROM pg_stat_database WHERE datname = '"+app.Name+"'")
	w.Collect()
	w.Expect("SELECT xact_commit > 0, xact_commit_delta, blk_read_time"+latest("pg_database_stats")+ofApp, "true||")

	insert(100)
	w.Collect()
	w.Expect("SELECT tup_inserted_delta, xact_commit_delta - 1"+latest("pg_database_stats")+ofApp, "100|100") // logging in is one more
	w.Collect()
	w.Expect("SELECT xact_commit" + latest("pg_database_stats") + ofApp)

	// More rows than before follow the reset, and the interval is still unknown.
	app.Exec("SELECT pg_stat_reset()")
	await(t, w.db, "SELECT tup_inserted = 0 FROM pg_stat_database WHERE datname = '"+app.Name+"'")
	insert(500)
	w.Collect()
	w.Expect(inserted, "100")

	// This moves stats_reset, and leaves the database's counters as they are.
	app.Exec("SELECT pg_stat_reset_single_table_counters('t'::regclass)")
	w.Collect()
	w.Expect(inserted, "100")

	w.must(w.db.Restart())
	w.Restart()
	insert(7)
	w.Collect()
	w.Expect(inserted, "107")

	// After a crash the counters are higher than before, but have nothing to do with the old ones.
	w.db.Stop()
	w.must(w.db.Start())
	insert(2000)
	w.Collect()
	w.Expect("SELECT tup_inserted, tup_inserted_delta"+latest("pg_database_stats")+ofApp, "2000|")
}

func TestADeadlockIsCounted(t *testing.T) {
	w := watch(t, hosttest.New(t, nil), pgtest.New(t), "pg_database_stats")
	w.Collect()
	var both sync.WaitGroup
	sessions := []*pgx.Conn{w.db.Connect(), w.db.Connect()}
	for mine, conn := range sessions {
		_, err := conn.Exec(t.Context(), fmt.Sprintf("SET deadlock_timeout = 20; BEGIN; SELECT pg_advisory_xact_lock(%d)", mine))
		w.must(err)
	}
	for mine, conn := range sessions {
		both.Go(func() {
			_, _ = conn.Exec(t.Context(), fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", 1-mine))
			_ = conn.Close(t.Context())
		})
	}
	both.Wait()
	w.comesTo("SELECT sum(deadlocks_delta) FROM pg_database_stats WHERE database_name = '"+w.db.Name+"'", "1")
}

func TestCheckpointsAndArchiving(t *testing.T) {
	w := private(t, []string{"archive_mode=on"}, "pg_write_stats", "pg_archiver_stats", "pg_io_stats")
	w.Collect()
	w.db.Exec("CREATE TABLE t AS SELECT generate_series(1, 50000)")
	each(t, w.db, 3, "CHECKPOINT")
	const requested = "SELECT sum(checkpoints_requested_delta), sum(buffers_checkpoint_delta) > 0 FROM pg_write_stats"
	w.comesTo(requested, "3|true")
	if w.version() >= 14 {
		w.comesTo("SELECT sum(wal_bytes_delta) > 1e6, max(wal_write_time) FROM pg_write_stats", "true|")
	} else {
		w.Expect("SELECT DISTINCT wal_bytes IS NULL FROM pg_write_stats", "true")
	}
	if w.version() >= 16 {
		w.comesTo("SELECT sum(extend_bytes_delta) BETWEEN 1.7e6 AND 3e6, max(extend_time) FROM pg_io_stats", "true|")
	} else {
		w.ends("pg_io_stats", schemas.NotApplicable, "version 16 or later")
	}

	// The shutdown's own checkpoint is not counted.
	w.must(w.db.Restart())
	w.Restart()
	w.Collect()
	w.Expect(requested, "3|true")

	archiveWith := func(command string) {
		w.db.Exec("ALTER SYSTEM SET archive_command = '" + command + "'")
		w.db.Exec("SELECT pg_reload_conf(), pg_logical_emit_message(false, '', ''), pg_switch_wal()")
	}
	const archiver = "SELECT is_failing, ready_files > 0, archived_count > 0, wal_directory_bytes >= 16e6 FROM pg_archiver_stats ORDER BY collection_time DESC LIMIT 1"
	archiveWith("false")
	w.comesTo(archiver, "true|true|false|true")
	archiveWith("true")
	w.comesTo(archiver, "false|false|true|true")
}

func TestStatements(t *testing.T) {
	t.Parallel()
	server := pgtest.Private(t, preloadStatements, "pg_stat_statements.track=all", "log_statement=all")
	textReads := func() int {
		log, _ := os.ReadFile(filepath.Join(server.Dir, "server.log"))
		return strings.Count(string(log), "pg_stat_statements(true)")
	}
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		w := watch(t, e, server.NewDatabase(t), "pg_statement_stats")
		w.ends("pg_statement_stats", schemas.NotApplicable, "in database "+w.db.Name+" run: CREATE EXTENSION pg_stat_statements")
		w.db.Exec(`CREATE SCHEMA "My Tools"; CREATE EXTENSION pg_stat_statements SCHEMA "My Tools" VERSION '1.7'; CREATE TABLE t (n int);
			CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM t WHERE n < 0; END'`)
		w.ends("pg_statement_stats", schemas.Permission, `GRANT USAGE ON SCHEMA "My Tools" TO `+w.login)
		w.db.Exec(`GRANT USAGE ON SCHEMA "My Tools" TO ` + w.login)
		const insert = "INSERT INTO t VALUES (1), (2)"
		ofInsert := " AND database_name = '" + w.db.Name + "' AND query_text LIKE 'INSERT INTO t %'"
		last := "SELECT calls, calls_delta, rows_delta, wal_bytes > 0" + latest("pg_statement_stats", "pg_statement_stats_with_text") + ofInsert

		each(t, w.db, 5, insert)
		w.Collect()
		w.Expect(last, "5|||")
		each(t, w.db, 20, insert)
		w.Collect()
		w.Expect(last, "25|20|40|")

		// The columns follow the extension's version, with no restart.
		w.db.Exec("ALTER EXTENSION pg_stat_statements UPDATE")
		for range 3 { // the host comes to know its own statements
			w.Collect()
		}
		w.Restart()
		w.Collect()
		each(t, w.db, 3, insert)
		before := textReads()
		w.Collect()
		w.Expect(last, "28|3|6|true")
		if stored := w.Collect(); stored != 0 || textReads() != before {
			t.Errorf("with nothing new, %d rows were stored and the texts read %d times", stored, textReads()-before)
		}
		w.Expect("SELECT query_text FROM pg_statement_stats_with_text WHERE user_name = '" + w.login + "'")

		// A statement that is new since the last run counts whole, and so does one after a reset.
		each(t, w.db, 4, "SELECT f()")
		w.db.Exec("ALTER ROLE " + w.login + " PASSWORD 'secret'")
		w.Collect()
		w.Expect("SELECT calls FROM pg_top_statements WHERE query_text = 'SELECT f()' AND database_name = '"+w.db.Name+"'", "4")
		w.Expect("SELECT body LIKE '%secret%' FROM tidemark_texts WHERE body LIKE 'ALTER ROLE "+w.login+" %'", "false")
		if w.version() >= 14 {
			w.Expect("SELECT calls FROM pg_top_statements WHERE query_text LIKE 'DELETE%' AND database_name = '" + w.db.Name + "'")
			w.db.Exec(`SELECT "My Tools".pg_stat_statements_reset()`)
			each(t, w.db, 50, insert)
			w.Collect()
			w.Expect(last, "50|50|100|true")
		}
	})
}

func TestEvictedStatements(t *testing.T) {
	w := private(t, []string{preloadStatements, "pg_stat_statements.max=100"}, "pg_statement_stats")
	w.db.Exec("CREATE EXTENSION pg_stat_statements")
	w.Collect()
	each(t, w.db, 1, "SELECT version()")
	w.Collect()
	churn := hold(t, w.db, "SELECT")
	for i := 0; len(w.db.Rows("SELECT FROM pg_stat_statements WHERE query = 'SELECT version()'")) > 0; {
		for range 200 {
			i++
			sql := fmt.Sprintf("SELECT 1%s;", strings.Repeat(", 1", i))
			churn(strings.Repeat(sql, 3))
		}
	}
	if w.version() >= 14 {
		w.ends("pg_statement_stats", schemas.OK, "raise pg_stat_statements.max")
	}
	w.Collect()
	w.db.Exec("SELECT pg_stat_statements_reset(0, 0, queryid) FROM pg_stat_statements WHERE query LIKE 'SELECT $1%'") // makes room
	each(t, w.db, 30, "SELECT version()")
	w.Collect()
	w.Expect("SELECT sum(calls) FROM pg_top_statements WHERE query_text = 'SELECT version()'", "31")
}

func TestWaits(t *testing.T) {
	w := private(t, nil, "pg_wait_sampling")
	const lockWait = " AND wait_event_type = 'Lock' AND wait_event = 'advisory'"
	w.Collect()
	hold(t, w.db, "SELECT pg_advisory_lock(1)")
	w.block("a", "SELECT pg_advisory_lock(1)")
	w.block("b", "SELECT pg_advisory_lock(1)")
	w.block("tidemark", "SELECT pg_advisory_lock(1)") // stands for another collector, which is not counted
	for range 2 {                                     // the same count twice is still two rows
		w.Collect()
		// Two sessions waited through the whole interval.
		w.Expect("SELECT method, samples_delta, abs(wait_ms_delta - 20 * period_ms) < 1e-6, period_ms * 10 > 360, observed_ms >= 360"+
			latest("pg_wait_sampling")+lockWait, "sampled|20|true|true|true")
	}
	w.Expect("SELECT wait_event FROM pg_wait_sampling WHERE wait_event_type IN ('Activity', 'Client')")

	if len(w.db.Rows("SELECT FROM pg_available_extensions WHERE name = 'pg_wait_sampling'")) == 0 {
		t.Skip("the rest needs the pg_wait_sampling extension")
	}
	w.must(w.db.Restart("shared_preload_libraries=pg_wait_sampling"))
	w.db.Exec("CREATE EXTENSION pg_wait_sampling")
	w.Restart()
	w.Collect()
	w.db.Exec("SELECT pg_sleep(0.5)")
	w.Collect()
	counted := w.db.Rows("SELECT sum(count) FROM pg_wait_sampling_profile WHERE event = 'PgSleep'")[0]
	w.Expect("SELECT method, samples_delta, wait_ms_delta / 10"+latest("pg_wait_sampling")+" AND wait_event = 'PgSleep'", "extension|"+counted+"|"+counted)
}
