// Package watermarks_test follows rows from a real source, through a plugin process, into both stores.
package watermarks_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{OpenDuckDB: duckdb.Open, Plugin: func(mode string) sdk.Plugin {
		if mode == "" {
			return plugins.Bundle("test")
		}
		return samplesPlugin(mode)
	}})
}

// fixture is a host with the collector file "t", which reads the table t of the server "s".
type fixture struct {
	*testing.T
	*hosttest.Env
	source *pgtest.Database
}

const byTime = `
kind: events
columns: [{name: id, type: int64}, {name: stamp, type: timestamptz}, {name: note, type: text}]
key: [id]
watermark: {column: stamp, cacheable: true}
query: SELECT * FROM t WHERE stamp >= @since`

const byTimeTable = "id int, stamp timestamptz DEFAULT now(), note text"

// onBothStores runs a test whose source table has the given columns.
func onBothStores(t *testing.T, table, collector string, test func(*fixture)) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		f := &fixture{T: t, Env: env, source: pgtest.New(t)}
		f.source.Exec("CREATE TABLE t (" + table + ")")
		f.declare(collector)
		f.Configure("servers: [{name: s, url: %q, collectors: [t]}]", f.source.URL)
		test(f)
	})
}

func (f *fixture) declare(collector string) {
	f.Write("collectors/t.yaml", "name: t\nengine: postgresql"+collector)
}

// lands collects, and fails unless that stores so many rows.
func (f *fixture) lands(want int64) {
	f.Helper()
	if got := f.Collect(); got != want {
		f.Fatalf("stored %d rows, want %d; the run: %+v", got, want, f.Stream("s", "t").Report)
	}
}

// reports collects, and fails unless the run has this status and these words in its message.
func (f *fixture) reports(status schemas.Class, words ...string) {
	f.Helper()
	run := f.TryCollect()[0]
	for _, word := range append(words, "") {
		if run.Status != status || !strings.Contains(run.Message, word) {
			f.Fatalf("the run is %s: %q; want %s and %q", run.Status, run.Message, status, word)
		}
	}
}

func (f *fixture) expectMark(want string) {
	f.Helper()
	if got := f.Stream("s", "t").Watermark; got != want {
		f.Fatalf("the mark is %q, want %q", got, want)
	}
}

// expectReads fails unless the store has had just these reads since the last call.
func (f *fixture) expectReads(want map[hosttest.Step]int) {
	f.Helper()
	got := f.Spy.Take()
	maps.DeleteFunc(got, func(step hosttest.Step, _ int) bool {
		return !strings.HasPrefix(string(step), "read") && step != hosttest.LookUp
	})
	if !maps.Equal(got, want) {
		f.Fatalf("the store had the reads %v, want %v", got, want)
	}
}

func (f *fixture) purgeAll() {
	f.Helper()
	if _, err := f.Host().Purge(f.Context(), service.PurgeRequest{OlderThan: new(time.Duration(0))}); err != nil {
		f.Fatal(err)
	}
	f.Expect("SELECT count(*) FROM t", "0")
}

func (f *fixture) rewind(to string) error {
	_, err := f.Host().Rewind(f.Context(), service.RewindRequest{StreamRequest: service.StreamRequest{Server: "s", Collector: "t"}, To: to})
	return err
}

// open runs statements in a transaction that stays open until commit is called.
func (f *fixture) open(format string, args ...any) (commit func()) {
	f.Helper()
	conn := f.source.Connect()
	exec := func(sql string) {
		if _, err := conn.Exec(context.Background(), sql); err != nil {
			f.Fatal(err)
		}
	}
	exec("BEGIN; " + fmt.Sprintf(format, args...))
	return func() { exec("COMMIT") }
}
