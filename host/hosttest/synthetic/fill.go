package synthetic

import (
	"database/sql"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
)

// Fill prepares an environment's store for its config, and gives every running collector its history on every server.
// It leaves the host closed. For DuckDB the test must link the driver.
func (f Fleet) Fill(t testing.TB, e *hosttest.Env) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := e.Host().Purge(t.Context(), service.PurgeRequest{}) // it makes the tables, and asks no server
	must(err)
	c, err := e.Host().Catalog(t.Context())
	must(err)
	e.Restart()
	exec := func(statement string) { e.Postgres.Exec(statement) }
	if e.Postgres == nil {
		db, err := sql.Open("duckdb", service.DuckDBFile(c.Config))
		must(err)
		defer db.Close()
		exec = func(statement string) {
			_, err := db.ExecContext(t.Context(), "SET TimeZone = 'UTC'; "+statement)
			must(err)
		}
	}
	for _, statement := range f.Statements(c.Running()) {
		exec(statement)
	}
}
