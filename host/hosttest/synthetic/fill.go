package synthetic

import (
	"database/sql"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
)

// Fill prepares an environment's store for its config, and gives every running collector its history on every server.
// The host itself then makes the rollups. It is left closed, with its clock at End.
// For DuckDB the test must link the driver.
func (f Fleet) Fill(t testing.TB, e *hosttest.Env) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	purge := func(now time.Time) {
		e.SetClock(now)
		_, err := e.Host().Purge(t.Context(), service.PurgeRequest{})
		must(err)
	}
	load := func(file string, statements []string) {
		run := func(statement string) { e.Postgres.Exec(statement) }
		if e.Postgres == nil {
			db, err := sql.Open("duckdb", file+"?memory_limit=2GB")
			must(err)
			defer db.Close()
			run = func(statement string) {
				_, err := db.ExecContext(t.Context(), "SET TimeZone = 'UTC'; "+statement)
				must(err)
			}
		}
		for _, statement := range statements {
			run(statement)
		}
	}
	purge(f.End.Add(-f.Span)) // it makes the tables, and asks no server. Rollups start from its time
	c, err := e.Host().Catalog(t.Context())
	must(err)
	e.Restart()
	load(service.DuckDBFile(c.Config), f.Statements(c.Running()))
	purge(f.End)
	if e.Restart(); e.Postgres != nil {
		e.Postgres.Exec("VACUUM ANALYZE") // as autovacuum would have
	}
}
