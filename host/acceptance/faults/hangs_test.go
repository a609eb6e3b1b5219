//go:build linux

package faults_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// door is a loopback port that notes its callers, and deals with each as the test says.
type door struct {
	port int

	mu         sync.Mutex
	serve      func(net.Conn)
	calls      []time.Time
	open, most int
}

func openDoor(t *testing.T, serve func(net.Conn)) *door {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	d := &door{port: listener.Addr().(*net.TCPAddr).Port, serve: serve}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			d.locked(func() {
				d.calls, d.open, d.most = append(d.calls, time.Now()), d.open+1, max(d.most, d.open+1)
				go func(serve func(net.Conn)) {
					serve(conn)
					d.locked(func() { d.open-- })
					_ = conn.Close()
				}(d.serve)
			})
		}
	}()
	return d
}

func (d *door) locked(use func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use()
}

func (d *door) called() (calls []time.Time) {
	d.locked(func() { calls = slices.Clone(d.calls) })
	return calls
}

func (d *door) url(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", d.port, database)
}

func neverAnswer(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func forwardTo(server *pgtest.Server) func(net.Conn) {
	return func(conn net.Conn) {
		if onward, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", server.Port)); err == nil {
			defer onward.Close()
			go func() { _, _ = io.Copy(conn, onward); _ = conn.Close() }()
			_, _ = io.Copy(onward, conn)
		}
	}
}

func TestAStuckQueryRunsOnceAndIsCancelled(t *testing.T) {
	t.Parallel()
	for name, stuck := range map[string]struct{ query, begin string }{
		"locked table": {"SELECT id, at, note FROM orders", "LOCK orders"},
		// The server's own lock timeout does not end this one.
		"slow query": {"SELECT id, at, note FROM orders WHERE pg_try_advisory_xact_lock_shared(1) OR pg_sleep(60) IS NOT NULL", "SELECT pg_advisory_xact_lock(1)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, source := hosttest.New(t, nil), pgtest.New(t)
			source.Exec(ordersTable + "; INSERT INTO orders DEFAULT VALUES")
			writeEvents(e, "orders", stuck.query)
			writeReadings(e, "readings")
			e.Configure("servers: [{name: shop, url: %q, collectors: [orders, readings]}]\ncollectors: {orders: {timeout: 2s}}", source.URL)
			e.Serve()
			e.AwaitMore(1, okRuns("orders"))
			holder := source.Connect()
			_, err := holder.Exec(t.Context(), "BEGIN; INSERT INTO orders DEFAULT VALUES; "+stuck.begin)
			must(t, err)

			queries := map[string]bool{}
			for until := time.Now().Add(*lockedFor); len(queries) < 3 || time.Now().Before(until); time.Sleep(200 * time.Millisecond) {
				running := source.Rows(`SELECT query_start, now() - query_start > $1 FROM pg_stat_activity
					WHERE datname = current_database() AND wait_event IN ('relation', 'PgSleep')`, onTime)
				if len(running) > 1 || len(running) == 1 && strings.HasSuffix(running[0], "|t") || time.Since(until) > time.Minute {
					t.Fatalf("want one query at a time, each cancelled; running (start, overdue): %q", running)
				} else if len(running) == 1 {
					queries[running[0]] = true
				}
			}
			e.AwaitStatus("the timeout", func(s hosttest.Status) bool { return s.Of("shop", "orders").Status == schemas.Timeout })
			_, err = holder.Exec(t.Context(), "COMMIT")
			must(t, err)
			e.AwaitStatus("recovery", hosttest.Status.Healthy)
			e.Expect("SELECT id FROM orders ORDER BY id", "1", "2")
			e.Expect("SELECT message FROM collection_log WHERE collector = 'readings' AND status <> 'ok'")
		})
	}
}

func TestMuteAndSlowServersDelayNoOther(t *testing.T) {
	t.Parallel()
	e, quick, slow, mute := hosttest.New(t, nil), pgtest.New(t), pgtest.New(t), openDoor(t, neverAnswer)
	quick.Exec(ordersTable)
	slow.Exec("CREATE VIEW orders AS SELECT 1 AS id, now() AS at, pg_sleep(25)::text AS note")
	writeEvents(e, "orders", "SELECT id, at, note FROM orders")
	servers := fmt.Sprintf("{name: mute, url: %q}, {name: quick, url: %q}", mute.url("app"), quick.URL)
	for n := range 12 {
		servers += fmt.Sprintf(", {name: slow%d, url: %q}", n, slow.URL)
	}
	e.Configure("defaults: {collectors: [orders]}\nservers: [%s]", servers)
	e.Serve()
	status := e.AwaitStatus("the mute server as down", func(s hosttest.Status) bool { return s.Of("mute", "orders").Status == schemas.Unreachable })
	if message := status.Of("mute", "orders").Message; !strings.Contains(message, strconv.Itoa(mute.port)) {
		t.Errorf("the message lacks the address: %s", message)
	}
	hosttest.Eventually(t, "a second try", func() bool { return len(mute.called()) > 1 })
	runs := times(t, e, "SELECT collection_time FROM collection_log JOIN servers USING (server_id) WHERE name = 'quick' AND status = 'ok' ORDER BY 1")
	if gap := longestGap(slices.Concat(mute.called()[:1], runs, []time.Time{time.Now()})); gap > onTime {
		t.Errorf("the quick server waited %s between runs", gap)
	}
}

func TestAServerThatIsDownIsTriedLessOftenUntilItIsBack(t *testing.T) {
	t.Parallel()
	e, source, server := hosttest.New(t, nil), pgtest.New(t), openDoor(t, func(net.Conn) {})
	writeReadings(e, "readings")
	writeReadings(e, "more_readings")
	e.Configure("servers: [{name: shop, url: %q, collectors: [readings, more_readings]}]", server.url(source.Name))
	e.Serve()
	hosttest.Eventually(t, "five tries", func() bool { return len(server.called()) >= 5 })
	if calls := server.called(); calls[4].Sub(calls[3]) < 4*time.Second {
		t.Errorf("the fifth try came %s after the fourth", calls[4].Sub(calls[3]))
	}
	if stream := e.Status().Of("shop", "readings"); stream.Status != schemas.Unreachable || !stream.Failing {
		t.Errorf("%+v", stream)
	}
	server.locked(func() { server.serve = forwardTo(source.Server) })
	e.AwaitStatus("recovery", hosttest.Status.Healthy)
	e.AwaitMore(2, okRuns("readings"))
}

func TestTwoHundredDatabasesStayUnderTheConnectionCap(t *testing.T) {
	t.Parallel()
	e, server := hosttest.New(t, nil), pgtest.Private(t)
	admin := server.Database(t, "postgres").Connect()
	for n := range 199 {
		_, err := admin.Exec(t.Context(), fmt.Sprintf("CREATE DATABASE app%d STRATEGY file_copy", n))
		must(t, err)
	}
	e.Write("collectors/names.yaml", `name: names
engine: postgresql
kind: snapshot
per_database: database_name
columns: [{name: database_name, type: text}, {name: seen, type: text}]
query: SELECT current_database()::text AS seen`)
	writeReadings(e, "readings")
	counter := openDoor(t, forwardTo(server))
	e.Configure("servers: [{name: shop, url: %q, collectors: [names, readings]}]", counter.url("postgres"))
	e.Collect()
	e.Expect("SELECT count(*), count(DISTINCT seen) FROM names WHERE seen = database_name", "200|200")
	counter.locked(func() {
		const limit, closing = 4, 2 // the door may see a new connection before the end of the one it follows
		if t.Logf("at most %d connections", counter.most); counter.most > limit+closing {
			t.Fail()
		}
	})
	hosttest.Patiently(t, "no session to idle in a database", func() bool {
		return len(server.Database(t, "postgres").Rows("SELECT 1 FROM pg_stat_activity WHERE datname LIKE 'app%'")) == 0
	})
}

func TestRunsOfAStreamNeverOverlap(t *testing.T) {
	t.Parallel()
	e, source := hosttest.New(t, nil), pgtest.New(t)
	// Each run takes longer than the interval, and notes whether another holds the lock.
	writeEvents(e, "orders", "SELECT 1 AS id, now() AS at, pg_try_advisory_xact_lock(1)::text || pg_sleep(1.5) AS note")
	e.Configure("servers: [{name: shop, url: %q, collectors: [orders]}]", source.URL)
	e.Serve()
	e.Collect() // a user's run waits its turn
	e.AwaitMore(3, okRuns("orders"))
	e.Expect("SELECT DISTINCT note FROM orders", "true")
	e.Expect("SELECT message FROM collection_log WHERE status <> 'ok' OR message <> ''")
}

func TestATricklingBacklogOutlastsItsTimeout(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		// PostgreSQL sends nothing until it has 8 kB.
		writeEvents(e, "orders", "SELECT n AS id, now() AS at, repeat('x', 9000) || pg_sleep(0.25) AS note FROM generate_series(1, 40) AS n")
		e.Configure("servers: [{name: shop, url: %q, collectors: [orders]}]\ncollectors: {orders: {timeout: 4s}}", pgtest.New(t).URL)
		if stored := e.Collect(); stored != 40 {
			t.Errorf("%d rows were stored", stored)
		}
	})
}
