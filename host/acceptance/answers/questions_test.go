package answers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/questions"
)

func TestABucketsRateIsOverTheTimeThatItCovers(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	e.Configure(`servers:
  - {name: ledger, url: 'sqlserver://127.0.0.1:1', collectors: [wait_stats, file_io_stats]}
  - {name: shop, url: 'postgres://127.0.0.1:1', collectors: [pg_wait_sampling]}`)
	const runs = "2026-12-01T12:00:00.2Z,60,a,%d\n2026-12-01T12:00:59.9Z,60,%s,%[1]d\n"
	e.Import("ledger", "wait_stats", "collection_time,interval_seconds,wait_type,wait_time_ms_delta\n"+fmt.Sprintf(runs, 360_000, "b"))
	e.Import("ledger", "file_io_stats", "collection_time,interval_seconds,database_name,read_bytes_delta\n"+fmt.Sprintf(runs, 360, "a"))
	e.Import("shop", "pg_wait_sampling", "collection_time,interval_seconds,wait_event_type,wait_ms_delta\n"+strings.ReplaceAll(fmt.Sprintf(runs, 360_000, "a"), "a", "CPU"))
	for asked, want := range map[[2]string]string{{"ledger", "waits"}: "T a 3 T b 3", {"ledger", "io_volume"}: "T 6 <nil>", {"shop", "waits"}: "T CPU 6"} {
		for _, bucket := range []int64{60, 3600} { // the range ends two minutes into the longer
			answer, err := e.Host().Ask(t.Context(), questions.Request{Server: asked[0], Question: asked[1], To: fleetEnd.Add(-48 * time.Minute), Bucket: bucket})
			if got := strings.ReplaceAll(spell(answer), "2026-12-01T12:00:00Z", "T"); err != nil || got != want {
				t.Errorf("%s by %d s: got %q (%v), want %q", asked, bucket, got, err, want)
			}
		}
	}
}

func TestTopQueriesOfQueryStore(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		e.Configure("servers: [{name: ledger, url: 'sqlserver://127.0.0.1:1', collectors: [query_store]}]")
		e.SetClock(fleetEnd)
		e.Import("ledger", "query_store", strings.ReplaceAll(`database_name,query_id,plan_id,runtime_stats_interval_id,execution_type,first_execution_time,last_execution_time,execution_count,avg_duration_us,query_text
a,1,1,1,0,@10:00Z,@10:59Z,100,9000,SELECT 1
a,1,1,2,0,@11:00Z,@11:59Z,10,1000,SELECT 1
a,1,2,3,3,@12:00Z,@12:30Z,5,10000,SELECT 1
b,1,1,3,0,@12:00Z,@12:30Z,1,20000,SELECT 2
`, "@", "2026-12-01T"))
		answer, err := e.Host().Ask(t.Context(), questions.Request{Server: "ledger", Question: "query_store"})
		must(t, err)
		holds(t, "the last hour", spell(answer)+".", "1 SELECT 1 a 60 75 15 4 <nil> <nil> <nil> 5 true <nil> 1 SELECT 2 b 20 25 1 20 <nil> <nil> <nil> 0 false <nil>.")
	})
}
