package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

const ourSessions = "FROM pg_stat_activity WHERE application_name = 'tidemark' AND datname = current_database()"

func useSQL(t *testing.T, p *postgrestest.Plugin, url, sql string) {
	t.Helper()
	if err := p.Use(&protocol.ConfigureRequest{Url: url, CollectorOptionsJson: map[string]string{"in_go": fmt.Sprintf(`{"sql": %q}`, sql)}}); err != nil {
		t.Fatal(err)
	}
}

func TestEvenASuperuserOnlyReads(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t AS SELECT 'kept' AS v; CREATE SEQUENCE s")
	for _, sql := range []string{"DELETE FROM t RETURNING v", "SELECT nextval('s')::text AS v", "SELECT v FROM t FOR UPDATE"} {
		p := start(t, db.URL, snapshot("c", "text", sql))
		useSQL(t, p, db.URL, sql)
		wantError(t, failure(t, p, all("c")), schemas.Data, "may only read")
		wantError(t, failure(t, p, all("in_go")), schemas.Data, "may only read")
	}
	want(t, db.Rows("SELECT v, is_called FROM t, s"), "kept|f")
}

func TestSessionsAreNamedLimitedAndLeftIdle(t *testing.T) {
	db := pgtest.New(t)
	const settings = "SELECT concat_ws(' ', current_setting('lock_timeout'), current_setting('statement_timeout'), current_setting('transaction_isolation')) AS v"
	db.Exec("ALTER DATABASE " + db.Name + " SET default_transaction_isolation = serializable")
	p := start(t, db.URL, snapshot("c", "text", settings), snapshot("fails", "int64", "SELECT 1 / (random() * 0)::int AS v"))
	useSQL(t, p, db.URL, settings)
	want(t, p.Run(all("c")).Select("v"), "1min 2min read committed")
	want(t, p.Run(all("in_go")).Select("v"), "1min 2min read committed")
	wantError(t, failure(t, p, all("fails")), schemas.Data, "division by zero")
	want(t, db.Rows("SELECT state "+ourSessions), "idle")

	if _, err := p.RPC.Release(t.Context(), &protocol.ReleaseRequest{Handle: postgrestest.Handle}); err != nil {
		t.Fatal(err)
	}
	await(t, db, "SELECT count(*) = 0 "+ourSessions)
}

func TestSearchPath(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE SCHEMA app; CREATE TABLE app.t AS SELECT 1 AS id, now() AS at;
		CREATE FUNCTION app.upper(int) RETURNS text LANGUAGE sql AS 'SELECT 1::text';
		ALTER DATABASE ` + db.Name + ` SET search_path = app`)
	p := start(t, db.URL, events("c", "SELECT upper(id) AS id, at FROM t"))
	want(t, p.Run(all("c")).Select("id"), "1")
	wantError(t, failure(t, p, all("in_catalog")), schemas.Data, "upper(integer) does not exist")
}

func TestAMissingGrantIsNamed(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t AS SELECT 1 AS v")
	role, url := postgrestest.Login(db)
	p := start(t, url, snapshot("c", "int64", "SELECT v FROM t"))
	_, err := p.Plan("c", true)
	wantError(t, err, schemas.Permission, "table t", role)
	wantError(t, failure(t, p, all("c")), schemas.Permission, "table t", role)
	db.Exec("GRANT SELECT ON t TO " + role)
	want(t, p.Run(all("c")).Select("v"), "1")
}

func TestAWaitIsCancelledOnTheServer(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t AS SELECT 1 AS v")
	p := start(t, db.URL, snapshot("c", "int64", "SELECT v FROM t"))
	p.Run(all("c"))
	locker := hold(t, db, "BEGIN; LOCK t")
	const waiting = "SELECT count(*) = %d " + ourSessions + " AND wait_event_type = 'Lock'"

	// The run's own limits are far off, so only a cancel can end this wait in time.
	ctx, cancel := context.WithCancel(t.Context())
	var run sync.WaitGroup
	run.Go(func() { _, _ = p.Try(ctx, all("c")) })
	await(t, db, fmt.Sprintf(waiting, 1))
	cancel()
	run.Wait()
	await(t, db, fmt.Sprintf(waiting, 0))

	wantError(t, failure(t, p, &protocol.CollectRequest{Collector: "c", TimeoutMs: 300}), schemas.Timeout, "look for blocking")
	await(t, db, fmt.Sprintf(waiting, 0))
	locker("COMMIT")
	want(t, p.Run(all("c")).Select("v"), "1")
}

func TestACutConnection(t *testing.T) {
	db := pgtest.New(t)
	p := start(t, db.URL, snapshot("c", "int64", "SELECT 1 AS v"),
		snapshot("dies", "text", "SELECT CASE WHEN n < 500 THEN repeat('x', 100) ELSE pg_terminate_backend(pg_backend_pid())::text END AS v FROM generate_series(1, 1000) n"))
	useSQL(t, p, db.URL, "SELECT 'go'")
	for _, collector := range []string{"c", "c", "in_go"} {
		if rows := p.Run(all(collector)).Rows; len(rows) != 1 {
			t.Errorf("%s gave %v after its idle connection was cut", collector, rows)
		}
		db.Exec("SELECT pg_terminate_backend(pid) " + ourSessions)
		await(t, db, "SELECT count(*) = 0 "+ourSessions)
	}
	p.Run(all("c"))
	wantError(t, failure(t, p, all("dies")), schemas.Unreachable, "connection was lost")
}

const perDatabase = `{name: c, engine: postgresql, kind: snapshot, per_database: db,
	columns: [{name: db, type: text}, {name: seen, type: text}, {name: sessions, type: int64}],
	query: "SELECT current_database() AS seen, (SELECT count(*) FROM pg_stat_activity WHERE application_name = 'tidemark') AS sessions FROM t"}`

func TestFanOut(t *testing.T) {
	t.Parallel()
	home := pgtest.Private(t).NewDatabase(t)
	home.Exec("CREATE TABLE t AS SELECT")
	names := []string{home.Name, `Odd "name"/?`}
	for i := range 14 {
		names = append(names, fmt.Sprint("tenant", i))
	}
	postgres := home.Database(t, "postgres")
	for _, name := range names[1:] {
		postgres.Exec(postgres.Rows("SELECT format('CREATE DATABASE %I TEMPLATE %I', $1::text, $2::text)", name, home.Name)[0])
	}
	p := start(t, home.URL, perDatabase)
	plan, err := p.Plan("c", true)
	wantError(t, err, schemas.OK)
	want(t, plan.GetDatabases(), slices.Sorted(slices.Values(append(names, "postgres")))...)

	const atOnce = 2
	var runs sync.WaitGroup
	for share := range slices.Chunk(names, len(names)/atOnce) {
		runs.Go(func() {
			for _, name := range share {
				result, err := p.Try(t.Context(), &protocol.CollectRequest{Collector: "c", Database: name})
				wantError(t, err, schemas.OK)
				want(t, result.Select("db", "seen"), name+"|"+name)
				for _, sessions := range result.Select("sessions") {
					if n, _ := strconv.Atoi(sessions); n > 3*atOnce { // a closed one takes a moment to leave
						t.Errorf("%d sessions for %d runs at once", n, atOnce)
					}
				}
			}
		})
	}
	runs.Wait()
	await(t, home, "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'tidemark' AND datname <> current_database()")

	in := func(database string, state []byte) *protocol.CollectRequest {
		return &protocol.CollectRequest{Collector: "c", Database: database, State: state}
	}
	wantError(t, failure(t, p, in("postgres", nil)), schemas.NotApplicable, "no such table")
	state := p.Run(in("tenant0", nil)).State
	home.Database(t, "tenant0").Exec("DROP TABLE t")
	wantError(t, failure(t, p, in("tenant0", state)), schemas.Data, `"t" does not exist`)
	wantError(t, failure(t, p, in("dropped", nil)), schemas.Data, `"dropped" does not exist`)

	wantError(t, p.Use(&protocol.ConfigureRequest{Url: home.URL, OptionsJson: `{"databases": ["tenant0", "postgres"]}`}), schemas.OK)
	want(t, must(p.Plan("c", false)).GetDatabases(), "postgres", "tenant0")
	_, err = p.Plan("c", true)
	wantError(t, err, schemas.Data, "in every database")
}
