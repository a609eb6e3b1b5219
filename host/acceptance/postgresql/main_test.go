// Package postgresql_test causes things on a real PostgreSQL server, and checks what the real host stores of them.
package postgresql_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin { return plugins.Bundle("test") }, OpenDuckDB: duckdb.Open})
}

var (
	hold  = postgrestest.Hold
	await = postgrestest.Await
)

const preloadStatements = "shared_preload_libraries=pg_stat_statements"

// world is a host that watches the server "db1" with a login that has only pg_monitor.
type world struct {
	*hosttest.Env
	*testing.T
	// db is the database that the host connects to.
	db         *pgtest.Database
	login, url string
}

// watch runs some collectors, or all of them.
func watch(t *testing.T, e *hosttest.Env, db *pgtest.Database, collectors ...string) world {
	w := world{Env: e, T: t, db: db}
	w.login, w.url = postgrestest.Login(db)
	db.Exec("GRANT pg_monitor TO " + w.login)
	if len(collectors) == 0 {
		e.Configure("servers: [{name: db1, url: %q}]", w.url)
	} else {
		e.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]", w.url, strings.Join(collectors, ", "))
	}
	return w
}

// private watches a server of the test's own, into DuckDB.
func private(t *testing.T, settings []string, collectors ...string) world {
	t.Parallel()
	return watch(t, hosttest.New(t, nil), pgtest.Private(t, settings...).NewDatabase(t), collectors...)
}

func (w world) version() int {
	number, _ := strconv.Atoi(w.db.Rows("SHOW server_version_num")[0])
	return number / 10000
}

// latest is the FROM clause of the rows that a collector's last run stored. Its table has the collector's name unless another is given.
func latest(collector string, table ...string) string {
	return " FROM " + append(table, collector)[0] + " WHERE collection_time = (SELECT max(collection_time) FROM collection_log WHERE collector = '" + collector + "')"
}

// ends makes a run of a collector, one of whose streams must end in that way without failing.
func (w world) ends(collector string, status schemas.Class, says string) {
	w.Helper()
	runs := w.TryCollect(collector)
	for _, run := range runs {
		if run.Status == status && !run.Failed && strings.Contains(run.Message, says) {
			return
		}
	}
	w.Fatalf("got %+v; want %s, saying %q", runs, status, says)
}

// comesTo collects until a query gives these rows. Before version 15, statistics reach the views after a delay.
func (w world) comesTo(sql string, want ...string) {
	w.Helper()
	var got []string
	defer func() {
		if w.Failed() {
			w.Logf("%s\n got %q\nwant %q", sql, got, want)
		}
	}()
	hosttest.Eventually(w.T, "the stored rows", func() bool {
		w.Collect()
		got = w.Rows(sql)
		return slices.Equal(got, want)
	})
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// block leaves a named session waiting for a lock until the test ends.
func (w world) block(name, sql string) {
	conn := w.db.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	var session sync.WaitGroup
	w.Cleanup(func() { cancel(); session.Wait() })
	session.Go(func() { _, _ = conn.Exec(ctx, "SET application_name = "+name+"; "+sql) })
	await(w.T, w.db, "SELECT bool_or(wait_event_type = 'Lock') FROM pg_stat_activity WHERE datname = current_database() AND application_name = '"+name+"'")
}

// each runs a statement some times in one session, each in a transaction of its own, and ends the session.
func each(t testing.TB, db *pgtest.Database, times int, sql string) {
	t.Helper()
	conn := db.Connect()
	for range times {
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	_ = conn.Close(t.Context())
}
