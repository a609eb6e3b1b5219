package benchmarks

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: madeUpRows})
}

// site is a config and its store, beside the PostgreSQL server that holds that store and every source.
type site struct {
	*testing.B
	*hosttest.Env
	server *pgtest.Server
}

func onEachStore(b *testing.B, name string, run func(site)) {
	for _, store := range []string{"duckdb", "postgres"} {
		b.Run(name+"/"+store, func(b *testing.B) {
			s := site{B: b, server: pgtest.Private(b, "max_connections=1200", "shared_buffers=512MB", "max_wal_size=8GB", "autovacuum=on")}
			var database *pgtest.Database
			if store == "postgres" {
				database = s.server.NewDatabase(b)
			}
			s.Env = hosttest.New(b, database)
			hosttest.Binary(b)
			run(s)
		})
	}
}

// atTwoSizes runs at a usual size and at ten times that.
func atTwoSizes(b *testing.B, name string, usual int, run func(s site, size int)) {
	for _, size := range []int{usual, 10 * usual} {
		onEachStore(b, fmt.Sprintf("%s/%d", name, size), func(s site) { run(s, size) })
	}
}

// memoryOf is the summed PSS of a process and its descendants.
func memoryOf(pid int) (kB int) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, after, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(after, &kB)
	for _, child := range hosttest.Children(pid) {
		kB += memoryOf(child)
	}
	return kB
}

func (s site) postgresCPU() time.Duration {
	var pid int
	content, _ := os.ReadFile(s.server.Dir + "/postmaster.pid")
	_, _ = fmt.Sscan(string(content), &pid)
	return hosttest.CPUOf(pid)
}

// watchMemory samples a process tree's summed PSS until peak is called, which gives the most in MiB.
func watchMemory(pid int) (peak func() float64) {
	stop, result := make(chan struct{}), make(chan float64)
	go func() {
		for most, ticker := 0, time.Tick(100*time.Millisecond); ; {
			most = max(most, memoryOf(pid))
			select {
			case <-ticker:
			case <-stop:
				result <- float64(most) / 1024
				return
			}
		}
	}()
	return func() float64 { close(stop); return <-result }
}

// time runs a command once, and reports its wall time, and for each row the CPU of Tidemark and of PostgreSQL.
func (s site) time(rows int, args ...string) {
	var log strings.Builder
	command, postgres, began := s.Command(args...), s.postgresCPU(), time.Now()
	command.Stderr = &log
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	peak := watchMemory(command.Process.Pid)
	if err := command.Wait(); err != nil {
		s.Fatalf("%v\n%s", err, &log)
	}
	s.ReportMetric(float64(time.Since(began)), "ns/op")
	s.report(rows, "row", command.ProcessState.UserTime()+command.ProcessState.SystemTime(), s.postgresCPU()-postgres, peak())
}

func (s site) report(units int, unit string, own, postgres time.Duration, peak float64) {
	s.ReportMetric(float64(own.Microseconds())/float64(units), "cpu-µs/"+unit)
	s.ReportMetric(float64(postgres.Microseconds())/float64(units), "pg-µs/"+unit)
	s.ReportMetric(peak, "MiB")
}

// steady runs the host for 5 s or a tick to warm up, and then for some more, and reports the cost of each of a tick's runs.
// It counts those that failed or missed their tick, from the first on.
func (s site) steady(runs int, interval time.Duration, ticks int) {
	warmUp, began := max(5*time.Second, interval), time.Now()
	host := s.Start()
	peak := watchMemory(host.Pid)
	time.Sleep(warmUp - interval/10)
	from, own, postgres := time.Now(), hosttest.CPUOf(host.Pid), s.postgresCPU()
	time.Sleep(time.Until(from.Add(time.Duration(ticks) * interval)))
	own, postgres = hosttest.CPUOf(host.Pid)-own, s.postgresCPU()-postgres
	s.report(runs*ticks, "run", own, postgres, peak())
	s.ReportMetric(100*own.Seconds()/time.Since(from).Seconds(), "%core")
	s.ReportMetric(0, "ns/op")
	host.End(syscall.SIGTERM)
	due := int(warmUp/interval) + ticks
	made := s.Number(fmt.Sprintf(`SELECT CAST(sum(least(n, %d)) AS bigint) FROM (SELECT count(*) AS n FROM collection_log
		WHERE status = 'ok' AND collection_time >= '%s' GROUP BY server_id, collector, database_name) AS streams`, due, began.Format(time.RFC3339Nano)))
	s.ReportMetric(float64(int64(runs*due)-made), "missed")
}

func (s site) expectRows(table string, want int) {
	s.Expect("SELECT count(*) FROM "+table, strconv.Itoa(want))
}
