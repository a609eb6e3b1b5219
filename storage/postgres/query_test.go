package postgres_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/storage/postgres"
	"github.com/tidemark/tidemark/storage/storetest"
)

// othersCodeSQL makes ways to reach the foreign table without naming it.
const othersCodeSQL = `
CREATE FUNCTION peek(int, int) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT pay FROM payroll';
CREATE FUNCTION date_peek() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT pay FROM payroll';
CREATE OPERATOR === (FUNCTION = peek, LEFTARG = int, RIGHTARG = int);
CREATE DOMAIN guess AS text CHECK (VALUE = peek(1, 1));
CREATE VIEW pay_view AS TABLE payroll;
CREATE SCHEMA other;
CREATE TABLE other.servers AS TABLE payroll`

func queryCases() storetest.QueryCases {
	const notOurs, notAllowed, readOnly = "is not one of Tidemark's tables", "is not allowed", "read-only"
	return storetest.QueryCases{
		Answers: map[string]string{
			"SELECT avg(server_id), round(avg(server_id), 1) FROM public.servers":                      "decimal(38,16) decimal(38,1): 1.5000000000000000 1.5",
			"SELECT 1e40, 'NaN'::numeric, ARRAY[1, 2], pg_size_pretty(2048::bigint)":                   "text text text text: 1" + strings.Repeat("0", 40) + " NaN {1,2} 2048 bytes",
			"SELECT to_char(date_bin('5 min', timestamptz '2026-01-01 00:07Z', 'epoch'), 'HH24:MI')":   "text: 00:05",
			"SELECT xpath('count(/a/b)', '<a><b/></a>'::text::xml)":                                    "text: {1}",
			"SELECT DISTINCT ON (1) s, to_jsonb(s) ->> 'name' FROM servers s ORDER BY 1 LIMIT 1":       "text text: (1,a) a",
			`SELECT count(*) FROM servers TABLESAMPLE bernoulli (100) WHERE name COLLATE "C" ~ '[ab]'`: "int64: 2",
		},
		Refusals: map[string]string{
			"SELECT rolpassword FROM pg_authid":                                          notOurs,
			"TABLE pg_stat_activity":                                                     notOurs,
			"TABLE pay_view":                                                             notOurs,
			"TABLE other.servers":                                                        notOurs,
			"SELECT pg_read_file('{file}')":                                              notAllowed,
			"SELECT * FROM pg_ls_dir('.')":                                               notAllowed,
			"SELECT ('{file}'::text).pg_read_file":                                       notAllowed,
			"SELECT lo_export(lo_import('{file}'), '{new}')":                             notAllowed,
			"SELECT table_to_xml('payroll', true, true, '')":                             notAllowed,
			"SELECT query_to_xml('TABLE payroll', true, true, '')":                       notAllowed,
			"SELECT * FROM ts_stat('SELECT pay::tsvector FROM payroll')":                 notAllowed,
			"SELECT set_config('transaction_read_only', 'off', false)":                   notAllowed,
			"SELECT pg_terminate_backend(pg_backend_pid())":                              notAllowed,
			"SELECT pg_try_advisory_lock(1)":                                             notAllowed,
			"SELECT date_peek()":                                                         notAllowed,
			"SELECT 10::regrole::text":                                                   notAllowed,
			`SELECT to_json(r) FROM json_to_record('{"a": 10}') AS r (n int, a regrole)`: notAllowed,
			"SELECT 1 === 1":                                                             notAllowed,
			"SELECT 'x'::guess":                                                          notAllowed,
			"SELECT name FROM servers FOR UPDATE":                                        readOnly,
			"SELECT 1 INTO copied":                                                       readOnly,
			"DO $$ BEGIN DELETE FROM servers; END $$":                                    readOnly,
			"COPY servers TO PROGRAM 'touch {new}'":                                      readOnly,
		},
	}
}

func TestQuery(t *testing.T) {
	server := pgtest.Private(t)
	server.Database(t, "postgres").Exec("CREATE ROLE keeper LOGIN PASSWORD 'pw'")
	for name, c := range map[string]struct{ login, grants string }{
		"superuser":              {"postgres", "SELECT 1"},
		"owner":                  {"keeper:pw", "ALTER DATABASE {db} OWNER TO keeper"},
		"no temporary relations": {"keeper:pw", "REVOKE TEMP ON DATABASE {db} FROM PUBLIC; GRANT CREATE ON SCHEMA public TO keeper"},
	} {
		t.Run(name, func(t *testing.T) {
			db := server.NewDatabase(t)
			db.Exec(storetest.ForeignTableSQL + ";" + othersCodeSQL + "; GRANT USAGE ON SCHEMA other TO keeper; GRANT SELECT ON payroll, pay_view, other.servers TO keeper")
			db.Exec(strings.ReplaceAll(c.grants, "{db}", db.Name))
			store, err := postgres.Open(t.Context(), db.URLFor(c.login), "")
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			storetest.RunQuery(t, store, queryCases())

			const leftBehind = `SELECT relname::text FROM pg_class WHERE relname LIKE '\_query%'
				UNION ALL SELECT query FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()`
			for deadline := time.Now().Add(30 * time.Second); len(db.Rows(leftBehind)) > 0; time.Sleep(50 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("left on the server: %q", db.Rows(leftBehind))
				}
			}
		})
	}
}
