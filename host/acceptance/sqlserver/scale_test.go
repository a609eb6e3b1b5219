package sqlserver_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
)

// measure runs `collect` with the real binary on DuckDB, first into an empty store and then again. The simulation
// stays in this process, so the figures are those of the host and its plugin: CPU time, and their peaks added up.
func measure(b *testing.B, collector string, want int, fill func(*sim.State)) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("it reads memory from /proc")
	}
	hosttest.Binary(b)
	for b.Loop() {
		e, server := hosttest.New(b, nil), sim.Start(b)
		e.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]", server.URL(), collector)
		for _, run := range []string{"first", "second"} {
			server.Update(fill)
			command, peaks := e.Command("collect"), map[int]float64{}
			if err := command.Start(); err != nil {
				b.Fatal(err)
			}
			for pid := command.Process.Pid; hosttest.Alive(pid); time.Sleep(50 * time.Millisecond) {
				for _, p := range append(hosttest.Children(pid), pid) {
					kB, _ := strconv.ParseFloat(hosttest.ProcessField(p, "VmHWM"), 64) // 0 once it has ended
					peaks[p] = max(peaks[p], kB/1024)
				}
			}
			if err := command.Wait(); err != nil {
				b.Fatal(err)
			}
			var peak float64
			for _, mib := range peaks {
				peak += mib
			}
			b.ReportMetric((command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), run+"-cpu-s")
			b.ReportMetric(peak, run+"-MiB")
		}
		e.Expect("SELECT CAST(sum(rows_stored) AS bigint) FROM collection_log", fmt.Sprint(2*want))
	}
}

func BenchmarkQueryStats(b *testing.B) {
	for _, statements := range []int{12_500, 25_000, 50_000} {
		b.Run(fmt.Sprint(statements), func(b *testing.B) {
			measure(b, "query_stats", statements, func(s *sim.State) { s.Statements = statements })
		})
	}
}

func BenchmarkQueryStore(b *testing.B) {
	const plans = 250
	for _, databases := range []int{50, 100, 200} {
		b.Run(fmt.Sprint(databases), func(b *testing.B) {
			began, executions := time.Now(), int64(0)
			measure(b, "query_store", databases*plans, func(s *sim.State) {
				executions++
				store := &sim.QueryStore{}
				for id := range int64(plans) {
					store.Plans = append(store.Plans, sim.PlanStats{PlanID: id, Executions: executions, LastExecution: began, Text: fmt.Sprint("SELECT total FROM dbo.orders WHERE id = ", id)})
				}
				clear(s.Databases)
				for n := range databases {
					s.Databases[fmt.Sprint("tenant", n)] = store
				}
			})
		})
	}
}
