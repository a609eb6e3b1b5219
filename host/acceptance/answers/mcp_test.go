package answers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
)

// collectLedger stores two runs of a simulated SQL Server with a blocking chain and a deadlock.
func collectLedger(t *testing.T, e *hosttest.Env) {
	start, ledger := time.Now().Add(-3*time.Minute), sim.Start(t)
	ledger.Update(func(s *sim.State) {
		s.Clear()
		s.Add(1, start.Add(-time.Minute))
		s.Write("system_health", sim.Deadlock(start.Add(-time.Minute), 70, "DELETE FROM carts"))
	})
	e.Configure(`servers:
  - {name: ledger, url: %q, tags: [prod], collectors: [cpu_utilization, wait_stats, query_stats, dmv_blocking_snapshot, deadlocks]}
  - {name: idle, url: "local://", collectors: [local_memory]}`, ledger.URL())
	for _, now := range []time.Time{start, start.Add(time.Minute)} {
		ledger.Update(func(s *sim.State) { s.Now = now })
		e.SetClock(now)
		e.Collect()
		passAlerts(t, e)
	}
	e.Restart()
}

func passAlerts(t *testing.T, e *hosttest.Env) {
	engine, err := e.Host().AlertEngine(t.Context())
	must(t, err)
	must(t, engine.Pass(t.Context()))
}

func TestTools(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		collectLedger(t, e)
		a := connect(t, e, "--log-level", "trace")
		used := map[string]bool{}
		call := func(tool string, more ...any) reply {
			t.Helper()
			arguments := args{}
			if used[tool] = true; strings.HasPrefix(tool, "get_") {
				arguments["server"] = "ledger"
			}
			for pair := range slices.Chunk(more, 2) {
				arguments[pair[0].(string)] = pair[1]
			}
			return a.call(tool, arguments)
		}
		holds(t, "the servers tagged prod", call("list_servers", "search", "PROD").column("servers", "server"), "[ledger]")
		summary := call("get_health_summary", "from", "-10m", "zone", "Asia/Kolkata")
		holds(t, "the summary", summary.raw, `"health_now"`, "no run was recorded", `"blocking"`, "DELETE FROM carts")
		holds(t, "its server", summary.column("health_now", "server"), "[ledger]")
		holds(t, "that one's readings", summary.column("health_now", "readings"), "blocked=2")
		holds(t, "its blockers", summary.column("blockers", "session"), "[55]")
		holds(t, "their time", summary.column("blockers", "time"), "+05:30")
		holds(t, "the waits", call("get_waits", "limit", 1).raw, "wait_time_ms", "Cut after 1 rows")
		id := call("get_top_queries", "order_by", "cpu").column("top_queries", "id")[0]
		holds(t, "the statement", call("get_query_text", "id", id).Text, e.Rows("SELECT left(body, 12) FROM tidemark_texts WHERE column_name = 'query_text' AND hash = " + id)[0])
		holds(t, "its plan", call("get_query_plan", "id", id).Text, "<ShowPlanXML")
		holds(t, "the chain", slices.Sorted(slices.Values(call("get_blocking").column("blocking_chain", "blocked_session"))), "[61 62]")
		holds(t, "the graph", call("get_deadlocks", "id", call("get_deadlocks").column("deadlocks", "id")[0]).Text, "DELETE FROM carts", "<deadlock")
		holds(t, "the alerts", call("get_alerts").column("firing_alerts", "rule"), "blocking")
		holds(t, "another's alerts", call("get_alerts", "server", "idle").column("firing_alerts", "rule"), "[]")
		holds(t, "the streams", call("get_collection_health").raw, "0 of 5 streams are failing", "No host is running", `"gaps"`)
		holds(t, "CPU", call("get_topic", "topic", "cpu").raw, "sql_server_percent")
		holds(t, "what was not collected", call("get_topic", "topic", "tempdb").raw, "Not collected: no collector fills tempdb_stats")
		holds(t, "the tables", call("describe_tables").raw, "wait_stats_hourly", "query_stats_with_text", `"sqlserver_top_waits","View. `, "The SQL dialect")
		holds(t, "the columns", call("describe_tables", "table", "wait_stats").raw, `["wait_time_ms_delta","int64","ms","The rise of wait_time_ms`)
		holds(t, "a query", call("query", "sql", "SELECT name, 9007199254740993 AS n FROM servers ORDER BY 1;").raw, `[["idle","9007199254740993"],["ledger",`)

		listed, err := a.ListTools(t.Context(), nil)
		must(t, err)
		for _, tool := range listed.Tools {
			if !used[tool.Name] || !tool.Annotations.ReadOnlyHint {
				t.Errorf("%s is not tested, or not marked read-only", tool.Name)
			}
		}
		checkErrors(t, a)
		checkBounds(t, a)
	})
}

func checkErrors(t *testing.T, a *assistant) {
	for _, c := range []struct {
		tool      string
		arguments args
		want      string
	}{
		{"get_waits", args{"server": "leger"}, `did you mean "ledger"?`},
		{"get_waits", args{"server": ""}, "list_servers"},
		{"get_waits", args{"server": "ledger", "from": "last tuesday"}, "write it as 02:10"},
		{"get_top_queries", args{"server": "ledger", "order_by": "temp"}, "time, cpu, executions, reads"},
		{"get_query_text", args{"server": "ledger", "id": "7"}, "give an id from get_top_queries"},
		{"get_topic", args{"server": "ledger", "topic": "job"}, `did you mean "jobs"?`},
		{"describe_tables", args{"table": "wait_stat"}, `did you mean "wait_stats"?`},
		{"query", args{"sql": "SELECT CAST(repeat('x', 100000) || name AS bigint) FROM servers"}, "more characters]"},
	} {
		_, err := a.try(t.Context(), c.tool, c.arguments)
		holds(t, fmt.Sprint(c.tool, c.arguments), err, c.want)
	}
}

// checkBounds relies on assistant.try for the size of each reply.
func checkBounds(t *testing.T, a *assistant) {
	const numbers = " FROM generate_series(1, 100000) AS a (n), generate_series(1, 100000) AS b (m)"
	for sql, want := range map[string]string{
		"SELECT n" + numbers:                    "Cut after 500 rows; there are more",
		"SELECT repeat(chr(1), 5000)" + numbers: "to keep the reply under",
		"SELECT repeat('é', 100000)":            "é…[93000 more characters]",
	} {
		holds(t, sql, a.call("query", args{"sql": sql, "limit": 1e6}).raw, want)
	}
}

func TestHostsComeAndGoDuringASession(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		e.Configure(`servers: [{name: machine, url: "local://", collectors: [local_memory]}]`)
		a := connect(t, e)
		_, err := a.try(t.Context(), "list_servers", nil)
		holds(t, "the error before any collection", err, "tidemark run")
		e.MustRun("collect")
		running := func() bool { return !strings.Contains(a.call("get_collection_health", nil).raw, "No host is running") }
		if running() {
			t.Error("a host is said to run before one has started")
		}
		e.MustRun("collect") // the idle session holds no lock

		var callers sync.WaitGroup
		done := make(chan struct{})
		defer callers.Wait()
		defer close(done)
		for range 2 {
			callers.Go(func() {
				for {
					select {
					case <-done:
						return
					case <-time.After(50 * time.Millisecond):
					}
					if _, err := a.try(t.Context(), "query", args{"sql": "SELECT count(*) FROM local_memory"}); err != nil {
						t.Errorf("a call while a host starts or stops: %v", err)
					}
				}
			})
		}
		for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			host := e.Start()
			if !running() {
				t.Error("the call did not go through the host")
			}
			if host.End(signal); running() {
				t.Errorf("a host is said to run after %s", signal)
			}
		}
	})
}

func TestPluginsGetNeitherStdinNorStdout(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("it reads /proc")
	}
	e := hosttest.New(t, nil)
	e.MustRun("collect")
	seen := filepath.Join(e.Dir, "seen")
	e.InstallScript("noisy", fmt.Sprintf(`echo "$(readlink /proc/$$/fd/0 /proc/$$/fd/1)" | tee '%s'`, seen))
	a := connect(t, e)
	holds(t, "the problems", a.call("list_servers", nil).Notes, "noisy")
	theirs, err := os.ReadFile(seen)
	must(t, err)
	for _, descriptor := range []int{0, 1} {
		ours, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", a.command.Process.Pid, descriptor))
		if err != nil || len(strings.Fields(string(theirs))) != 2 || strings.Contains(string(theirs), ours) {
			t.Errorf("the plugin has %q, and the session %q (%v)", theirs, ours, err)
		}
	}
	must(t, a.Close())
}
