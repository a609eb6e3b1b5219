package postgresql_test

import (
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestALockChainAndItsHead(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		w := watch(t, e, pgtest.New(t), "pg_blocking", "pg_session_states")
		w.db.Exec("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b ()")
		head := hold(t, w.db, "SET application_name = head; BEGIN")
		head("UPDATE a SET n = length('hunter2')")
		w.block("middle", "BEGIN; LOCK b; UPDATE a SET n = 3")
		w.block("tail", "SELECT 'hunter2' FROM b")
		w.Collect()
		w.Collect() // which sends no text again

		const chain = "head|idle in transaction|2|UPDATE a SET n = length(?)"
		w.Expect("SELECT head_application, head_state, blocked_sessions, head_query_text FROM pg_blocking_chains", chain, chain)
		w.Expect("SELECT DISTINCT query_text FROM pg_session_states_with_text WHERE application_name = 'tail'", "SET application_name = tail; SELECT ? FROM b")
		w.Expect("SELECT body FROM tidemark_texts WHERE body LIKE '%hunter2%'")
	})
}

func TestDeadRowsAgainstTheirThresholds(t *testing.T) {
	w := private(t, nil, "pg_autovacuum_stats", "pg_wraparound_stats")
	w.db.Exec(`CREATE TABLE plain AS SELECT generate_series(1, 1000) AS n;
		CREATE TABLE tuned WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 7, autovacuum_vacuum_insert_threshold = -1) AS TABLE plain`)
	await(t, w.db, "SELECT sum(n_tup_ins) = 2000 FROM pg_stat_user_tables")
	w.db.Exec("ANALYZE plain, tuned")
	w.db.Exec("DELETE FROM plain WHERE n <= 300")
	w.comesTo(`SELECT table_name, n_live_tup, n_dead_tup, vacuum_threshold, insert_threshold, analyze_threshold, last_analyze IS NOT NULL, autovacuum_enabled
		FROM pg_autovacuum_stats WHERE collection_time = (SELECT max(collection_time) FROM pg_autovacuum_stats) ORDER BY 1`,
		"plain|700|300|250|1200|150|true|false", "tuned|1000|0|17||150|true|false")

	each(t, w.db, 25, "SELECT txid_current()")
	w.Collect()
	w.Expect("SELECT max(xid_age) - (SELECT xid_age FROM pg_wraparound_stats WHERE database_name = 'postgres' ORDER BY collection_time DESC LIMIT 1 OFFSET 1), max(mxid_age)"+
		latest("pg_wraparound_stats")+" AND database_name = 'postgres'", "25|0")
}

func TestWhatHoldsVacuumBack(t *testing.T) {
	w := private(t, []string{"max_prepared_transactions=1", "wal_level=logical"}, "pg_xmin_horizon", "pg_replication_slots")
	w.db.Exec("SELECT pg_create_logical_replication_slot('abandoned', 'pgoutput'), pg_create_physical_replication_slot('unused')")
	hold(t, w.db, "SET application_name = report; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
	each(t, w.db, 10, "SELECT txid_current()")
	hold(t, w.db, "BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'forgotten'")
	w.db.Exec("CREATE TABLE t AS SELECT generate_series(1, 50000)")
	w.Collect()
	w.Expect("SELECT holder_kind, coalesce(application_name, holder), xmin_age FROM pg_xmin_horizon ORDER BY 1",
		"backend|report|12", "prepared_transaction|forgotten|2", "slot_catalog_xmin|abandoned|12")
	w.Expect("SELECT slot_name, active, wal_status, retained_bytes BETWEEN 2e6 AND 2e7, safe_wal_size, catalog_xmin_age FROM pg_replication_slot_stats ORDER BY 1",
		"abandoned|false|reserved|true||12", "unused|false||||")
}

func TestALaggingStandbyAndItsPromotion(t *testing.T) {
	w := private(t, nil)
	standby := w.db.Standby(t, "cluster_name=replica", "hot_standby_feedback=on", "wal_receiver_status_interval=1").Database(t, w.db.Name)
	w.Configure(`servers:
  - {name: primary, url: %q, collectors: [pg_replication_stats, pg_recovery_stats, pg_xmin_horizon]}
  - {name: standby, url: %q}`, w.url, standby.URLFor(w.login+":secret"))
	of := func(server, table string) string {
		return " FROM " + table + " JOIN servers USING (server_id) WHERE name = '" + server + "' ORDER BY collection_time DESC LIMIT 1"
	}
	caughtUp := func(column string) {
		await(t, w.db, "SELECT "+column+" = pg_current_wal_flush_lsn() AND backend_xmin IS NOT NULL FROM pg_stat_replication")
	}
	w.db.Exec("CREATE TABLE first ()")
	caughtUp("replay_lsn")
	standby.Exec("SELECT pg_wal_replay_pause()")
	w.db.Exec("CREATE TABLE t AS SELECT generate_series(1, 50000)")
	caughtUp("flush_lsn")
	w.Collect() // the whole default set, on the standby too
	w.Expect("SELECT application_name, state, flush_lag_bytes < 1e4, replay_lag_bytes > 2e6"+of("primary", "pg_replication_stats"), "replica|streaming|true|true")
	w.Expect("SELECT holder FROM pg_xmin_horizon WHERE holder_kind = 'standby_feedback'", "replica")
	w.Expect("SELECT receiver_status, replay_paused, replay_lag_bytes > 2e6, replay_lag_seconds > 0"+of("standby", "pg_recovery_stats"), "streaming|true|true|true")
	w.ends("pg_recovery_stats", schemas.NotApplicable, "only on a standby")
	w.ends("pg_autovacuum_stats", schemas.NotApplicable, "only on a primary")

	standby.Exec("SELECT pg_wal_replay_resume()")
	hosttest.Eventually(t, "no lag", func() bool {
		w.Collect("pg_recovery_stats")
		return w.Rows("SELECT replay_lag_bytes, replay_lag_seconds, replay_age_seconds > 0" + of("standby", "pg_recovery_stats"))[0] == "0|0|true"
	})

	standby.Exec("SELECT pg_promote()")
	if stored := w.Collect("pg_recovery_stats"); stored != 0 {
		t.Errorf("a promoted server gave %d rows of recovery", stored)
	}
	if stored := w.Collect("pg_autovacuum_stats"); stored != 2 {
		t.Errorf("a promoted server gave %d tables", stored)
	}
}

func TestConfigurationChanges(t *testing.T) {
	t.Parallel()
	server := pgtest.Private(t, "statement_timeout=77s", "archive_mode=on", "archive_command=PGPASSWORD=hunter2 push %p", "primary_conninfo=host=db0 password=hunter2")
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		w := watch(t, e, server.NewDatabase(t), "pg_server_config")
		alter := func(sql, workMem string) {
			w.db.Exec("ALTER SYSTEM " + sql)
			w.db.Exec("SELECT pg_reload_conf()")
			await(t, w.db, "SELECT current_setting('work_mem') = '"+workMem+"'")
		}
		alter("RESET work_mem", "4MB")
		w.Collect()
		w.Expect("SELECT name, setting FROM pg_server_config WHERE name IN ('statement_timeout', 'search_path', 'primary_conninfo', 'application_name') OR setting LIKE '%hunter2%' ORDER BY 1",
			"primary_conninfo|host=db0 password=***", `search_path|"$user", public`, "statement_timeout|77000")
		w.Collect()
		w.Expect("SELECT count(*) = count(DISTINCT CAST(collection_time AS date)) FROM pg_server_config WHERE name = 'work_mem'", "true")

		alter("SET work_mem = '9MB'", "9MB")
		w.comesTo("SELECT server, name, old_setting, new_setting, unit FROM pg_config_changes", "db1|work_mem|4096|9216|kB")
	})
}
