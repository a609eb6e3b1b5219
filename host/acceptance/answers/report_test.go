package answers_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// lastNight has a real PostgreSQL in Kolkata blocked at 02:09 and 02:10 yesterday, and not collected from then until 02:20.
func lastNight(t *testing.T, envs map[string]*hosttest.Env) (date string, head uint32) {
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	must(t, err)
	shop := pgtest.Private(t, "shared_preload_libraries=pg_stat_statements", "timezone=Asia/Kolkata", "log_timezone=Asia/Kolkata").NewDatabase(t)
	shop.Exec("CREATE EXTENSION pg_stat_statements; CREATE TABLE stock AS SELECT 1 AS n")
	date = time.Now().In(kolkata).AddDate(0, 0, -1).Format(time.DateOnly)
	collect := func(clock string) {
		now, err := time.ParseInLocation("2006-01-02 15:04", date+" "+clock, kolkata)
		must(t, err)
		for _, e := range envs {
			e.SetClock(now)
			e.Collect()
			passAlerts(t, e)
		}
	}
	for _, e := range envs {
		e.Configure("servers: [{name: shop, url: %q, collectors: [pg_wait_sampling, pg_statement_stats, pg_blocking, pg_server_config]}]", shop.URL)
		defer e.Restart()
	}
	holder, waiter, waited := shop.Connect(), shop.Connect(), make(chan error)
	const update = "UPDATE stock SET n = n + 1"
	_, err = waiter.Exec(t.Context(), update)
	must(t, err)
	_, err = holder.Exec(t.Context(), "SET application_name = '=cmd()'; BEGIN; UPDATE stock AS \"\x1b[2J\" SET n = 0")
	must(t, err)
	go func() { _, err := waiter.Exec(t.Context(), update); waited <- err }()
	hosttest.Eventually(t, "the update to wait", func() bool { return shop.Rows("SELECT count(*) FROM pg_locks WHERE NOT granted")[0] == "1" })
	collect("02:09")
	collect("02:10")
	_, err = holder.Exec(t.Context(), "ROLLBACK")
	must(t, err)
	must(t, <-waited)
	collect("02:20")
	return date, holder.PgConn().PID()
}

func TestExplainLastNight(t *testing.T) {
	t.Parallel()
	envs := map[string]*hosttest.Env{"duckdb": hosttest.New(t, nil), "postgres": hosttest.New(t, pgtest.NewStore(t))}
	date, head := lastNight(t, envs)
	for store, e := range envs {
		e.Start()
		report := func(more ...string) string {
			return e.MustRun(append([]string{"report", "shop", "--at", date + " 02:10", "--zone", "server"}, more...)...)
		}
		shown := report()
		t.Log(shown)
		for _, line := range []string{
			`shop \(postgresql\) from \S+ 01:55:00\+05:30 to \S+ 02:25:00\+05:30, in the server's zone, Asia/Kolkata`,
			`01:55:00 +02:09:00 +14.0 min +pg_blocking +no run was recorded`,
			`02:10:00 +02:20:00 +10.0 min +pg_wait_sampling +no run was recorded`,
			`02:09:00 .*warning +pg_blocking`,
			`TOP WAITS\n.*\n.*\nLock:transactionid `,
			`TOP QUERIES\n.*\n.*\n.*UPDATE stock SET n = n \+ \$1`,
			fmt.Sprintf(`HEAD BLOCKERS\n.*\n.*\n02:10:00 +%d +1 .*idle in transaction .*UPDATE stock AS "\\x1b\[2J"`, head),
			`DEADLOCKS\nNot collected: no collector fills pg_deadlocks`,
		} {
			if !regexp.MustCompile(`(?m)^` + line).MatchString(shown) {
				t.Errorf("%s: the report lacks %s", store, line)
			}
		}
		if strings.Contains(shown, "\x1b") || strings.Count(shown, "no run was recorded") != 9 {
			t.Errorf("%s: the report holds an escape, or not three gaps for each of three collectors", store)
		}

		exported := report("--format", "csv", "--section", "blockers")
		records, err := csv.NewReader(strings.NewReader(exported)).ReadAll()
		must(t, err)
		holds(t, store+"'s CSV", records, fmt.Sprintf("[%sT02:10:00+05:30 %d 1 ", date, head), " '=cmd() ")
		report("--out", "night")
		saved, err := os.ReadFile(filepath.Join(e.Dir, "night", "blockers.csv"))
		must(t, err)
		holds(t, store+"'s file", string(saved), exported)

		var document struct {
			Sections map[string]struct{ Rows []map[string]any }
		}
		must(t, json.Unmarshal([]byte(report("--format", "json")), &document))
		holds(t, store+"'s JSON", document.Sections["blockers"], fmt.Sprintf("session:%d", head), "application:=cmd()")
	}
}

func TestTheRepeatedHourOfASQLServerIsNotGuessed(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	e.Configure("servers: [{name: ledger, url: 'sqlserver://127.0.0.1:1', collectors: [cpu_utilization]}]")
	e.Import("ledger", "cpu_utilization", "sample_time,sample_time_utc\n2025-11-02 01:59,2025-11-02T05:59:00Z\n2025-11-02 01:00,2025-11-02T06:00:00Z\n")
	e.Restart()
	for at, want := range map[string]string{
		"2025-11-02 01:10":       "write 2025-11-02T01:10:00-04:00 for the first, or 2025-11-02T01:10:00-05:00 for the second",
		"2025-11-02T01:10-05:00": "from 2025-11-02 01:55:00-04:00 to 2025-11-02 01:25:00-05:00",
		"2025-06-01 01:10":       "was not collected around that time; give it by name",
	} {
		stdout, stderr, _ := e.Run("report", "ledger", "--zone", "server", "--at", at)
		holds(t, at, stdout+stderr, want)
	}
}
