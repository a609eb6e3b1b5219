package pgextras

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

func (s *site) since(version int) bool {
	return s.db.Rows("SELECT current_setting('server_version_num')::int / 10000 >= $1", version)[0] == "t"
}

func TestTableIndexAndFunctionCounters(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.Private(t).NewDatabase(t))
	s.wantOutcome("pg_function_stats", "not_applicable", "track_functions")
	s.set("track_functions", "pl")
	s.Restart()
	s.db.Exec("CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'")
	work := func(n, total int) {
		s.db.Exec("SET enable_seqscan = off;" + strings.Repeat("UPDATE accounts SET note = one() WHERE id = 1;", n))
		postgrestest.Await(t, s.db, fmt.Sprintf("SELECT n_tup_upd = %d AND calls = %[1]d FROM pg_stat_user_tables, pg_stat_user_functions", total))
		s.Collect("pg_table_stats", "pg_index_usage_stats", "pg_function_stats")
	}
	reset := func() {
		s.db.Exec("SELECT pg_stat_reset()")
		postgrestest.Await(t, s.db, "SELECT n_tup_ins + n_tup_upd = 0 FROM pg_stat_user_tables")
	}
	postgrestest.Await(t, s.db, "SELECT n_tup_ins = 2 FROM pg_stat_user_tables")
	reset()
	work(1, 1)
	work(3, 4)
	reset()
	work(50, 50) // no counter is below what it was before the reset
	s.Expect("SELECT table_name, rows_updated_delta, index_scans_delta FROM pg_table_stats ORDER BY collection_time", "accounts||", "accounts|3|3", "accounts||")
	s.Expect("SELECT index_name, is_primary, scans, scans_delta FROM pg_index_usage_stats ORDER BY collection_time",
		"accounts_pkey|true|1|", "accounts_pkey|true|4|3", "accounts_pkey|true|50|")
	s.Expect("SELECT function_name, calls, calls_delta FROM pg_function_stats ORDER BY collection_time", "one|1|", "one|4|3", "one|50|")
}

func TestBloatAndColumnsNeedARight(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.New(t))
	s.db.Exec(`CREATE TABLE packed (id int8 PRIMARY KEY, kind text, gap int); INSERT INTO packed SELECT i, 'kind ' || i % 4 FROM generate_series(1, 20000) AS i;
		CREATE TABLE sparse (LIKE packed INCLUDING ALL); INSERT INTO sparse TABLE packed; DELETE FROM sparse WHERE id % 4 <> 0; ANALYZE`)
	collectors := []string{"pg_table_bloat_stats", "pg_index_bloat", "pg_column_stats"}
	for _, collector := range collectors {
		s.wantOutcome(collector, "permission", "GRANT ")
	}
	s.db.Exec("GRANT SELECT ON packed, sparse TO " + s.role)
	for _, collector := range collectors {
		s.wantOutcome(collector, "ok", "may not read 1 of 3 tables")
	}
	const quarters = "round(bloat_percent / 25)::int"
	s.Expect("SELECT table_name, "+quarters+" FROM pg_table_bloat_stats ORDER BY 1", "accounts|", "packed|0", "sparse|3")
	s.Expect("SELECT index_name, "+quarters+" FROM pg_index_bloat WHERE table_name <> 'accounts' ORDER BY 1", "packed_pkey|0", "sparse_pkey|3")
	s.Expect("SELECT column_name, null_percent, distinct_values, top_value_percent FROM pg_column_stats WHERE table_name = 'packed' ORDER BY 1",
		"gap|100||", "id|0|20000|", "kind|0|4|25")
}

func TestSequences(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.New(t))
	s.db.Exec(`CREATE SEQUENCE narrow OWNED BY accounts.id; CREATE SEQUENCE falling INCREMENT -1 MINVALUE -101; CREATE SEQUENCE fresh; CREATE SEQUENCE hidden;
		SELECT setval('narrow', 1073741824), setval('falling', -91), setval('hidden', 5)`)
	s.wantOutcome("pg_sequence_health", "permission", "GRANT ")
	s.db.Exec("GRANT SELECT ON narrow, falling, fresh TO " + s.role)
	s.wantOutcome("pg_sequence_health", "ok", "1 of 4 sequences")
	s.Expect("SELECT sequence_name, owner_column, limit_value, used_percent FROM pg_sequence_health ORDER BY 1",
		"falling||-101|90", "fresh||9223372036854775807|0", "hidden||9223372036854775807|", "narrow|public.accounts.id|2147483647|50")
}

func TestLocksBuffersAndReadiness(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.New(t))
	s.wantOutcome("pg_buffer_usage", "not_applicable", "CREATE EXTENSION pg_buffercache")
	s.db.Exec("CREATE SCHEMA tools; CREATE EXTENSION pg_buffercache SCHEMA tools; GRANT USAGE ON SCHEMA tools TO " + s.role)
	s.db.Exec("INSERT INTO accounts SELECT i, repeat('x', 500) FROM generate_series(3, 5000) AS i")
	postgrestest.Hold(t, s.db, "BEGIN; LOCK accounts IN SHARE MODE")
	postgrestest.Hold(t, s.db, "BEGIN; LOCK accounts IN SHARE MODE")
	s.Collect("pg_buffer_usage", "pg_lock_stats", "pg_extension_availability", "pg_plan_capture_readiness")
	s.Expect("SELECT buffered_bytes > 2500000 FROM pg_buffer_usage WHERE relation_name = 'public.accounts'", "true")
	s.Expect("SELECT lock_mode, granted, locks, sessions FROM pg_lock_stats WHERE relation_name = 'public.accounts'", "ShareLock|true|2|2")
	s.Expect("SELECT extension_name, outdated, preloaded FROM pg_extension_availability WHERE installed_version IS NOT NULL ORDER BY 1",
		"pg_buffercache|false|false", "plpgsql|false|false")
	s.Expect("SELECT check_name, fix FROM pg_plan_capture_readiness WHERE ready", "log_destination|")
}

func TestLogicalReplication(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.Private(t, "wal_level=logical", "wal_retrieve_retry_interval=100ms").NewDatabase(t))
	publisher := s.db.NewDatabase(t)
	publisher.Exec("CREATE TABLE accounts (id int PRIMARY KEY, note text); CREATE PUBLICATION p FOR TABLE accounts")
	publisher.Exec("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
	s.db.Exec("CREATE SUBSCRIPTION feed CONNECTION '" + publisher.URL + "' PUBLICATION p WITH (create_slot = false, copy_data = false)")
	publisher.Exec("INSERT INTO accounts VALUES (3)")
	s.await("pg_subscription_stats", "SELECT DISTINCT subscription_name, database_name FROM pg_subscription_stats WHERE running AND received_lsn IS NOT NULL", "feed|"+s.db.Name)
	if s.since(15) {
		publisher.Exec("INSERT INTO accounts VALUES (1)") // the subscriber has that key
		s.await("pg_subscription_stats", "SELECT sum(apply_errors_delta) > 0 FROM pg_subscription_stats", "true")
		s.await("pg_slot_decoding_stats", "SELECT DISTINCT slot_name FROM pg_slot_decoding_stats WHERE total_transactions > 0", "feed")
	}
	s.db.Exec("ALTER SUBSCRIPTION feed DISABLE")
	s.await("pg_subscription_stats", "SELECT count(*) > 0 FROM pg_subscription_stats WHERE NOT enabled AND NOT running", "true")
}

// Functions of the shape that AWS documents stand in for Aurora's.
func TestAuroraWaits(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.New(t))
	s.wantOutcome("pg_wait_stats", "not_applicable", "aurora")
	s.db.Exec(`SET search_path = pg_catalog;
		CREATE FUNCTION aurora_version() RETURNS text LANGUAGE sql AS 'SELECT 1::text';
		CREATE FUNCTION aurora_stat_wait_type() RETURNS TABLE (type_id int2, type_name text) LANGUAGE sql AS $$SELECT 3::int2, 'Lock'$$;
		CREATE FUNCTION aurora_stat_wait_event() RETURNS TABLE (type_id int2, event_id int, event_name text) LANGUAGE sql AS $$SELECT 3::int2, 9, 'tuple'$$;
		CREATE FUNCTION aurora_stat_system_waits() RETURNS TABLE (type_id int2, event_id int, waits int8, wait_time int8) LANGUAGE sql
			AS 'SELECT 3::int2, 9, 7::int8, 1500::int8'`)
	s.Restart()
	s.Collect("pg_wait_stats")
	s.Expect("SELECT wait_type, wait_event, waits, wait_time_ms FROM pg_wait_stats", "Lock|tuple|7|1.5")
}

func TestThirdPartyExtensions(t *testing.T) {
	t.Parallel()
	if pgtest.New(t).Rows("SELECT count(*) FROM pg_available_extensions WHERE name IN ('pg_stat_kcache', 'pg_qualstats')")[0] != "2" {
		t.Skip("pg_stat_kcache and pg_qualstats are not installed")
	}
	s := watch(t, pgtest.Private(t, "shared_preload_libraries=pg_stat_statements,pg_stat_kcache,pg_qualstats", "pg_qualstats.sample_rate=1").NewDatabase(t))
	s.db.Exec("CREATE EXTENSION pg_stat_kcache CASCADE; CREATE EXTENSION pg_qualstats")
	for range 2 {
		s.db.Exec("SELECT count(*) FROM accounts, generate_series(1, 300000) WHERE note IS NULL")
		s.db.Exec("SELECT * FROM accounts WHERE note = 'x'")
		s.Collect("pg_kernel_stats", "pg_predicate_stats")
	}
	queryID := s.db.Rows("SELECT queryid FROM pg_stat_statements WHERE query LIKE '%generate_series%'")[0]
	s.Expect("SELECT count(*) FROM pg_kernel_stats WHERE user_time_ms_delta + system_time_ms_delta > 1 AND queryid = "+queryID, "1")
	s.Expect("SELECT column_name, operator = '=(text,text)', by_index, rows_discarded_delta FROM pg_predicate_stats WHERE occurrences_delta = 1", "note|true|false|2")
}

func TestMonitorLoginSeesNoFailure(t *testing.T) {
	t.Parallel()
	s := watch(t, pgtest.New(t))
	s.Collect()
	s.Expect("SELECT table_name FROM pg_table_stats", "accounts")
}
