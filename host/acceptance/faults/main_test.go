//go:build linux

// Package faults_test kills, starves and stalls the parts of a real host, and then counts the rows.
package faults_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.MostlyWaiting()
	hosttest.Main(m, hosttest.Parts{OpenDuckDB: duckdb.Open, Plugin: func(mode string) sdk.Plugin {
		if mode == "" {
			return plugins.Bundle("test")
		}
		return gauges()
	}})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const ordersTable = "CREATE TABLE orders (id bigserial PRIMARY KEY, at timestamptz NOT NULL DEFAULT clock_timestamp(), note text)"

// writeEvents saves an events collector, every second, whose query gives id, at and note.
func writeEvents(e *hosttest.Env, name, query string) {
	e.Write("collectors/"+name+".yaml", fmt.Sprintf(`name: %s
engine: postgresql
kind: events
interval: 1s
columns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: note, type: text}]
key: [id]
watermark: {column: at, cacheable: true, overlap: 2s}
query: %q`, name, query))
}

// writeReadings saves a snapshot collector, every second, whose three rows say when they were read.
func writeReadings(e *hosttest.Env, name string) {
	e.Write("collectors/"+name+".yaml", `name: `+name+`
engine: postgresql
kind: snapshot
interval: 1s
columns: [{name: n, type: int64}, {name: read_at, type: timestamptz}]
query: SELECT n, now() AS read_at FROM generate_series(1, 3) AS n`)
}

func okRuns(collector string) string {
	return "SELECT count(*) FROM collection_log WHERE status = 'ok' AND collector = '" + collector + "'"
}

// times is a query's first column.
func times(t *testing.T, e *hosttest.Env, sql string) (all []time.Time) {
	t.Helper()
	for _, row := range e.Rows(sql) {
		at, err := time.Parse(time.RFC3339Nano, strings.Split(row, "|")[0])
		must(t, err)
		all = append(all, at)
	}
	return all
}

func longestGap(times []time.Time) (gap time.Duration) {
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i].Sub(times[i-1]))
	}
	return gap
}

// onTime is the longest gap that a busy machine explains, between runs that are due every second.
const onTime = 7 * time.Second

// shop is a source under a steady writer, with a collector of each kind.
type shop struct {
	*hosttest.Env
	t          *testing.T
	source     *pgtest.Database
	stopWriter func()
}

func openShop(t *testing.T, e *hosttest.Env) *shop {
	s := &shop{Env: e, t: t, source: pgtest.New(t)}
	s.source.Exec(ordersTable)
	writeEvents(e, "orders", "SELECT id, at, note FROM orders WHERE at >= @since")
	writeReadings(e, "readings")
	e.Write("collectors/totals.yaml", `name: totals
engine: postgresql
kind: counters
interval: 1s
columns: [{name: name, type: text}, {name: total, type: int64, counter: true}]
key: [name]
query: SELECT 'microseconds' AS name, (extract(epoch FROM now()) * 1e6)::bigint AS total`)
	s.configure("")

	conn, stop := s.source.Connect(), make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-ticks:
			}
			// Five rows share each time.
			if _, err := conn.Exec(context.Background(), "INSERT INTO orders (at, note) SELECT now(), repeat(md5(n::text), 10) FROM generate_series(1, 5) AS n"); err != nil {
				t.Error(err)
			}
		}
	})
	s.stopWriter = sync.OnceFunc(func() { close(stop); writer.Wait() })
	t.Cleanup(s.stopWriter)
	return s
}

func (s *shop) configure(more string) {
	s.Configure("servers: [{name: shop, url: %q, collectors: [orders, readings, totals]}]\n%s", s.source.URL, more)
}

// progress waits for the host to commit more runs.
func (s *shop) progress() {
	s.t.Helper()
	s.AwaitMore(1, okRuns("orders"))
}

// audit stops the writer, lets the host catch up, and checks every table.
func (s *shop) audit() {
	s.t.Helper()
	s.AwaitStatus("recovery", func(status hosttest.Status) bool {
		return status.Healthy() && status.Of("shop", "readings").RowsWaiting == 0
	})
	s.stopWriter()
	s.AwaitMore(2, okRuns("orders"))
	const count = "SELECT count(*), count(DISTINCT id), max(id) FROM orders"
	written := s.source.Rows(count)[0]
	s.Expect(count, written)

	s.Expect("SELECT read_at FROM readings GROUP BY read_at HAVING count(*) <> 3 OR count(DISTINCT collection_time) <> 1")
	s.Expect("SELECT * FROM readings WHERE abs(extract(epoch FROM read_at) - extract(epoch FROM collection_time)) > " + strconv.Itoa(int(onTime.Seconds())))
	s.Expect(`SELECT * FROM (
		SELECT *, total - lag(total) OVER w AS rise, extract(epoch FROM collection_time) - extract(epoch FROM lag(collection_time) OVER w) AS since
		FROM totals WINDOW w AS (ORDER BY collection_time)) AS t
		WHERE total_delta IS DISTINCT FROM rise OR rise = 0 OR (since IS NULL) <> (interval_seconds IS NULL) OR abs(since - interval_seconds) > 0.001`)
	readings, totals := s.Number("SELECT count(*) FROM readings"), s.Number("SELECT count(total_delta) FROM totals")
	if readings == 0 || totals == 0 {
		s.t.Errorf("%d snapshot rows and %d deltas", readings, totals)
	}
	s.t.Logf("events, distinct events, highest id, in source and store: %s; snapshot rows: %d; deltas: %d", written, readings, totals)
}
