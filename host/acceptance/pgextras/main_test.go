// Package pgextras tests the collectors of PostgreSQL's log, tables, indexes and extensions, from a real server through the real host.
package pgextras

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins/postgresql"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin {
		return sdk.Plugin{Engines: []sdk.Engine{postgresql.Engine}, Collectors: postgresql.Collectors()}
	}})
}

const logGrant = "GRANT EXECUTE ON FUNCTION pg_catalog.pg_read_binary_file(text, bigint, bigint, boolean) TO "

// site is a host that watches one database under a login with pg_monitor.
type site struct {
	*hosttest.Env
	db   *pgtest.Database
	role string
	t    *testing.T
}

func watch(t *testing.T, db *pgtest.Database) *site {
	role, url := postgrestest.Login(db)
	db.Exec("GRANT pg_monitor TO " + role)
	db.Exec("CREATE TABLE accounts (id int PRIMARY KEY, note text); INSERT INTO accounts VALUES (1), (2)")
	s := &site{hosttest.New(t, pgtest.New(t)), db, role, t}
	s.Configure("servers: [{name: pg, url: '%s', options: {databases: [%s]}}]", url, db.Name)
	return s
}

// logging watches a server of its own that writes log files, which the login may read.
func logging(t *testing.T, settings ...string) *site {
	s := watch(t, pgtest.Private(t, append(settings, "logging_collector=on", "deadlock_timeout=10ms")...).NewDatabase(t))
	s.db.Exec(logGrant + s.role)
	return s
}

// set changes a setting and waits until new sessions have it.
func (s *site) set(name, value string) {
	s.db.Exec(fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value))
	s.db.Exec("SELECT pg_reload_conf()")
	postgrestest.Await(s.t, s.db, fmt.Sprintf("SELECT current_setting('%s') = '%s'", name, value))
}

// deadlock causes one, and gives the victim's pid and the other's.
func (s *site) deadlock() (victim, other uint32) {
	s.t.Helper()
	var errs [2]error
	var pids [2]uint32
	var locked, done sync.WaitGroup
	locked.Add(2)
	for i := range 2 {
		conn := s.db.Connect()
		pids[i] = conn.PgConn().PID()
		done.Go(func() {
			update := func(id int) error {
				_, err := conn.Exec(context.Background(), fmt.Sprintf("UPDATE accounts\nSET note = 'hunter2 \"x\",' WHERE id = %d", id))
				return err
			}
			_, _ = conn.Exec(context.Background(), "SET application_name = teller; BEGIN")
			_ = update(1 + i)
			locked.Done()
			locked.Wait()
			errs[i] = update(2 - i)
			_, _ = conn.Exec(context.Background(), "ROLLBACK")
		})
	}
	done.Wait()
	for i, err := range errs {
		if err != nil && strings.Contains(err.Error(), "40P01") {
			return pids[i], pids[1-i]
		}
	}
	s.t.Fatalf("no deadlock: %v", errs)
	return 0, 0
}

// fail runs a statement that the server refuses, and so logs.
func (s *site) fail(sql string) {
	s.t.Helper()
	if _, err := s.db.Connect().Exec(context.Background(), sql); err == nil {
		s.t.Fatalf("%s did not fail", sql)
	}
}

// await collects until a query on the store gives a row, since the server writes its log a moment after it answers.
func (s *site) await(collector, sql, want string) {
	s.t.Helper()
	hosttest.Eventually(s.t, sql+" to give "+want, func() bool {
		s.Collect(collector)
		return strings.Join(s.Rows(sql), "\n") == want
	})
}

func (s *site) wantOutcome(collector, status, part string) {
	s.t.Helper()
	if runs := s.TryCollect(collector); len(runs) != 1 || string(runs[0].Status) != status || runs[0].Failed || !strings.Contains(runs[0].Message, part) {
		s.t.Fatalf("got %+v, want %s with %q and no failure", runs, status, part)
	}
}
