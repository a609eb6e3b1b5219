package watermarks_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

type reads = map[hosttest.Step]int

func TestWarmRunReadsNothing(t *testing.T) {
	const levels = "\nkey: [id]\ncolumns: [{name: id, type: int64}, {name: n, type: int64%s}]\nquery: SELECT 1 AS id, count(*) AS n FROM t"
	for name, test := range map[string]struct {
		collector string
		cold      reads
	}{
		"events":   {byTime, reads{hosttest.ReadCheckpoints: 1, hosttest.ReadMaxima: 1}},
		"snapshot": {"\nkind: snapshot" + fmt.Sprintf(levels, ""), reads{hosttest.ReadCheckpoints: 1}},
		"counters": {"\nkind: counters" + fmt.Sprintf(levels, ", counter: true"), reads{hosttest.ReadCheckpoints: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, byTimeTable, test.collector, func(f *fixture) {
				f.Collect()
				f.expectReads(test.cold)
				for id := range 5 {
					f.source.Exec("INSERT INTO t VALUES ($1)", id)
					f.lands(1)
				}
				f.expectReads(nil)
			})
		})
	}
}

func TestFaultMakesExactlyTheNextRunReadAgain(t *testing.T) {
	injected := errors.New("injected")
	failAt := func(step hosttest.Step) func(*fixture) {
		return func(f *fixture) {
			f.Spy.FailOnce(step, injected)
			f.reports(schemas.Internal, "injected")
		}
	}
	for name, fault := range map[string]func(*fixture){
		"collection": func(f *fixture) {
			f.source.Exec("ALTER TABLE t RENAME TO away")
			f.reports(schemas.Data, "does not exist")
			f.source.Exec("ALTER TABLE away RENAME TO t")
		},
		"de-duplication": failAt(hosttest.LookUp),
		"write":          failAt(hosttest.Write),
		"commit":         failAt(hosttest.Commit),
		"lost answer":    failAt(hosttest.Committed),
		"cancel": func(f *fixture) {
			unlock := f.open("LOCK t")
			ctx, cancel := context.WithCancel(f.Context())
			ended := make(chan error)
			go func() { _, err := f.Host().Collect(ctx, service.CollectRequest{}); ended <- err }()
			hosttest.Eventually(f.T, "the query to wait", func() bool {
				return len(f.source.Rows("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")) > 0
			})
			if cancel(); !errors.Is(<-ended, context.Canceled) {
				f.Fatal("the run was not cancelled")
			}
			unlock()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, byTimeTable, byTime, func(f *fixture) {
				f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 12:00Z')")
				f.lands(1)
				f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 11:59Z'), (3, '2026-06-01 12:01Z')") // a late row needs a look-up
				fault(f)
				f.Spy.Take()
				f.Collect()
				f.expectReads(reads{hosttest.ReadCheckpoints: 1, hosttest.LookUp: 1})
				f.lands(0)
				f.expectReads(nil)
				f.Expect("SELECT id FROM t ORDER BY 1", "1", "2", "3")
			})
		})
	}
}

func TestFailedReadIsNeverAFirstRun(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.Import("s", "t", "id,stamp\n2,2026-06-01T12:00:00Z\n")
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 10:00Z'), (2, '2026-06-01 12:00Z'), (3, '2026-06-01 13:00Z')")
		for _, step := range []hosttest.Step{hosttest.ReadCheckpoints, hosttest.ReadMaxima} {
			f.Spy.FailOnce(step, errors.New("injected"))
			f.reports(schemas.Internal, "injected")
		}
		f.lands(1)
		f.Expect("SELECT id FROM t ORDER BY 1", "2", "3")
	})
}

func TestMarkOutlivesAPurgeAndARestart(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 11:59Z'), (2, '2026-06-01 12:00Z')")
		f.lands(2)
		f.purgeAll()
		f.lands(0)
		f.Restart()
		f.lands(0)
		f.expectMark("2026-06-01T12:00:00Z")
		f.source.Exec("INSERT INTO t VALUES (3, '2026-06-01 12:00:01Z')")
		f.lands(1)
		f.Expect("SELECT id FROM t", "3")
	})
}

func TestPurgeOfImportedRowsFirstTakesTheirMark(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 12:00Z'), (2, '2026-06-01 12:01Z')")
		f.Import("s", "t", "id,stamp\n1,2026-06-01T12:00:00Z\n")
		f.purgeAll()
		f.lands(1)
		f.Expect("SELECT id FROM t", "2")
	})
}

// Another process's import cannot drop this host's cache, so the version must stop the warm run.
func TestStaleCacheCannotCommit(t *testing.T) {
	t.Parallel()
	f := &fixture{T: t, Env: hosttest.New(t, pgtest.New(t)), source: pgtest.New(t)}
	f.declare(byTime)
	f.Configure("servers: [{name: s, url: %q, collectors: [t]}]", f.source.URL)
	f.source.Exec("CREATE TABLE t (" + byTimeTable + "); INSERT INTO t VALUES (1, '2026-06-01 12:00Z')")
	f.lands(1)
	f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 12:05Z'), (3, '2026-06-01 12:06Z')")
	f.MustRun("import", "--server", "s", "--collector", "t", f.Write("more.csv", "id,stamp\n2,2026-06-01T12:05:00Z\n"))
	f.lands(1)
	f.Expect("SELECT id FROM t ORDER BY 1", "1", "2", "3")
}

func TestSecondWritersRowIsSeenOnTheNextRun(t *testing.T) {
	shared := strings.Replace(byTime, ", cacheable: true", "", 1) + "\nsecond_writer: true"
	onBothStores(t, byTimeTable, shared, func(f *fixture) {
		f.Write("collectors/other.yaml", "name: other\ntable: t\nengine: postgresql"+strings.Replace(shared, "FROM t", "FROM other", 1))
		f.Configure("servers: [{name: s, url: %q, collectors: [t, other]}]", f.source.URL)
		f.source.Exec("CREATE TABLE other (LIKE t); INSERT INTO t VALUES (1, '2026-06-01 12:00Z'); INSERT INTO other TABLE t")
		f.lands(1) // both have the row, and they share a commit

		f.source.Exec("INSERT INTO other VALUES (2, '2026-06-01 13:00Z', 'theirs'); INSERT INTO t VALUES (2, '2026-06-01 13:00Z', 'ours')")
		f.Collect("other")
		f.Spy.Take()
		f.Collect("t")
		f.expectReads(reads{hosttest.ReadCheckpoints: 1, hosttest.ReadMaxima: 1, hosttest.LookUp: 1})
		if mark := f.Stream("s", "t").Report.MarkBefore; mark != "2026-06-01T13:00:00Z" {
			f.Fatalf("the run started from %s", mark)
		}
		f.Expect("SELECT id, note FROM t ORDER BY 1", "1|", "2|theirs")
	})
}

func TestEachDatabaseCommitsOrFailsAlone(t *testing.T) {
	const collector = `
kind: events
per_database: db
columns: [{name: db, type: text}, {name: id, type: int64}, {name: stamp, type: timestamptz}]
key: [id]
watermark: {column: stamp}
query: SELECT id, stamp FROM t WHERE stamp >= @since`
	onBothStores(t, byTimeTable, collector, func(f *fixture) {
		other := pgtest.New(f.T)
		configure := func(databases ...string) {
			f.Configure("servers: [{name: s, url: %q, collectors: [t], options: {databases: [%s]}}]", f.source.URL, strings.Join(databases, ", "))
			f.Restart()
		}
		configure(f.source.Name, other.Name, "postgres")
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 12:00Z'), (2, '2026-06-01 15:00Z')")
		other.Exec("CREATE TABLE t (" + byTimeTable + "); INSERT INTO t VALUES (1, '2026-06-01 12:00Z')")
		f.lands(3)
		f.expectReads(reads{hosttest.ReadCheckpoints: 1, hosttest.ReadMaximaEach: 1}) // no server-scoped read

		other.Exec("INSERT INTO t VALUES (2, '2026-06-01 13:00Z'); ALTER TABLE t RENAME TO away") // before the first database's mark
		f.source.Exec("INSERT INTO t VALUES (3, '2026-06-01 16:00Z')")
		for _, run := range f.TryCollect() {
			if run.Failed != (run.Database == other.Name) {
				f.Fatalf("%+v", run.Result)
			}
		}
		f.Expect("SELECT count(*) FROM t", "4")

		configure(f.source.Name) // a database that has gone is not failing for ever
		f.lands(0)
		if status, err := f.Host().Status(f.Context(), struct{}{}); err != nil || status.Failing() {
			f.Fatalf("%+v, %v", status, err)
		}
		configure(f.source.Name, other.Name)
		other.Exec("ALTER TABLE away RENAME TO t")
		f.lands(1)
		f.Expect("SELECT id FROM t WHERE db = '"+other.Name+"' ORDER BY 1", "1", "2")
	})
}
