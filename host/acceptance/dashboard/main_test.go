// Package dashboard_test asks the questions of each store, and reads the dashboard in headless Chromium.
// Its rows come from a real PostgreSQL under pgbench, and from the simulated SQL Server.
package dashboard_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/plugins"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin { return plugins.Bundle("test") }, OpenDuckDB: duckdb.Open})
}

// markup is what a captured statement may hold. It would add an element, and set a global, if it were taken for HTML.
const markup = `<img id=planted src=x onerror=window.planted=1><script>window.planted=1</script>`

var (
	newYork, _ = time.LoadLocation("America/New_York")
	// fallBack is when New York's clocks go from 02:00 back to 01:00.
	fallBack = time.Date(2026, time.November, 1, 6, 0, 0, 0, time.UTC)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func minutes(n int) time.Duration { return time.Duration(n) * time.Minute }

// asked lists, as YAML, the collectors whose tables the questions read.
func asked(t *testing.T) string {
	env := hosttest.New(t, nil)
	c, err := env.Host().Catalog(t.Context())
	must(t, err)
	defer env.Restart()
	var names []string
	for _, d := range c.Collectors {
		if slices.ContainsFunc(questions.All(), func(q questions.Question) bool { return strings.TrimSuffix(q.Reads[0], "_with_text") == d.TableName() }) || d.Name == "server_properties" {
			names = append(names, d.Name)
		}
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// shop is a PostgreSQL server with pgbench's tables, which logs its plans and deadlocks.
type shop struct {
	*pgtest.Database
	t *testing.T
}

func newShop(t *testing.T, settings ...string) shop {
	settings = append(settings, "shared_preload_libraries=pg_stat_statements,auto_explain", "logging_collector=on", "deadlock_timeout=20ms",
		"log_destination=csvlog", "auto_explain.log_format=json", "auto_explain.log_verbose=on")
	s := shop{pgtest.Private(t, settings...).NewDatabase(t), t}
	s.Exec("CREATE EXTENSION pg_stat_statements")
	s.pgbench("-i", "-q", "-I", "dtp")
	s.Exec(`INSERT INTO pgbench_branches VALUES (1, 0); INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 1, 0;
		INSERT INTO pgbench_accounts SELECT generate_series(1, 1000), 1, 0`)
	return s
}

func (s shop) pgbench(args ...string) {
	if output, err := exec.Command(s.Program("pgbench"), append(args, s.URL)...).CombinedOutput(); err != nil {
		s.t.Errorf("pgbench: %v\n%s", err, output)
	}
}

// work runs pgbench, and one statement whose plan is logged.
func (s shop) work() {
	s.pgbench("-n", "-c", "2", "-t", "10")
	conn := s.Connect()
	for _, sql := range []string{"SET auto_explain.log_min_duration = 0", `SELECT count(*) AS "<img id=planted src=x>", pg_sleep(0.05) FROM pgbench_accounts JOIN pgbench_tellers USING (bid)`} {
		_, err := conn.Exec(s.t.Context(), sql)
		must(s.t, err)
	}
}

// block has an idle transaction hold up three of pgbench's clients, which queue behind one another, until end is called.
func (s shop) block() (head string, end func()) {
	holder := s.Connect()
	_, err := holder.Exec(s.t.Context(), `BEGIN; UPDATE pgbench_branches AS "<img id=planted src=x>" SET bbalance = 0`)
	must(s.t, err)
	var clients sync.WaitGroup
	clients.Go(func() { s.pgbench("-n", "-c", "3", "-t", "1") })
	end = sync.OnceFunc(func() {
		_ = holder.Close(context.Background()) // that rolls back
		clients.Wait()
	})
	s.t.Cleanup(end)
	s.awaitWaiters(3)
	return fmt.Sprint(holder.PgConn().PID()), end
}

func (s shop) awaitWaiters(n int) {
	hosttest.Eventually(s.t, "sessions to wait", func() bool {
		return s.Rows("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND pg_blocking_pids(pid) <> '{}'")[0] == fmt.Sprint(n)
	})
}

func (s shop) deadlock() {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	one, other := s.Connect(), s.Connect()
	const lock = "BEGIN; UPDATE pgbench_accounts SET abalance = 1 WHERE aid = %d"
	_, err := one.Exec(s.t.Context(), fmt.Sprintf(lock, 1))
	must(s.t, err)
	_, err = other.Exec(s.t.Context(), fmt.Sprintf(lock, 2))
	must(s.t, err)
	// One of them fails, and that frees its locks.
	sessions.Go(func() { _, _ = one.Exec(s.t.Context(), fmt.Sprintf(lock, 2)+"; ROLLBACK") })
	sessions.Go(func() { _, _ = other.Exec(s.t.Context(), fmt.Sprintf(lock, 1)+"; ROLLBACK") })
}

// newLedger is a SQL Server in New York whose statements hold markup.
func newLedger(t *testing.T, now time.Time) *sim.Server {
	server := sim.Start(t)
	server.Update(func(s *sim.State) {
		s.Clear()
		s.Zone, s.Now = newYork, now
		s.Texts[1] = "=cmd|'/c calc'!A1 " + markup
		s.Add(1, now.Add(-minutes(2)))
		s.Write("system_health", sim.Deadlock(now.Add(-time.Minute), 70, "DELETE "+markup))
	})
	return server
}

func ask(t *testing.T, env *hosttest.Env, request questions.Request) questions.Answer {
	t.Helper()
	answer, err := env.Host().Ask(t.Context(), request)
	if err != nil {
		t.Fatalf("%+v: %v", request, err)
	}
	return answer
}

// spell gives some columns of an answer, or all, as "a b; c d". Six digits leave out how each store rounds.
func spell(answer questions.Answer, names ...string) string {
	var lines []string
	for _, row := range answer.Rows {
		var values []string
		for i, value := range row {
			if number, ok := value.(float64); ok {
				value = fmt.Sprintf("%.6g", number)
			}
			if names == nil || slices.Contains(names, answer.Columns[i].Name) {
				values = append(values, fmt.Sprint(value))
			}
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return strings.Join(lines, "; ")
}

func want(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// passAlerts has the alert rules judge what has been collected.
func passAlerts(t *testing.T, env *hosttest.Env) {
	engine, err := env.Host().AlertEngine(t.Context())
	must(t, err)
	must(t, engine.Pass(t.Context()))
}
