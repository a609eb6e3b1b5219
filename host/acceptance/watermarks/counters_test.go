package watermarks_test

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
)

type statement struct {
	ID    int64
	Calls int64   `tidemark:",counter"`
	SQL   *string `tidemark:"sql,once_per=id"`
}

// statementsPlugin reads a JSON file, and warns of each text that it had to fetch.
func statementsPlugin() sdk.Plugin {
	d := sdk.Declaration{Name: "t", Engine: sdk.Local, Kind: sdk.Counters, Key: []string{"id"}}
	return sdk.Plugin{Collectors: []sdk.Collector{sdk.NewCollector(d, func(_ context.Context, run *sdk.Run, rows *sdk.Rows[statement]) error {
		var options struct{ File string }
		var statements []statement
		err := run.Server.Options.Decode(&options)
		if content, _ := os.ReadFile(options.File); err == nil {
			err = json.Unmarshal(content, &statements)
		}
		for _, s := range statements {
			if run.Holds("sql", s.ID) {
				s.SQL = nil
			} else if s.SQL != nil {
				run.Warnf("fetched %s", *s.SQL)
			}
			if err == nil {
				err = rows.Add(s)
			}
		}
		return err
	})}}
}

// fetches collects these statements, and fails unless the run says just this.
func (f *fixture) fetches(want string, statements ...statement) {
	f.Helper()
	encoded, _ := json.Marshal(statements)
	f.Write("samples.json", string(encoded))
	if run := f.TryCollect()[0]; run.Status != schemas.OK || run.Message != want {
		f.Fatalf("the run is %s: %q; want %q", run.Status, run.Message, want)
	}
}

func TestTextIsStoredOnceAndFetchedOnlyWhenNew(t *testing.T) {
	withPlugin(t, "statements", func(f *fixture) {
		a, b := new("a"), new("b'; --")
		f.fetches("fetched a", statement{1, 10, a}, statement{2, 5, nil})
		f.Spy.Take()
		f.fetches("fetched b'; --", statement{1, 11, a}, statement{2, 5, b}) // on a row that did not change
		f.fetches("", statement{1, 13, a}, statement{2, 6, b})
		f.expectReads(reads{})
		f.Restart()
		f.fetches("", statement{1, 16, a}, statement{2, 6, b})
		f.Expect("SELECT hash, body FROM tidemark_texts ORDER BY 1", "1|a", "2|b'; --")
		f.Expect("SELECT sql, count(*), sum(calls_delta)::bigint FROM t_with_text GROUP BY 1 ORDER BY 1", "a|4|6", "b'; --|2|1")
	})
}

func TestImportedTextsAreStoredOnce(t *testing.T) {
	withPlugin(t, "statements", func(f *fixture) {
		f.Import("s", "t", "collection_time,id,calls,sql\n2026-12-30T10:00:00Z,1,5,a\n2026-12-30T10:01:00Z,1,6,a\n")
		f.Expect("SELECT calls, sql FROM t_with_text ORDER BY 1", "5|a", "6|a")
		f.fetches("", statement{1, 10, new("a")})
		f.Expect("SELECT count(*) FROM tidemark_texts", "1")
	})
}

const counted = `
kind: counters
columns: [{name: id, type: int64}, {name: n, type: int64, counter: true}]
key: [id]
query: SELECT * FROM t`

func TestBaselinesOfIdleKeysOutliveARestartAndAPurge(t *testing.T) {
	onBothStores(t, "id int, n bigint", counted, func(f *fixture) {
		f.source.Exec("INSERT INTO t SELECT i, 9223372036854775000 FROM generate_series(1, 1000) i")
		f.lands(1000)
		for range 4 { // by now the idle ones have settled
			f.source.Exec("UPDATE t SET n = n + 1 WHERE id = 1")
			f.lands(1)
		}
		f.Expect("SELECT octet_length(baseline_base) > 20000, octet_length(baseline_changes) < 200 FROM checkpoints", "true|true")
		f.purgeAll()
		f.Restart()
		f.source.Exec("UPDATE t SET n = n + 7 WHERE id IN (1, 500)")
		f.lands(2)
		f.Expect("SELECT id, n_delta FROM t ORDER BY 1", "1|7", "500|7")
	})
}

// A host that reads its counters, stalls, and commits after another host's later reading must not turn the baselines back.
func TestOvertakenReadingCountsNoIntervalTwice(t *testing.T) {
	t.Parallel()
	source, store := pgtest.New(t), pgtest.New(t)
	source.Exec("CREATE TABLE t AS SELECT 1 AS id, 100::bigint AS n")
	host := func() *fixture {
		f := &fixture{T: t, Env: hosttest.New(t, store), source: source}
		f.declare(counted)
		f.Configure("servers: [{name: s, url: %q, collectors: [t]}]", source.URL)
		return f
	}
	slow, quick := host(), host()
	slow.lands(1)
	source.Exec("UPDATE t SET n = 110")
	var once sync.Once
	slow.Spy.Hook(func(step hosttest.Step) error {
		if step == hosttest.Begin {
			once.Do(func() {
				source.Exec("UPDATE t SET n = 130")
				quick.Collect()
				source.Exec("UPDATE t SET n = 135")
			})
		}
		return nil
	})
	slow.lands(1)
	source.Exec("UPDATE t SET n = 150")
	quick.lands(1)
	quick.Expect("SELECT n, n_delta FROM t ORDER BY 1", "100|", "130|30", "135|5", "150|15")
}
