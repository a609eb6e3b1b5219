package pgextras

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

const countDeadlocks = "SELECT count(*) FROM pg_deadlocks"

func (s *site) formats() []string {
	if !s.since(15) {
		return []string{"stderr", "csvlog"}
	}
	return []string{"stderr", "csvlog", "jsonlog"}
}

// Each format is added to the last, so the same entries are in sibling files.
func TestEveryDeadlockOnceInEachFormat(t *testing.T) {
	t.Parallel()
	s := logging(t, "log_timezone=Asia/Shanghai", "log_line_prefix=%m [%p] %q%u@%d/%a ") // its CST is not Chicago's
	formats, count := s.formats(), 0
	for i, format := range formats {
		s.set("log_destination", strings.Join(formats[:i+1], ","))
		s.Collect("pg_deadlocks")
		before := s.db.Rows("SELECT date_trunc('second', now())")[0]
		victim, other := s.deadlock()

		// Entries that imitate a deadlock, a byte that is no UTF-8, and more text than one read takes.
		s.fail("SELECT 1/0 /*\n2020-01-01 00:00:00.000 UTC [1] a@b/c ERROR:  deadlock detected\n" +
			`2020-01-01 00:00:00.000 UTC,,,1,,a.1,1,,,,0,ERROR,40P01,"deadlock detected",,,,,,,,,,` + "\n" +
			`{"error_severity":"ERROR","state_code":"40P01","message":"deadlock detected"}` + "\n*/")
		s.fail("DO $$ BEGIN RAISE 'deadlock detected' USING errcode = '40P01'; END $$")
		if _, err := pgx.Connect(t.Context(), s.db.URLFor("bad%FFname:x")); err == nil {
			t.Fatal("an unknown user logged in")
		}
		s.fail("SELECT 1/0 -- " + strings.Repeat("x", 2<<20))
		s.deadlock()
		s.Restart()
		count += 2
		s.await("pg_deadlocks", countDeadlocks, strconv.Itoa(count))

		const statement = "UPDATE accounts\nSET note = ? WHERE id = ?"
		s.Expect(fmt.Sprintf(`SELECT database_name, user_name, application_name, process_count, relation_name, lock_modes, victim_statement,
			deadlock_time BETWEEN '%s' AND now(), graph::json->0->>'blocked_by', graph::json->1->>'blocked_by', graph::json->1->>'statement',
			graph::json->0->>'resource' LIKE 'transaction %%', log_file LIKE '%%.%s' FROM pg_deadlocks WHERE victim_pid = %d`,
			before, map[string]string{"stderr": "log", "csvlog": "csv", "jsonlog": "json"}[format], victim),
			fmt.Sprintf("%s|postgres|teller|2|accounts|ShareLock|%s|true|%d|%d|%[2]s|true|true", s.db.Name, statement, other, victim))
	}
	s.Collect("pg_deadlocks")
	s.Expect("SELECT count(*), count(DISTINCT victim_pid), count(DISTINCT statements_hash) FROM pg_deadlocks", fmt.Sprintf("%d|%[1]d|1", count))
}

func TestRotationAndTruncation(t *testing.T) {
	t.Parallel()
	// With no time in the prefix, only the position can tell what is new.
	s := logging(t, "log_line_prefix=[%p] ")
	rotate := func(name string) {
		s.set("log_filename", name)
		postgrestest.Await(t, s.db, "SELECT pg_current_logfile() = 'log/"+name+"'")
	}
	s.deadlock()
	s.await("pg_deadlocks", "SELECT count(*), count(deadlock_time) FROM pg_deadlocks", "1|0")

	s.deadlock()
	rotate("second.log")
	s.deadlock()
	s.await("pg_deadlocks", countDeadlocks, "3")

	path := filepath.Join(s.db.Dir, "log", "second.log")
	old, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	s.deadlock()
	s.deadlock()
	hosttest.Eventually(t, "the file to outgrow its old size", func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > int64(len(old))
	})
	s.wantOutcome("pg_deadlocks", "ok", "second.log was removed or overwritten")
	s.await("pg_deadlocks", countDeadlocks, "5")
}

// The host drops what is before its mark or at its seal. An entry can be both, after the clock stepped back.
func TestEntryStampedInThePast(t *testing.T) {
	t.Parallel()
	s := logging(t)
	s.deadlock()
	s.await("pg_deadlocks", countDeadlocks, "1")
	file, err := os.OpenFile(filepath.Join(s.db.Dir, s.db.Rows("SELECT pg_current_logfile()")[0]), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := file.WriteString("2020-01-01 00:00:00.000 UTC [7] ERROR:  deadlock detected\n"); err != nil {
		t.Fatal(err)
	}
	s.wantOutcome("pg_deadlocks", "ok", "has no graph")
	s.Expect("SELECT victim_pid FROM pg_deadlocks WHERE deadlock_time = '2020-01-01 00:00:00+00'", "7")
}

func TestOutcomesWithoutTheLog(t *testing.T) {
	t.Parallel()
	watch(t, pgtest.New(t)).wantOutcome("pg_deadlocks", "not_applicable", "logging_collector is off")

	s := watch(t, pgtest.Private(t, "logging_collector=on").NewDatabase(t))
	s.wantOutcome("pg_deadlocks", "permission", logGrant+s.role)
	s.db.Exec(logGrant + s.role)
	s.wantOutcome("pg_deadlocks", "ok", "")
	s.wantOutcome("pg_plan_capture", "not_applicable", "auto_explain")
	s.set("log_min_messages", "fatal")
	s.wantOutcome("pg_deadlocks", "not_applicable", "log_min_messages")
}

func TestEventsAndPlansHoldNoValues(t *testing.T) {
	t.Parallel()
	s := logging(t, "shared_preload_libraries=auto_explain", "auto_explain.log_format=json", "log_statement=all", "log_line_prefix=%m %e [%p] ")
	for i, format := range s.formats() {
		s.set("log_destination", format)
		s.Collect("pg_log_events", "pg_plan_capture")
		s.fail("INSERT INTO accounts VALUES (1, 'hunter2')")
		s.fail("SELECT 'hunter2'::int")
		s.fail("ALTER ROLE nobody PASSWORD hunter2")
		s.fail("DO $$ BEGIN RAISE 'no card %', 'hunter2'; END $$")
		s.db.Exec("SET log_temp_files = 0; SET work_mem = 64; SELECT count(*) FROM generate_series(1, 20000) WHERE 'hunter2' <> ''")
		for _, note := range []string{"hunter2", "hunter22"} {
			s.db.Exec("SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on; SELECT * FROM accounts WHERE note = '" + note + "'")
		}
		n := i + 1
		s.await("pg_plan_capture", "SELECT count(*), count(DISTINCT plan_hash) FROM pg_plan_capture", fmt.Sprintf("%d|1", 2*n))
		s.Collect("pg_log_events")
		s.Expect(`SELECT count(*), category, sqlstate, message, detail, statement FROM pg_log_events_with_text
			WHERE severity = 'ERROR' GROUP BY 2, 3, 4, 5, 6 ORDER BY sqlstate`,
			fmt.Sprint(n, "|error|22P02|invalid input syntax for type integer: ?||SELECT ?::int"),
			fmt.Sprint(n, `|error|23505|duplicate key value violates unique constraint "accounts_pkey"|Key (id)=?|INSERT INTO accounts VALUES (?, ?)`),
			fmt.Sprint(n, "|error|42601|syntax error at or near ?||ALTER ROLE nobody PASSWORD ***"),
			fmt.Sprint(n, "|error|P0001|||DO ?"))
		s.Expect("SELECT count(*) FROM pg_log_events WHERE category = 'temp_file' AND temp_bytes > 100000", strconv.Itoa(n))
	}
	s.Expect("SELECT DISTINCT top_node, plan::json->0->'Plan'->>'Filter', statement LIKE '%WHERE note = ?' FROM pg_plan_capture_with_text", "Seq Scan|(note = ?::text)|true")
	s.Expect("SELECT count(*) FROM pg_log_events WHERE message LIKE 'statement%'", "0")
	for _, table := range []string{"pg_log_events", "pg_plan_capture", "tidemark_texts", "checkpoints", "collection_log"} {
		postgrestest.Want(t, s.Postgres.Rows("SELECT t::text FROM "+table+" t WHERE t::text LIKE '%hunter2%'"))
	}
}
