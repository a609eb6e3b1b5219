package sqlserver_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

func returning(tag string, rows ...sim.Row) func(*sim.State) {
	return func(s *sim.State) { s.Rows[tag] = rows }
}

// reads makes a run at a time, after the changes.
func (w world) reads(now time.Time, changes ...func(*sim.State)) {
	w.Helper()
	w.at(now, changes...)
	w.Collect()
}

// latest selects from the rows that a table's last run stored.
func latest(columns, table string) string {
	return "SELECT " + columns + " FROM " + table + " WHERE collection_time = (SELECT max(collection_time) FROM " + table + ") ORDER BY 1"
}

func TestWaitsCountOnceAcrossAClockChangeAClearARestartAndAFailover(t *testing.T) {
	waits := func(ms map[string]int) func(*sim.State) {
		var rows []sim.Row
		for _, name := range slices.Sorted(maps.Keys(ms)) {
			rows = append(rows, sim.Row{"wait_type": name + " ", "waiting_tasks_count": ms[name] / 10, "wait_time_ms": ms[name], "signal_wait_time_ms": 0})
		}
		return returning("wait_stats", rows...)
	}
	onEachStore(t, "wait_stats", func(w world) {
		w.Configure("servers: [{name: db1, url: %q, collectors: [wait_stats]}]\ncollectors: {wait_stats: {options: {ignore: [cx*], keep: [WAITFOR]}}}", w.server.URL())
		deltas := latest("wait_type, wait_time_ms_delta", "wait_stats")
		at := func(n int) time.Time { return fallBack.Add(minutes(n)) }
		w.reads(at(-1), waits(map[string]int{"WRITELOG": 9_000_000, "LCK_M_X": 50, "SLEEP_TASK": 9000, "CXPACKET": 500, "WAITFOR": 500}))
		w.Expect(deltas, "LCK_M_X|", "WAITFOR|", "WRITELOG|")

		w.reads(at(1), waits(map[string]int{"WRITELOG": 9_000_100, "LCK_M_X": 50, "SLEEP_TASK": 9900, "CXPACKET": 600, "WAITFOR": 500, "THREADPOOL": 700}))
		w.Expect(deltas, "THREADPOOL|700", "WRITELOG|100")
		w.Restart()
		w.reads(at(2), waits(map[string]int{"WRITELOG": 20, "LCK_M_X": 50, "SLEEP_TASK": 9900, "CXPACKET": 600, "WAITFOR": 500, "THREADPOOL": 730}))
		w.Expect(deltas, "THREADPOOL|30", "WRITELOG|") // one type that falls is no clear

		w.reads(at(3), waits(map[string]int{"WRITELOG": 10, "LCK_M_X": 80, "SLEEP_TASK": 100}))
		w.Expect(deltas, "LCK_M_X|80", "WRITELOG|10") // cleared, though one is higher than before

		w.Expect("SELECT rank, wait_type, wait_ms, waits, mean_ms, round(percent) FROM sqlserver_top_waits WHERE server = 'db1' ORDER BY 1",
			"1|THREADPOOL|730|73|10|79", "2|WRITELOG|110|11|10|12", "3|LCK_M_X|80|8|10|9")

		w.reads(at(70), waits(map[string]int{"LCK_M_X": 200}), func(s *sim.State) { s.Started = at(69) })
		w.Expect(deltas, "LCK_M_X|200")
		w.reads(at(71), waits(map[string]int{"LCK_M_X": 5000, "WRITELOG": 5000}), func(s *sim.State) { s.Started = noon })
		w.Expect(deltas, "LCK_M_X|", "WRITELOG|") // another node's totals
	})
}

func TestPerfmonSubtractsOnlyRunningTotals(t *testing.T) {
	const prefix = "MSSQL$SALES:"
	counters := func(n int64) func(*sim.State) {
		return returning("perfmon_stats",
			sim.PerfCounter(prefix+"SQL Statistics", "Batch Requests/sec", "", 600*n, 272696576),
			sim.PerfCounter(prefix+"Buffer Manager", "Page life expectancy", "", 300, 65792),
			sim.PerfCounter(prefix+"Buffer Manager", "Buffer cache hit ratio", "", 99, 537003264),
			sim.PerfCounter(prefix+"Buffer Manager", "Buffer cache hit ratio base", "", 100*n, 1073939712),
			sim.PerfCounter(prefix+"Plan Cache", "Cache Hit Ratio", "_Total", 0, 537003264),
			sim.PerfCounter(prefix+"Plan Cache", "Cache Hit Ratio Base", "_Total", 0, 1073939712),
			sim.PerfCounter(prefix+"Locks", "Average Wait Time (ms)", "_Total", 50*n, 1073874176),
			sim.PerfCounter(prefix+"Locks", "Average Wait Time Base", "_Total", 5*n, 1073939712))
	}
	onEachStore(t, "perfmon_stats", func(w world) {
		w.reads(afterNoon(0), counters(1))
		w.reads(afterNoon(1), counters(2))
		w.Expect(latest("lower(counter_name), object_name, counter_type, value, total_delta, base_delta", "perfmon_stats"),
			"average wait time (ms)|Locks|average||50|5", "batch requests/sec|SQL Statistics|rate||600|", "buffer cache hit ratio|Buffer Manager|ratio|49.5||",
			"cache hit ratio|Plan Cache|ratio|||", "page life expectancy|Buffer Manager|level|300||")
	})
}

// statement is the nth in the cache, with 1 ms of CPU and 10 reads for each execution. It has just finished one that took a while.
func statement(n, executions int, compiled, now time.Time, took time.Duration) sim.Row {
	return sim.Row{
		"database_name": "app", "sql_handle": sim.Handle(n), "plan_handle": sim.Handle(n), "statement_start_offset": 0, "statement_end_offset": -1,
		"raw_query_hash": sim.Handle(n)[:8], "raw_plan_hash": sim.Handle(n)[:8], "execution_count": executions, "cpu_time_us": 1000 * executions,
		"duration_us": took.Microseconds() * int64(executions), "logical_reads": 10 * executions * (n + 1), "last_duration_us": took.Microseconds(),
		"counted_since": rows.WallClock(compiled.In(newYork)), "last_execution_time": rows.WallClock(now.Add(-took).In(newYork)),
	}
}

func TestQueryStatsCreditYoungAndLatePlansAndFetchEachTextOnce(t *testing.T) {
	onEachStore(t, "query_stats", func(w world) {
		const old, young, late, own, secret = 0, 1, 2, 3, 4
		yesterday, ms := noon.AddDate(0, 0, -1), time.Millisecond
		deltas := latest("right(query_hash, 1), execution_count_delta", "query_stats")
		w.reads(afterNoon(0), returning("query_stats", statement(old, 1000, yesterday, afterNoon(0), ms), statement(own, 5, yesterday, afterNoon(0), ms)), func(s *sim.State) {
			s.Texts = map[int]string{old: "old", young: "young", late: "late", own: "SELECT /* tidemark:clock */ 1", secret: "ALTER LOGIN a WITH PASSWORD = 'hunter2'"}
		})
		w.Expect(deltas, "0|")

		second := func(now time.Time, executions int) func(*sim.State) {
			return returning("query_stats", statement(old, 1000+5*executions, yesterday, now, ms), statement(own, 9, yesterday, now, ms),
				statement(young, 4*executions, afterNoon(3), now, ms), statement(late, executions, afterNoon(-30), now, minutes(34)),
				statement(secret, 7, yesterday, afterNoon(5), ms))
		}
		w.reads(afterNoon(5), second(afterNoon(5), 1))
		w.Expect(deltas, "0|5", "1|4", "2|1", "4|")
		w.Restart()
		w.reads(afterNoon(40), second(afterNoon(40), 2))
		w.Expect(deltas, "0|5", "1|4", "2|1")
		if fetches := len(w.server.Requests("texts")); fetches != 2 {
			w.Errorf("texts were fetched %d times, want 2", fetches)
		}
		w.Expect("SELECT query_text, executions, cpu_ms, cpu_rank, reads_rank, duration_rank FROM sqlserver_top_queries ORDER BY 4",
			"old|10|10|1|2|2", "young|8|8|2|1|3", "late|2|2|3|3|1")
		w.Expect("SELECT count(*), count(*) FILTER (WHERE body LIKE '%hunter2%') FROM tidemark_texts", "8|0")
	})
}

func TestPlansAreCappedAndALockedTextCostsNoRow(t *testing.T) {
	onEachStore(t, "query_stats", func(w world) {
		const plans = "SELECT count(*) FROM tidemark_texts WHERE column_name = 'query_plan'"
		w.reads(afterNoon(0), func(s *sim.State) {
			s.Statements, s.Fail["texts"] = 110, &tdstest.Error{Number: 1222, Message: "Lock request time out period exceeded."}
			for n := range 25 { // the 50 or so costliest, whose plans the server will never give
				s.Texts[n], s.Texts[50+n] = "", ""
			}
		})
		w.Expect("SELECT count(*) FROM query_stats", "110")
		w.Expect(plans, "0")
		w.reads(afterNoon(1), func(s *sim.State) { delete(s.Fail, "texts") })
		w.Expect("SELECT count(*) < 20 FROM tidemark_texts WHERE column_name = 'query_plan'", "true")
		w.reads(afterNoon(2))
		w.reads(afterNoon(3))
		w.Expect(plans, "60")
	})
}
