package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

// requiring is a collector file with a text column, v, and more fields.
func requiring(name, query, fields string) string {
	return strings.TrimSuffix(snapshot(name, "text", query), "}") + ", " + fields + "}"
}

func TestEachMissingGrantComesWithTheStatementThatMendsIt(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE SCHEMA app; CREATE TABLE app."T" AS SELECT 'v' AS v; CREATE SEQUENCE app.s;
		CREATE FUNCTION app.f(int, text) RETURNS text LANGUAGE sql AS 'SELECT $2'; REVOKE ALL ON FUNCTION app.f FROM PUBLIC`)
	role, url := postgrestest.Login(db)
	p := start(t, url, requiring("c", `SELECT app.f(1, v) AS v FROM app."T"`, `requires: {grants: [pg_monitor, USAGE ON SCHEMA app],
		optional_grants: ['SELECT ON app."T"', select on sequence app.s, "EXECUTE ON FUNCTION app.f(int, text)"]}`))
	listed := must(p.RPC.Statements(t.Context(), &protocol.StatementsRequest{Engine: schemas.PostgreSQL})).Grants
	if len(listed) != 5 {
		t.Fatalf("grants = %v", listed)
	}
	for i, grant := range listed {
		statement := strings.ReplaceAll(grant.Sql, "{login}", role)
		_, checked := p.Plan("c", true)
		for _, err := range []error{checked, failure(t, p, all("c"))} {
			if wantError(t, err, schemas.Permission, "run: "+statement); schemas.IsFailure(err) != (i < 2) || grant.Optional != (i >= 2) {
				t.Errorf("%s: failure %t, optional %t", statement, schemas.IsFailure(err), grant.Optional)
			}
		}
		db.Exec(statement)
	}
	want(t, p.Run(all("c")).Select("v"), "v")
}

func TestVariantsFollowTheExtension(t *testing.T) {
	db := pgtest.New(t)
	p := start(t, db.URL,
		requiring("c", "SELECT concat({{new}}, '{{schema}}') AS v", `requires: {extension: citext}, variants: [{extension_version: 1.5, parts: {new: "'new in '"}}]`),
		requiring("unloaded", "SELECT 1 AS v", "requires: {extension: pg_stat_statements}"))
	wantError(t, failure(t, p, all("c")), schemas.NotApplicable, "in database "+db.Name+" run: CREATE EXTENSION citext")
	db.Exec("CREATE EXTENSION citext VERSION '1.4'; CREATE EXTENSION pg_stat_statements; CREATE SCHEMA tools")
	want(t, p.Run(all("c")).Select("v"), "public")
	db.Exec("ALTER EXTENSION citext UPDATE; ALTER EXTENSION citext SET SCHEMA tools")
	want(t, p.Run(all("c")).Select("v"), "new in tools")
	wantError(t, failure(t, p, all("unloaded")), schemas.NotApplicable, "add pg_stat_statements to shared_preload_libraries")
}

func TestVersionRoleAndPlatform(t *testing.T) {
	db := pgtest.New(t)
	major := db.Rows("SELECT current_setting('server_version_num')::int / 10000")[0]
	p := start(t, db.URL,
		requiring("c", "SELECT 'old' AS v", fmt.Sprintf(`requires: {role: Primary}, variants: [{on: aurora, query: "SELECT 'aurora' AS v"},
			{version: 99, query: SELECT future}, {version: %s, query: "SELECT 'this' AS v"}]`, major)),
		requiring("future", "SELECT 1 AS v", "requires: {version: 99}"),
		requiring("standby", "SELECT 1 AS v", "requires: {role: standby}"),
		requiring("only", "SELECT 1 AS v", "requires: {only_on: aurora}"),
		requiring("never", "SELECT 1 AS v", "requires: {not_on: [rds, Aurora]}"))
	unmet := func(collector, says string) {
		t.Helper()
		_, err := p.Plan(collector, true)
		wantError(t, err, schemas.NotApplicable, says)
		wantError(t, failure(t, p, all(collector)), schemas.NotApplicable, says)
	}
	want(t, p.Run(all("c")).Select("v"), "this")
	unmet("future", "version 99 or later, and this is "+major)
	unmet("standby", "only on a standby")
	unmet("only", "only on aurora")
	p.Run(all("never"))

	db.Exec("CREATE FUNCTION pg_catalog.aurora_version() RETURNS text LANGUAGE sql AS 'SELECT 1::text'")
	want(t, p.Run(all("c")).Select("v"), "aurora")
	p.Run(all("only"))
	unmet("never", "does not run on aurora")
}
