//go:build linux

// Package store_test keeps a store over time: retention, rollups, backups, and the extensions of PostgreSQL.
package store_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{OpenDuckDB: duckdb.Open, Plugin: func(mode string) sdk.Plugin {
		if mode == "" {
			return plugins.Bundle("test")
		}
		return ticks()
	}})
}

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// ticks needs no source, so that a test can have hundreds of servers.
func ticks() sdk.Plugin {
	type row struct {
		ID int64
		At time.Time
	}
	d := sdk.Declaration{Name: "ticks", Engine: sdk.Local, Kind: sdk.Events, Key: []string{"id"}, Watermark: sdk.Watermark{Column: "at"}}
	return sdk.Plugin{Collectors: []sdk.Collector{sdk.NewCollector(d, func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[row]) error {
		return rows.Add(row{1, noon})
	})}}
}

// fixture is a host whose server "s" runs the collector files that a test declares.
type fixture struct {
	*testing.T
	*hosttest.Env
	source     *pgtest.Database
	collectors []string
}

func newFixture(t *testing.T, store *pgtest.Database) *fixture {
	f := &fixture{T: t, Env: hosttest.New(t, store), source: pgtest.New(t)}
	f.source.Exec("CREATE TABLE runs (n serial)")
	return f
}

func onBothStores(t *testing.T, test func(*fixture)) {
	t.Parallel()
	t.Run("duckdb", func(t *testing.T) { t.Parallel(); test(newFixture(t, nil)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(newFixture(t, pgtest.NewStore(t))) })
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) declare(name, collector string) {
	f.Write("collectors/"+name+".yaml", "name: "+name+"\nengine: postgresql\n"+collector)
	if !slices.Contains(f.collectors, name) {
		f.collectors = append(f.collectors, name)
	}
	f.configure("")
}

func (f *fixture) configure(more string) {
	f.Configure("defaults: {collectors: [%s]}\nservers: [{name: s, url: %q}]\n%s", strings.Join(f.collectors, ", "), f.source.URL, more)
}

// collectAt first adds a row to the source's table runs.
func (f *fixture) collectAt(at time.Time) int64 {
	f.Helper()
	f.source.Exec("INSERT INTO runs DEFAULT VALUES")
	f.SetClock(at)
	return f.Collect()
}

func (f *fixture) purgeAt(at time.Time, olderThan *time.Duration) map[string]service.Purged {
	f.Helper()
	f.SetClock(at)
	purged, err := f.Host().Purge(f.Context(), service.PurgeRequest{OlderThan: olderThan})
	f.check(err)
	byTable := map[string]service.Purged{}
	for _, p := range purged {
		byTable[p.Table] = p
	}
	return byTable
}

func days(n int) time.Time { return noon.AddDate(0, 0, n) }

// A purge of nothing still rolls up.
var everything, nothing = new(time.Duration(0)), new(1000 * 24 * time.Hour)

const oneRow = "kind: snapshot\ncolumns: [{name: n, type: int64}]\nquery: SELECT 1 AS n\n"

// events declares a collector whose query gives id, at and note.
func events(query string) string {
	return fmt.Sprintf(`kind: events
columns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: note, type: text}]
key: [id]
watermark: {column: at, cacheable: true}
query: %q
`, query)
}
