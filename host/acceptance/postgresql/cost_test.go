package postgresql_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

const tables, statements, statementsEachMinute = 2000, 5000, 500

// BenchmarkCost makes an hour's runs of the default set back to back, and then the daily ones, against a server with
// 2,000 tables and 5,000 statements. It reports a day's share of one of that server's cores, and what a PostgreSQL store keeps.
// When busy, pgbench runs, and so do 500 of the statements for each minute.
func BenchmarkCost(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads the server's CPU time from /proc")
	}
	db := pgtest.Private(b, preloadStatements, "pg_stat_statements.max=10000").NewDatabase(b)
	login, url := postgrestest.Login(db)
	s := costed{b: b, db: db, conn: db.Connect()}
	s.exec("CREATE EXTENSION pg_stat_statements; GRANT pg_monitor TO " + login)
	for i := range tables {
		s.exec(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, n int); INSERT INTO t%[1]d VALUES (1, 0)", i))
	}
	s.check(exec.Command(db.Program("pgbench"), "-i", "-q", db.URL).Run())
	s.exec("SELECT pg_stat_statements_reset()")
	s.work(statements)

	for _, load := range []string{"idle", "busy"} {
		b.Run(load, func(b *testing.B) {
			s.b, s.Env = b, hosttest.New(b, pgtest.New(b))
			s.Configure("servers: [{name: db1, url: %q}]", url)
			if load == "busy" {
				pgbench := exec.CommandContext(b.Context(), db.Program("pgbench"), "-n", "-c", "8", "-R", "100", "-T", "3600", db.URL)
				s.check(pgbench.Start())
				b.Cleanup(func() { _ = pgbench.Wait() })
			}
			s.Collect() // the first run takes every text and baseline
			start := s.read()
			for minute := range 60 {
				if load == "busy" {
					s.work(statementsEachMinute)
				}
				s.collectDue(func(interval time.Duration) bool {
					return interval <= time.Hour && time.Duration(minute)*time.Minute%interval == 0
				})
			}
			hour := s.read()
			s.collectDue(func(interval time.Duration) bool { return interval > time.Hour })
			end := s.read()
			for i, unit := range []string{"%core", "rows/day", "MB/day"} {
				b.ReportMetric(24*(hour[i]-start[i])+end[i]-hour[i], unit)
			}
			b.ReportMetric(0, "ns/op")
			b.Log("largest tables, in kB:", s.Postgres.Rows(`SELECT relname, pg_total_relation_size(relid) / 1000 FROM pg_stat_user_tables ORDER BY 2 DESC LIMIT 8`))
		})
	}
}

// costed is the server under the benchmark, and its host.
type costed struct {
	*hosttest.Env
	b    *testing.B
	db   *pgtest.Database
	conn *pgx.Conn
	next int
}

func (s *costed) check(err error) {
	if err != nil {
		s.b.Fatal(err)
	}
}

func (s *costed) exec(sql string) {
	_, err := s.conn.Exec(s.b.Context(), sql)
	s.check(err)
}

// work runs the next few of the statements.
func (s *costed) work(count int) {
	shapes := []string{"SELECT n FROM t%d WHERE id = 1;", "UPDATE t%d SET n = n + 1 WHERE id = 1;", "SELECT count(*) FROM t%d;"}
	var sql strings.Builder
	for range count {
		fmt.Fprintf(&sql, shapes[s.next/tables], s.next%tables)
		s.next = (s.next + 1) % statements
	}
	s.exec(sql.String())
}

func (s *costed) collectDue(due func(interval time.Duration) bool) {
	c, err := s.Host().Catalog(s.b.Context())
	s.check(err)
	var names []string
	for _, job := range c.Jobs {
		if due(cmp.Or(job.Interval, schemas.DefaultInterval)) {
			names = append(names, job.Name)
		}
	}
	s.Collect(names...)
}

// read gives the running totals of the three metrics. The CPU time is that of the server's ended sessions:
// the host's are ended here, and all others stay open.
func (s *costed) read() (totals [3]float64) {
	s.Restart()
	hosttest.Eventually(s.b, "the host's sessions to end", func() (ended bool) {
		s.check(s.conn.QueryRow(s.b.Context(), "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'tidemark'").Scan(&ended))
		return ended
	})
	// Baselines are rewritten and not added to, so they are left out.
	stored := s.Postgres.Rows(`SELECT (SELECT sum(rows_stored) FROM collection_log), sum(pg_total_relation_size(relid)) / 1e6
		FROM pg_stat_user_tables WHERE relname NOT IN ('checkpoints', 'tidemark_baselines')`)[0]
	_, err := fmt.Sscanf(stored, "%g|%g", &totals[1], &totals[2])
	s.check(err)

	time.Sleep(time.Second) // for the server to reap them
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.db.PID()))
	s.check(err)
	const ticksInADay = 100 * 86_400
	for _, field := range strings.Fields(string(stat))[13:17] { // the user and system time of the server and of its ended children
		ticks, _ := strconv.ParseFloat(field, 64)
		totals[0] += 100 * ticks / ticksInADay
	}
	return totals
}
