package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/service"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// sample has each engine's servers, with something for every question to find, collected into each of the stores.
type sample struct {
	from, to time.Time
	head     string
}

func collectSample(t *testing.T, envs ...*hosttest.Env) sample {
	start := time.Now().Truncate(time.Second)
	s, ledger, collectors := newShop(t), newLedger(t, start), asked(t)
	standby := s.Standby(t).Database(t, s.Name)
	s.Exec("SELECT pg_create_physical_replication_slot('kept', true)")
	collect := func(now time.Time) {
		ledger.Update(func(s *sim.State) { s.Now = now })
		for _, env := range envs {
			env.SetClock(now)
			env.Collect()
			passAlerts(t, env)
		}
	}
	for _, env := range envs {
		env.Configure(`
defaults: {collectors: %s}
servers:
  - {name: shop, url: %q}
  - {name: standby, url: %q, collectors: [pg_recovery_stats]}
  - {name: ledger, url: %q}
  - {name: machine, url: "local://"}`, collectors, s.URL, standby.URL, ledger.URL())
		env.Import("shop", "pg_cpu_utilization", "sample_time,cpu_percent\n"+start.UTC().Format(time.RFC3339)+",12\n")
	}
	collect(start)
	s.work()
	s.deadlock()
	s.Exec("ALTER SYSTEM SET work_mem = '5MB'")
	s.Exec("SELECT pg_reload_conf()")
	ledger.Update(func(s *sim.State) { s.Rows["server_config"] = []sim.Row{sim.Option("max degree of parallelism", 3)} })
	head, end := s.block()
	defer end()
	collect(start.Add(time.Minute))
	for _, env := range envs {
		_, err := env.Host().Mute(t.Context(), service.MuteRequest{Server: "machine", For: time.Hour})
		must(t, err)
	}
	return sample{from: start.Add(-minutes(5)), to: start.Add(minutes(10)), head: head}
}

// answer asks about the server, and the query or deadlock, for which a question should have rows.
func (s sample) answer(t *testing.T, env *hosttest.Env, q questions.Question, from time.Time) questions.Answer {
	server := map[string]string{"postgresql": "shop", "sqlserver": "ledger", "local": "machine", questions.AnyEngine: "ledger"}[q.Engine]
	request := questions.Request{Question: q.Name, Server: server, From: from, To: s.to}
	planted := func(question string) string {
		listed := ask(t, env, questions.Request{Question: question, Server: server, From: from, To: s.to})
		i := slices.IndexFunc(listed.Rows, func(row []any) bool { return strings.Contains(fmt.Sprint(row...), "planted") })
		return listed.Records()[max(i, 0)]["id"].(string)
	}
	switch {
	case q.Name == "standby":
		request.Server = "standby"
	case q.Name == "runs":
		request.Name = "wait_stats"
	case q.Name == "gaps":
		request.Name, request.ID = "wait_stats", "90"
	case q.Name == "deadlock":
		request.ID = planted("deadlocks")
		request.Name = request.ID
	case strings.HasPrefix(q.Name, "query_"):
		request.ID = planted("top_queries")
	}
	return ask(t, env, request)
}

func TestEveryQuestionFindsItsRowsInBothStores(t *testing.T) {
	t.Parallel()
	duck, postgres := hosttest.New(t, nil), hosttest.New(t, pgtest.New(t))
	s := collectSample(t, duck, postgres)
	for _, q := range questions.All() {
		t.Run(q.Engine+"/"+q.Name, func(t *testing.T) {
			starts := []time.Time{s.from}
			if q.Hourly {
				starts = append(starts, s.from.AddDate(0, 0, -20))
			}
			for _, from := range starts {
				one, other := s.answer(t, duck, q, from), s.answer(t, postgres, q, from)
				if len(one.Rows) == 0 || len(other.Rows) == 0 {
					t.Errorf("from %s, DuckDB gives %+v\nand PostgreSQL %+v", from, one, other)
				}
				want(t, "PostgreSQL's columns", other.Columns, one.Columns)
				if q.Engine == "sqlserver" { // the others' servers move on between one store's run and the other's
					want(t, "PostgreSQL's rows", spell(other), spell(one))
				}
			}
		})
	}
	for _, env := range []*hosttest.Env{duck, postgres} {
		heads := func(server string) string {
			return spell(ask(t, env, questions.Request{Question: "head_blockers", Server: server, From: s.from, To: s.to}), "session", "blocked_sessions", "state")
		}
		want(t, "the head of PostgreSQL's chain", heads("shop"), s.head+" 3 idle in transaction")
		want(t, "the head of SQL Server's chain", heads("ledger"), "55 2 sleeping")
		changes := ask(t, env, questions.Request{Question: "config_changes", Server: "shop", From: s.to.Add(-minutes(9)), To: s.to})
		want(t, "a change since before the range", spell(changes, "name", "old_value", "new_value"), "work_mem 4096 5120")
	}
	t.Run("pages", func(t *testing.T) { checkEveryPage(t, duck, s) })
}

func TestLongRangesReadTheRollupAndTheRowsAroundIt(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		start := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
		env.Configure("servers: [{name: a, url: 'sqlserver://127.0.0.1', collectors: [wait_stats]}, {name: b, url: 'sqlserver://127.0.0.1', collectors: [wait_stats]}]")
		// Two tasks wait throughout, for 72 hours and a half.
		rows := "collection_time,wait_type,wait_time_ms_delta,interval_seconds\n"
		for i := range 72*6 + 3 {
			rows += start.Add(minutes(10*i)).Format(time.RFC3339) + ",LCK_M_X,1200000,600\n"
		}
		end := start.Add(72*time.Hour + minutes(30))
		env.SetClock(end)
		env.Import("a", "wait_stats", rows)
		env.Import("b", "wait_stats", rows)
		purge := func(request service.PurgeRequest) {
			_, err := env.Host().Purge(t.Context(), request)
			must(t, err)
		}
		total := func(from, to time.Time) string {
			return spell(ask(t, env, questions.Request{Question: "top_waits", Server: "a", From: from, To: to}), "wait_time_ms")
		}
		readings := func(n int) string { return fmt.Sprintf("%.6g", float64(n)*1200000) }
		want(t, "before any rollup", total(start.Add(minutes(20)), end), readings(72*6+1))
		purge(service.PurgeRequest{})
		want(t, "with part of an hour at each end", total(start.Add(minutes(20)), end), readings(72*6+1))
		want(t, "ending inside an hour that is rolled up", total(start, start.Add(60*time.Hour+minutes(20))), readings(60*6+2))

		purge(service.PurgeRequest{OlderThan: new(90 * time.Minute)})
		want(t, "once the rows have gone", total(start, end), readings(72*6+3))
		series := ask(t, env, questions.Request{Question: "waits", Server: "a", From: start, To: start.Add(2 * time.Hour), Bucket: 60})
		want(t, "a short range whose rows have gone", fmt.Sprint(series.Bucket, " ", spell(series)), "3600 2026-06-01T00:00:00Z LCK_M_X 2; 2026-06-01T01:00:00Z LCK_M_X 2")
	})
}

const queuesFile = `{name: queues, engine: postgresql, kind: snapshot, key: [select], query: SELECT 1,
columns: [{name: select, type: text}, {name: job_id, type: int64}, {name: depth, type: float64}, {name: cost, type: "decimal(9,2)"}]}`

const queuesRows = `collection_time,select,job_id,depth,cost
2026-06-01T00:00:10Z,mail,9007199254740993,4,1.50
2026-06-01T00:00:20Z,mail,7,NaN,
2026-06-01T00:01:10Z,mail,,,
2026-06-01T00:03:10Z,mail,,0,
2026-06-01T00:03:10Z,=1+1,,-Infinity,
`

func TestADeclarationAloneGivesRowsAndSeries(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		env.Write("collectors/queues.yaml", queuesFile)
		env.Configure("servers: [{name: a, url: 'postgres://127.0.0.1', collectors: [queues]}]")
		env.Import("a", "queues", queuesRows)
		from := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
		request := questions.Request{Question: "rows", Server: "a", Collector: "queues", From: from, To: from.Add(time.Minute)}
		want(t, "rows", spell(ask(t, env, request)), "2026-06-01T00:00:20Z mail 7 NaN <nil>; 2026-06-01T00:00:10Z mail 9007199254740993 4 1.50")
		request.Limit = 1
		want(t, "a cut result says so", ask(t, env, request).Truncated, true)
		request.Limit = 2
		want(t, "a whole one does not", ask(t, env, request).Truncated, false)

		request.Question, request.Name, request.To, request.Limit = "series", "depth", from.Add(time.Hour), 0
		series := strings.Split(strings.ReplaceAll(spell(ask(t, env, request)), "2026-06-01T00:", ""), "; ")
		slices.Sort(series)
		want(t, "unknown, a gap and zero", series, []string{"00:00Z depth mail 4", "01:00Z depth mail <nil>", "03:00Z depth =1+1 -Infinity", "03:00Z depth mail 0"})
		request.Name, request.To = "depth,cost,", from.Add(time.Minute)
		want(t, "several measures and the count", strings.ReplaceAll(spell(ask(t, env, request)), "2026-06-01T00:", ""), "00:00Z  mail 2; 00:00Z cost mail 1.5; 00:00Z depth mail 4")

		absent := ask(t, env, questions.Request{Question: "top_waits", Server: "a"})
		want(t, "a table that nothing collects", fmt.Sprint(absent.Missing, absent.Rows), "[pg_wait_sampling] []")
		for says, bad := range map[string]questions.Request{
			`did you mean "top_waits"`:  {Question: "top_wait", Server: "a"},
			`"nobody"`:                  {Question: "top_waits", Server: "nobody"},
			"needs a server":            {Question: "top_waits", Engine: "postgresql"},
			"64-bit integer":            {Question: "query_text", Server: "a", ID: "1 OR true"},
			"ends before it starts":     {Question: "waits", Server: "a", From: from, To: from},
			"at most 2000 points":       {Question: "waits", Server: "a", From: from.AddDate(-1, 0, 0), To: from, Bucket: 1},
			"the limit must be":         {Question: "waits", Server: "a", Limit: -1},
			`no number "job_id"`:        {Question: "series", Server: "a", Collector: "queues", Name: "job_id"},
			`no number "depth) FROM x"`: {Question: "series", Server: "a", Collector: "queues", Name: "depth) FROM x"},
		} {
			if _, err := env.Host().Ask(t.Context(), bad); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%+v: %v, want an error with %q", bad, err, says)
			}
		}
	})
}

func TestEachMeasureHasItsOwnLargestKeys(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		env.Write("collectors/queues.yaml", queuesFile)
		env.Configure("servers: [{name: a, url: 'postgres://127.0.0.1', collectors: [queues]}]")
		file := "collection_time,select,depth,cost\n"
		for key := range 10 {
			file += fmt.Sprintf("2026-06-01T00:00:10Z,%d,%[1]d,%d\n", key, 10-key)
		}
		env.Import("a", "queues", file)
		from, keys := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC), map[any]string{}
		for _, row := range ask(t, env, questions.Request{Question: "series", Server: "a", Collector: "queues", Name: "cost,depth", From: from, To: from.Add(time.Hour)}).Rows {
			keys[row[1]] += fmt.Sprint(row[2])
		}
		want(t, "the eight largest of each", keys, "map[cost:01234567 depth:23456789]")
	})
}

func TestTheFleetIsWorstFirst(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		now := time.Now()
		calm, blocked, down := newLedger(t, now), newLedger(t, now), newLedger(t, now)
		calm.Update(func(s *sim.State) { s.Calm = true })
		down.Update(func(s *sim.State) { s.Password = "another" })
		env.Configure(`
defaults: {collectors: [dmv_blocking_snapshot]}
servers: [{name: a-calm, url: %q}, {name: b-blocked, url: %q}, {name: c-down, url: %q}]`, calm.URL(), blocked.URL(), down.URL())
		health := func() (lines []string) {
			fleet, err := env.Host().Fleet(t.Context(), struct{}{})
			must(t, err)
			want(t, "problems", fleet.Problems, "[]")
			for _, s := range fleet.Servers {
				lines = append(lines, fmt.Sprint(s.Server, " ", s.Health, " ", s.Vitals["blocked"]))
			}
			return lines
		}
		env.SetClock(now)
		env.TryCollect()
		want(t, "before the alerts", health(), "[c-down critical <nil> a-calm ok 0 b-blocked ok 2]")
		passAlerts(t, env)
		want(t, "with an alert", health(), "[c-down critical <nil> b-blocked warning 2 a-calm ok 0]")
		env.SetClock(now.Add(time.Hour))
		want(t, "an hour without a run", health(), "[c-down critical <nil> b-blocked warning <nil> a-calm unknown <nil>]")
	})
}
