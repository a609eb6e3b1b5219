package benchmarks

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// BenchmarkFiles is `query` of every row to a file, and `import` of that file for another server.
func BenchmarkFiles(b *testing.B) {
	for _, format := range []string{"csv", "parquet"} {
		export := []string{"query", "--format", format, "SELECT * FROM t"}
		fill := func(s site, rows int) {
			s.install(shape{Kind: sdk.Events, Rows: rows, Numbers: 6, Text: 60})
			s.MustRun("collect")
		}
		atTwoSizes(b, "query/"+format, 100_000, func(s site, rows int) {
			fill(s, rows)
			s.time(rows, export...)
		})
		atTwoSizes(b, "import/"+format, 100_000, func(s site, rows int) {
			fill(s, rows)
			file := s.Write("t."+format, s.MustRun(export...))
			s.Configure("servers: [{name: other, url: 'local://', collectors: [t]}]")
			s.time(rows, "import", "--server", "other", "--collector", "t", file)
			s.expectRows("t", 2*rows)
		})
	}
}

// BenchmarkCommands is the wall time of the commands that should feel instant, with no host running.
func BenchmarkCommands(b *testing.B) {
	for _, command := range []string{"census", "status"} {
		onEachStore(b, command, func(s site) {
			s.MustRun("collect")
			for s.Loop() {
				s.MustRun(command)
			}
		})
	}
	// The time until `run` is collecting.
	atTwoSizes(b, "start", 100, func(s site, servers int) {
		s.fleet(servers, time.Minute)
		began := time.Now()
		s.Start()
		s.ReportMetric(float64(time.Since(began)), "ns/op")
	})
}

// BenchmarkColdMarkRead counts the blocks that PostgreSQL reads for rule 1, among 43 servers' 250,000 job_history rows each.
func BenchmarkColdMarkRead(b *testing.B) {
	onEachStore(b, "job_history", func(s site) {
		if s.Postgres == nil {
			s.Skip("DuckDB has no count of blocks")
		}
		s.Configure("servers: [{name: s, url: 'sqlserver://127.0.0.1:1', collectors: [job_history]}]")
		importNothing := []string{"import", "--server", "s", "--collector", "job_history", s.Write("none.csv", "instance_id,job_id,step_id,run_datetime\n")}
		s.MustRun(importNothing...)
		s.Postgres.Exec(`INSERT INTO job_history (server_id, collection_time, instance_id, job_id, step_id, run_datetime)
			SELECT server, now(), n, 'job', 0, localtimestamp - (250000 - n) * interval '1 minute' FROM generate_series(1, 250000) n, generate_series(1, 43) server`)
		s.Postgres.Exec("ANALYZE job_history")
		for _, setting := range []string{"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_analyze = on", "auto_explain.log_buffers = on"} {
			s.Postgres.Exec("ALTER DATABASE " + s.Postgres.Name + " SET " + setting)
		}
		s.MustRun(importNothing...) // it begins with that read
		_, plan, _ := strings.Cut(readFile(s, s.server.Dir+"/server.log"), `SELECT max("run_datetime")`)
		blocks := regexp.MustCompile(`Buffers: shared(?: hit=(\d+))?(?: read=(\d+))?`).FindStringSubmatch(plan)
		if blocks == nil {
			s.Fatal("the server's log has no plan of the read")
		}
		hit, _ := strconv.Atoi(blocks[1])
		read, _ := strconv.Atoi(blocks[2])
		s.ReportMetric(float64(hit+read), "blocks")
		s.ReportMetric(0, "ns/op")
	})
}

func readFile(s site, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	return string(content)
}
