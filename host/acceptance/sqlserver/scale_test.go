package sqlserver_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func onEitherStore(b *testing.B, collector string, want int, fill func(*sim.State)) {
	b.Run("duckdb", func(b *testing.B) { measure(b, nil, collector, want, fill) })
	b.Run("postgres", func(b *testing.B) { measure(b, pgtest.New, collector, want, fill) })
}

// measure runs `collect` with the real binary, first into an empty store and then again. The simulation
// stays in this process, so the figures are those of the host and its plugin: CPU time and peak resident memory.
func measure(b *testing.B, newStore func(testing.TB) *pgtest.Database, collector string, want int, fill func(*sim.State)) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("it reads memory from /proc")
	}
	hosttest.Binary(b)
	for b.Loop() {
		var store *pgtest.Database
		if newStore != nil {
			store = newStore(b)
		}
		e, server := hosttest.New(b, store), sim.Start(b)
		e.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]", server.URL(), collector)
		for _, run := range []string{"first", "second"} {
			server.Update(fill)
			command := e.Command("collect")
			if err := command.Start(); err != nil {
				b.Fatal(err)
			}
			var host, plugin, together float64
			for pid := command.Process.Pid; hosttest.Alive(pid); time.Sleep(50 * time.Millisecond) {
				resident := mebibytes(pid, "VmRSS")
				for _, child := range hosttest.Children(pid) {
					plugin, resident = max(plugin, mebibytes(child, "VmHWM")), resident+mebibytes(child, "RssAnon") // the two share the binary's pages
				}
				host, together = max(host, mebibytes(pid, "VmHWM")), max(together, resident)
			}
			if err := command.Wait(); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric((command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), run+"-cpu-s")
			b.ReportMetric(host, run+"-host-MiB")
			b.ReportMetric(plugin, run+"-plugin-MiB")
			b.ReportMetric(together, run+"-together-MiB")
		}
		e.Expect("SELECT CAST(sum(rows_stored) AS bigint) FROM collection_log", fmt.Sprint(2*want))
	}
}

func mebibytes(pid int, field string) float64 {
	kB, _ := strconv.ParseFloat(hosttest.ProcessField(pid, field), 64) // 0 once it has ended
	return kB / 1024
}

func BenchmarkQueryStats(b *testing.B) {
	for _, statements := range []int{12_500, 25_000, 50_000} {
		b.Run(fmt.Sprint(statements), func(b *testing.B) {
			onEitherStore(b, "query_stats", statements, func(s *sim.State) { s.Statements = statements })
		})
	}
}

func BenchmarkQueryStore(b *testing.B) {
	const plans = 250
	for _, databases := range []int{50, 100, 200} {
		b.Run(fmt.Sprint(databases), func(b *testing.B) {
			began, executions := time.Now(), int64(0)
			onEitherStore(b, "query_store", databases*plans, func(s *sim.State) {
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
