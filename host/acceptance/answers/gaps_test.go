package answers_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// line is a run of a collector whose interval is ten minutes.
type line struct {
	collector string
	storage.Run
}

const longestPause = 902 * time.Second

// troubledLog has runs that are late, missed and failed, singly and for hours.
func troubledLog(random *rand.Rand, from, to time.Time) (log []line) {
	for _, collector := range []string{"wait_stats", "query_stats", "file_io_stats"} {
		trouble, status := 0, schemas.OK
		for at := from; at.Before(to); at = at.Add(10 * time.Minute) {
			if trouble--; trouble < 0 && random.IntN(12) == 0 {
				trouble, status = []int{1, 1, 2, 15}[random.IntN(4)], []schemas.Class{"", schemas.Timeout}[random.IntN(2)]
			}
			run := storage.Run{At: at.Add(time.Duration(random.IntN(4)) * 101 * time.Second), Status: schemas.OK}
			if trouble > 0 {
				run.Status, run.Message = status, fmt.Sprint("error ", random.IntN(100))
			}
			if run.Status != "" {
				log = append(log, line{collector, run})
			}
			if random.IntN(9) == 0 { // of another database
				log = append(log, line{collector, storage.Run{At: run.At.Add(time.Second), Status: schemas.Permission, Message: "denied"}})
			}
		}
	}
	return log
}

func gapsIn(log []line, from, to time.Time, collectors ...string) (gaps []string) {
	log = slices.SortedFunc(slices.Values(log), func(a, b line) int { return a.At.Compare(b.At) })
	for _, collector := range collectors {
		began, failed, cause := from.Add(-longestPause), 0, ""
		end := func(at time.Time) {
			if start := slices.MaxFunc([]time.Time{began, from}, time.Time.Compare); at.Sub(began) > longestPause && at.After(from) {
				if failed == 0 {
					cause = "no run was recorded"
				}
				gaps = append(gaps, fmt.Sprint([]any{start.Format(time.RFC3339), at.Format(time.RFC3339), at.Sub(start).Seconds(), collector, failed, cause}))
			}
			began, failed, cause = at, 0, ""
		}
		for _, l := range log {
			switch {
			case l.collector != collector || l.At.Before(began) || !l.At.Before(to):
			case l.Status == schemas.OK:
				end(l.At)
			default:
				failed, cause = failed+1, max(cause, l.Message)
			}
		}
		end(to)
	}
	return slices.Sorted(slices.Values(gaps))
}

func TestGapsAreFoundOverAnyRange(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		e.Configure(`collectors: {wait_stats: {interval: 10m}, query_stats: {interval: 10m}}
servers: [{name: s, url: 'sqlserver://127.0.0.1:1', collectors: [wait_stats, query_stats]}]`)
		random, start := rand.New(rand.NewPCG(1, 2)), fleetEnd.Add(-3*day)
		var stored []line
		save := func(log []line) {
			tx, _, err := storeOf(t, e).Begin(t.Context(), nil)
			must(t, err)
			defer tx.Close()
			records := make([]storage.Record, len(log))
			for i := range log { // a stream has one record in a commit
				records[i] = storage.Record{Stream: storage.Stream{Server: 1, Collector: log[i].collector, Database: fmt.Sprint(i)}, Run: &log[i].Run}
			}
			must(t, tx.Save(t.Context(), records))
			must(t, tx.Commit(t.Context()))
			stored = append(stored, log...)
		}
		check := func(when string, from time.Time) {
			t.Helper()
			for to := fleetEnd.Add(time.Hour); from.Before(to); from, to = from.Add(time.Duration(random.IntN(900))*time.Minute), to.Add(-time.Duration(random.IntN(900))*time.Minute) {
				answer, err := e.Host().Ask(t.Context(), questions.Request{Question: "gaps", Server: "s", Name: "wait_stats,query_stats", ID: "902", From: from, To: to})
				must(t, err)
				var got []string
				for _, row := range answer.Rows {
					got = append(got, fmt.Sprint(row))
				}
				if slices.Sort(got); !slices.Equal(got, gapsIn(stored, from, to, "wait_stats", "query_stats")) {
					t.Fatalf("%s, from %s to %s:\n%s\nwant\n%s", when, from, to, strings.Join(got, "\n"), strings.Join(gapsIn(stored, from, to, "wait_stats", "query_stats"), "\n"))
				}
			}
		}
		e.SetClock(fleetEnd)
		save(slices.Concat(troubledLog(random, start, start.Add(day)), troubledLog(random, start.Add(30*time.Hour), fleetEnd)))
		check("before the log is rolled up", start.Add(-day))
		purge(t, e, nil)
		check("once it is", start.Add(-day))
		save(troubledLog(random, start.Add(day), start.Add(30*time.Hour)))
		check("with runs that had waited for the store", start)
		purge(t, e, nil)
		check("once those are rolled up", start)
		e.Expect("SELECT table_name, rolled_until FROM tidemark_rollups WHERE server_id = 1 AND table_name LIKE 'collection_log%' AND rolled_until <= '2026-12-01T11:00:00Z'")

		purge(t, e, new(2*day))
		e.Expect("SELECT date_trunc('hour', min(collection_time)) FROM tidemark_log_hourly", "2026-11-29T12:00:00Z")
		e.Restart()
		found := connect(t, e).call("get_waits", args{"server": "s", "from": start.Format(time.RFC3339), "to": fleetEnd.Format(time.RFC3339)})
		holds(t, "the gaps that a tool finds", found.column("gaps", "from"), "["+start.Format(time.RFC3339))
	})
}
