package pgextras

import "testing"

func TestNoCollectorsStatementIsStoredAsTheServersWork(t *testing.T) {
	t.Parallel()
	s := logging(t, "shared_preload_libraries=pg_stat_statements", "log_timezone=America/Chicago")
	s.db.Exec("CREATE EXTENSION pg_stat_statements; CREATE SEQUENCE ids")
	s.db.Exec("GRANT SELECT ON accounts, ids TO " + s.role)
	s.db.Exec("GRANT pg_read_server_files TO " + s.role)
	s.db.Exec("GRANT EXECUTE ON FUNCTION pg_catalog.pg_read_file(text, bigint, bigint, boolean) TO " + s.role)
	s.deadlock()
	s.await("pg_deadlocks", "SELECT count(*) FROM pg_deadlocks", "1")
	s.Collect()
	s.Collect("pg_statement_stats")
	s.Expect("SELECT count(*) > 0 FROM pg_statement_stats", "true")
	s.Expect("SELECT DISTINCT query_text FROM pg_statement_stats_with_text WHERE user_name = '" + s.role + "'")
}
