package alerts_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func listed(t *testing.T, e *hosttest.Env) (alerts service.Alerts) {
	t.Helper()
	stdout, stderr, _ := e.Run("alert", "list", "--format", "json")
	if err := json.Unmarshal([]byte(stdout), &alerts); err != nil {
		t.Fatal(stdout, stderr)
	}
	return alerts
}

func awaitEmptyOutbox(t *testing.T, e *hosttest.Env) {
	t.Helper()
	hosttest.Patiently(t, "an empty outbox", func() bool { return e.Number("SELECT count(*) FROM tidemark_alert_outbox") == 0 })
}

// block makes one session wait for another's lock until end is called.
func block(t *testing.T, source *pgtest.Database) (end func()) {
	head, waiter, done := source.Connect(), source.Connect(), make(chan struct{})
	if _, err := head.Exec(t.Context(), "BEGIN; LOCK TABLE orders"); err != nil {
		t.Fatal(err)
	}
	go func() { defer close(done); _, _ = waiter.Exec(t.Context(), "SELECT * FROM orders") }()
	t.Cleanup(func() { <-done })
	return func() { _ = head.Close(context.Background()); <-done }
}

func TestGetPagedOnce(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		source, ops := pgtest.Private(t).NewDatabase(t), newHook(t) // blocking is seen across a whole server
		source.Exec("CREATE TABLE orders (id int)")
		e.Environ = []string{"OPS_URL=" + ops.URL}
		e.Configure(`
servers: [{name: orders, url: %q, collectors: [pg_blocking]}]
collectors: {pg_blocking: {interval: 200ms}}
alerts:
  interval: 200ms
  cooldown: 1ms
  channels: {ops: {type: webhook, url_env: OPS_URL}}`, source.URL)
		const runs = "SELECT count(*) FROM collection_log WHERE status = 'ok'"

		host, end := e.Start(), block(t, source)
		ops.await(t, "firing orders")
		host.End(syscall.SIGTERM)
		host = e.Start()
		e.AwaitMore(3, runs)
		host.End(syscall.SIGKILL)
		end()
		e.Start()
		ops.await(t, "firing orders", "resolved orders")

		e.MustRun("alert", "mute", "orders", "--for", "1h", "--reason", "release")
		end = block(t, source)
		hosttest.Patiently(t, "a muted alert", func() bool { return strings.Contains(e.MustRun("alert", "list"), "firing, muted") })
		end()
		hosttest.Patiently(t, "its end", func() bool { return len(listed(t, e).Firing) == 0 })
		if history := e.MustRun("alert", "history", "orders"); strings.Count(history, "(muted)") != 2 || strings.Count(history, "  ops") != 2 {
			t.Fatalf("want two events that were sent and two that were muted:\n%s", history)
		}

		e.MustRun("alert", "mute", "orders", "--for", "300ms")
		end = block(t, source)
		ops.await(t, "firing orders", "resolved orders", "firing orders")
		end()
		ops.await(t, "firing orders", "resolved orders", "firing orders", "resolved orders")
		if m := ops.messages; m[0].Key != m[1].Key || m[1].Key == m[2].Key || m[0].ID == m[1].ID || !strings.Contains(m[0].Detail, "idle in transaction") {
			t.Fatalf("got %+v", m)
		}
	})
}

// liveGauge has the server db1 collect a real table quickly, with further lines of the config.
func liveGauge(e *hosttest.Env, source *pgtest.Database, more string, args ...any) {
	source.Exec("CREATE TABLE IF NOT EXISTS gauge (name text, level float8)")
	e.Write("collectors/gauge.yaml", strings.Replace(gaugeCollector, "1m", "200ms", 1))
	e.Write("alerts/gauge.yaml", gaugeRule)
	e.Configure("servers: [{name: db1, url: %q, collectors: [gauge]}]\n%s", source.URL, fmt.Sprintf(more, args...))
}

func TestDeadChannelsDelayNothingElseAndGetTheirMessagesInOrder(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		source, good, flaky, picky, heart := pgtest.New(t), newHook(t), newHook(t), newHook(t), newHook(t)
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
		flaky.answer(http.StatusServiceUnavailable)
		picky.answer(http.StatusBadRequest)
		const token = "T0pS3cretT0ken"
		e.Write("flaky.url", flaky.URL+"/"+token+"\r\n")
		liveGauge(e, source, `
alerts:
  interval: 200ms
  heartbeat: {url: %q}
  channels:
    a_silent: {type: webhook, url: "http://%s/"}
    flaky: {type: webhook, url_file: flaky.url}
    good: {type: webhook, url: %q}
    picky: {type: webhook, url: %q}`, heart.URL, silent.Addr(), good.URL, picky.URL)
		host := e.Start()
		source.Exec("INSERT INTO gauge VALUES ('disk', 90)")
		good.await(t, "firing db1 disk")
		source.Exec("DELETE FROM gauge")
		good.await(t, "firing db1 disk", "resolved db1 disk")
		var problems string
		hosttest.Patiently(t, "the list to name the failures", func() bool {
			_, stderr, code := e.Run("alert", "list")
			problems = stderr
			return code == 1 && strings.Contains(stderr, `"flaky" has 2 messages waiting and 0 given up: the service answered 503`) &&
				strings.Contains(stderr, `"picky" has 0 messages waiting and 2 given up`)
		})
		if all := problems + host.Output.String() + fmt.Sprint(e.Rows("SELECT * FROM tidemark_alert_outbox")); strings.Contains(all, token) {
			t.Fatalf("the URL was shown:\n%s", all)
		}
		_ = silent.Close()
		host.End(syscall.SIGTERM)
		flaky.answer(http.StatusOK)
		e.Start()
		flaky.await(t, "firing db1 disk", "resolved db1 disk")
		if picky.tried() != 2 || heart.tried() == 0 {
			t.Fatalf("got %d attempts at refused messages and %d heartbeats", picky.tried(), heart.tried())
		}
	})
}

func TestTwoHostsSendOneFiringAndOneResolvedMessage(t *testing.T) {
	t.Parallel()
	store, source, ops := pgtest.New(t), pgtest.New(t), newHook(t)
	a, b := hosttest.New(t, store), hosttest.New(t, store)
	for _, e := range []*hosttest.Env{a, b} {
		liveGauge(e, source, "lease: 2s\nalerts: {interval: 200ms, channels: {ops: {type: webhook, url: %q}}}", ops.URL)
	}
	first := a.Start()
	a.AwaitMore(1, "SELECT count(*) FROM collection_log")
	b.Start()
	source.Exec("INSERT INTO gauge VALUES ('disk', 90)")
	ops.await(t, "firing db1 disk")
	awaitEmptyOutbox(t, a)
	first.End(syscall.SIGKILL)
	b.AwaitMore(3, "SELECT sum(serial) FROM tidemark_alert_serials")
	source.Exec("DELETE FROM gauge")
	ops.await(t, "firing db1 disk", "resolved db1 disk")
	awaitEmptyOutbox(t, b)
	ops.await(t, "firing db1 disk", "resolved db1 disk")
}

func TestAReloadTakesANewRuleAndRefusesABrokenOne(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		source, ops := pgtest.New(t), newHook(t)
		liveGauge(e, source, "alerts: {interval: 200ms}")
		source.Exec("INSERT INTO gauge VALUES ('disk', 5)")
		e.Start()
		const low = "name: low_gauge\ncollector: gauge\nbelow: true\nwarning: 10\nquery: SELECT server_id, %s AS value FROM latest\n"
		e.Write("alerts/low.yaml", fmt.Sprintf(low, "height"))
		for _, command := range []string{"check", "reload"} {
			if _, stderr, code := e.Run(command); code != 1 || !strings.Contains(stderr, "low.yaml:5: query: ") || !strings.Contains(stderr, "height") {
				t.Fatalf("%s: exit %d: %s", command, code, stderr)
			}
		}
		e.Write("alerts/low.yaml", fmt.Sprintf(low, "level"))
		liveGauge(e, source, "alerts: {interval: 200ms, channels: {ops: {type: webhook, url: %q}}}", ops.URL)
		e.MustRun("reload")
		ops.await(t, "firing db1")
	})
}
