package postgresql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

func TestMain(m *testing.M) {
	postgrestest.Main(m, sdk.Plugin{Engines: []sdk.Engine{Engine}, Collectors: Collectors()})
}

var (
	want      = postgrestest.Want
	wantError = postgrestest.WantError
	hold      = postgrestest.Hold
)

func all(collector string) *protocol.CollectRequest {
	return &protocol.CollectRequest{Collector: collector}
}

// monitor starts the plugin under a login that has only the required grants.
func monitor(t *testing.T, db *pgtest.Database) (p *postgrestest.Plugin, role string) {
	role, url := postgrestest.Login(db)
	p = postgrestest.Start(t, url)
	grant(t, p, db, role, false)
	return p, role
}

func grant(t *testing.T, p *postgrestest.Plugin, db *pgtest.Database, role string, optional bool) {
	listed, err := p.RPC.Statements(t.Context(), &protocol.StatementsRequest{Engine: Engine.Name})
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range listed.Grants {
		if g.Optional == optional {
			db.Exec(strings.ReplaceAll(g.Sql, "{login}", role))
		}
	}
}

// block leaves a named session waiting in a statement until the test ends.
func block(t *testing.T, db *pgtest.Database, name, sql string) {
	conn := db.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	var session sync.WaitGroup
	t.Cleanup(func() { cancel(); session.Wait() })
	session.Go(func() { _, _ = conn.Exec(ctx, "SET application_name = "+name+"; "+sql) })
	postgrestest.Await(t, db, "SELECT wait_event_type = 'Lock' FROM pg_stat_activity WHERE datname = current_database() AND application_name = '"+name+"'")
}

func in(db *pgtest.Database, result postgrestest.Result) postgrestest.Result {
	result.Rows = slices.DeleteFunc(result.Rows, func(row postgrestest.Row) bool { return row["database_name"] != db.Name })
	return result
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func number(t *testing.T, text string) float64 {
	t.Helper()
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestSessionStates(t *testing.T) {
	db := pgtest.New(t)
	p, _ := monitor(t, db)
	hold(t, db, "SET application_name = harmless; BEGIN; SELECT 'hunter2'")
	hold(t, db, "SET application_name = writer; BEGIN; CREATE ROLE r PASSWORD 'hunter2'")
	hold(t, db, "SET application_name = resting")

	result := in(db, p.Run(all("pg_session_states")))
	var got []string
	for _, row := range result.Rows {
		if name := row["application_name"]; name != "tidemark" && name != "" {
			got = append(got, fmt.Sprint(name, " ", row["user_name"], " ", row["client_address"], " ", row["state"], " ", row["transaction_seconds"] != "NULL", row["horizon_age"] != "NULL"))
		}
	}
	want(t, sorted(got), "harmless postgres 127.0.0.1 idle in transaction true false", "resting postgres 127.0.0.1 idle false false", "writer postgres 127.0.0.1 idle in transaction true true")
	if strings.Contains(fmt.Sprint(result.Rows), "hunter2") {
		t.Errorf("query text was collected: %v", result.Rows)
	}
}

func TestQueryIDIsReadWhereTheServerHasOne(t *testing.T) {
	db := pgtest.New(t)
	p, _ := monitor(t, db)
	hasIDs := len(db.Rows("SELECT FROM pg_settings WHERE name = 'compute_query_id'")) > 0
	session := hold(t, db, "SET application_name = app")
	id := "NULL"
	if hasIDs {
		session("SET compute_query_id = on")
		session("SELECT 1")
		id = db.Rows("SELECT query_id FROM pg_stat_activity WHERE application_name = 'app' AND datname = current_database()")[0]
	}
	if got := in(db, p.Run(all("pg_session_states"))).Select("application_name", "query_id"); !slices.Contains(got, "app|"+id) {
		t.Errorf("got %q, want the id %s", got, id)
	}
}

func TestBlockingChain(t *testing.T) {
	db := pgtest.Private(t, "max_prepared_transactions=1").NewDatabase(t)
	p, _ := monitor(t, db)
	want(t, p.Run(all("pg_blocking")).Select("blocked_pid"))

	db.Exec("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b (); CREATE TABLE c ()")
	hold(t, db, "SET application_name = head; BEGIN; UPDATE a SET n = length('hunter2')")
	block(t, db, "middle", "BEGIN; LOCK b; UPDATE a SET n = 3")
	block(t, db, "tail", "SELECT 'hunter2' FROM b")
	hold(t, db, "BEGIN; LOCK c; PREPARE TRANSACTION 'forgotten'")
	block(t, db, "stuck", "SELECT FROM c")

	result := p.Run(all("pg_blocking"))
	oids := db.Rows("SELECT unnest('{b,c}'::regclass[])::oid")
	want(t, sorted(result.Select("blocked_application", "blocking_application", "blocking_state", "blocking_is_head", "lock_type", "lock_mode", "relation_oid")),
		"middle|head|idle in transaction|true|transactionid|ShareLock|NULL",
		"stuck|NULL|prepared transaction|true|relation|AccessShareLock|"+oids[1],
		"tail|middle|active|false|relation|AccessShareLock|"+oids[0])
	for _, row := range result.Rows {
		if number(t, row["blocked_query_seconds"]) <= 0 || strings.Contains(fmt.Sprint(row), "hunter2") {
			t.Errorf("row = %v", row)
		}
	}
}

func TestARevokedMonitorRoleIsNamed(t *testing.T) {
	db := pgtest.New(t)
	p, role := monitor(t, db)
	for _, collector := range []string{"pg_session_states", "pg_blocking"} {
		db.Exec("GRANT pg_monitor TO " + role)
		_, err := p.Plan(collector, true)
		wantError(t, err, schemas.OK)
		p.Run(all(collector))

		db.Exec("REVOKE pg_monitor FROM " + role)
		_, err = p.Try(t.Context(), all(collector))
		wantError(t, err, schemas.Permission, "GRANT pg_monitor TO "+role)
		_, err = p.Plan(collector, true)
		wantError(t, err, schemas.Permission, "GRANT pg_monitor TO "+role)
	}
}

func TestDatabaseSizes(t *testing.T) {
	db, closed := pgtest.New(t), pgtest.New(t)
	p, role := monitor(t, db)
	db.Exec("REVOKE CONNECT ON DATABASE " + closed.Name + " FROM PUBLIC")
	result, total := p.Run(all("pg_database_size_stats")), 0.0
	for _, row := range result.Rows {
		total += number(t, row["size_bytes"])
	}
	if got := number(t, result.Rows[0]["total_bytes"]); got != total || total < 1e6 {
		t.Errorf("total = %v, and the sizes add up to %v", got, total)
	}

	db.Exec("REVOKE pg_monitor FROM " + role)
	want(t, in(closed, p.Run(all("pg_database_size_stats"))).Select("size_bytes", "total_bytes"), "NULL|NULL")
	want(t, in(db, p.Run(all("pg_database_size_stats"))).Select("size_bytes"), db.Rows("SELECT pg_database_size(current_database())")...)
}

func TestOnAStandby(t *testing.T) {
	t.Parallel()
	db := pgtest.Private(t).NewDatabase(t)
	p, _ := monitor(t, db)
	db.Stop()
	if err := errors.Join(os.WriteFile(filepath.Join(db.Dir, "standby.signal"), nil, 0o666), db.Start()); err != nil {
		t.Fatal(err)
	}
	info, err := p.Probe(t.Context(), &protocol.ProbeRequest{Handle: postgrestest.Handle})
	if info.GetEdition() != "standby" {
		t.Errorf("edition = %q, %v", info.GetEdition(), err)
	}
	want(t, p.Run(all("pg_blocking")).Select("blocked_pid"))
	want(t, in(db, p.Run(all("pg_database_size_stats"))).Select("database_name"), db.Name)
	if got := p.Run(all("pg_session_states")).Select("application_name", "horizon_age"); !slices.Contains(got, "tidemark|0") {
		t.Errorf("sessions = %q", got)
	}
}
