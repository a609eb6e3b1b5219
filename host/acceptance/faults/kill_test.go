//go:build linux

package faults_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// moments are how long after a run was due a kill comes. Most fall within it, or within its commit.
var moments = []time.Duration{2, 10, 25, 60, 150, 500}

func TestKillingTheHostLosesAndRepeatsNothing(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		s := openShop(t, e)
		for _, moment := range moments {
			host := e.Start()
			time.Sleep(time.Second + moment*time.Millisecond)
			host.End(syscall.SIGKILL)
		}
		e.Start()
		s.audit()
	})
}

func killPlugin(t *testing.T, host *hosttest.Process) {
	t.Helper()
	hosttest.Eventually(t, "a plugin to kill", func() bool {
		children := hosttest.Children(host.Pid)
		return len(children) == 1 && hosttest.Alive(children[0]) && syscall.Kill(children[0], syscall.SIGKILL) == nil
	})
}

func TestKillingThePluginLosesAndRepeatsNothing(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		s := openShop(t, e)
		host, start := e.Start(), time.Now()
		for _, moment := range moments[:4] {
			s.progress()
			time.Sleep(time.Second - time.Since(start)%time.Second + moment*time.Millisecond)
			killPlugin(t, host)
		}
		s.progress()
		s.audit()
	})
}

func TestKillsInTheMiddleOfABacklog(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		source := pgtest.New(t)
		source.Exec(ordersTable)
		source.Exec("INSERT INTO orders (at, note) SELECT now() - interval '1 hour' + n / 5 * interval '1 ms', repeat('x', 1000) FROM generate_series(1, 60000) AS n")
		// The query stops at a gate after 50 MB, more than every buffer on the way holds.
		writeEvents(e, "orders", "SELECT id, at, note || CASE WHEN id = 50000 THEN pg_advisory_xact_lock_shared(1)::text ELSE '' END AS note FROM orders WHERE at >= @since ORDER BY id")
		e.Configure("servers: [{name: shop, url: %q, collectors: [orders]}]", source.URL)
		gate := source.Connect()
		_, err := gate.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
		must(t, err)
		var seen []string
		awaitGate := func() {
			hosttest.Patiently(t, "a new run at the gate", func() bool {
				waiting := source.Rows("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
				fresh := slices.ContainsFunc(waiting, func(pid string) bool { return !slices.Contains(seen, pid) })
				seen = append(seen, waiting...)
				return fresh
			})
			e.Expect("SELECT count(*) FROM orders", "0")
		}

		host := e.Start()
		awaitGate()
		host.End(syscall.SIGKILL)
		host = e.Start()
		awaitGate()
		killPlugin(t, host)
		awaitGate()
		if read := e.Number("SELECT max(rows_read) FROM collection_log"); read < 5000 {
			t.Errorf("the plugin was killed after %d rows, before the run had a transaction", read)
		}
		must(t, gate.Close(t.Context()))
		time.Sleep(100 * time.Millisecond) // about when it commits
		host.End(syscall.SIGKILL)
		e.Start()
		e.AwaitMore(2, okRuns("orders"))
		e.Expect("SELECT count(*), count(DISTINCT id) FROM orders", "60000|60000")
	})
}
