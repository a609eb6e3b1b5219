package postgres_test

import (
	"fmt"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestTypes(t *testing.T) {
	const misfit = "a misfit"
	cases := []struct{ columnType, value, want string }{
		{"bool", "true", "true"},
		{"bool", "0", "false"},
		{"bool", "2", misfit},
		{"int64", "(-32768)::int2", "-32768"},
		{"int64", "(-2147483648)::int4", "-2147483648"},
		{"int64", "9223372036854775807", "9223372036854775807"},
		{"int64", "4294967295::oid", "4294967295"},
		{"int64", "'77'::xid", "77"},
		{"int64", "(SELECT sum(n) FROM unnest('{1500000000,1500000000}'::int8[]) n)", "3000000000"},
		{"int64", "12.00", "12"},
		{"int64", "7::positive", "7"},
		{"int64", "NULL::int", "NULL"},
		{"int64", "1.5", misfit},
		{"int64", "1.5::float8", misfit},
		{"int64", "9223372036854775808", misfit},
		{"int64", "'abc'", misfit},
		{"int64", "now()", misfit},
		{"float64", "0.1::float8", "0.1"},
		{"float64", "0.5::float4", "0.5"},
		{"float64", "0.1", "0.1"},
		{"float64", "'NaN'::float8", "NaN"},
		{"float64", "'NaN'::numeric", "NaN"},
		{"float64", "'-Infinity'::float8", "-Inf"},
		{"float64", "9007199254740993", misfit},
		{"float64", "1e400", misfit},
		{"float64", "1e-400", misfit},
		{"decimal(5,2)", "-123.4", "-123.40"},
		{"decimal(5,2)", "7", "7.00"},
		{"decimal(5,2)", "0.1::float4", "0.10"},
		{"decimal(5,2)", "0.1::float8", "0.10"},
		{"decimal(5,2)", "1.005", misfit},
		{"decimal(5,2)", "1000", misfit},
		{"decimal(5,2)", "'NaN'::numeric", misfit},
		{"decimal", "99999999999999999999999999.999999999999", "99999999999999999999999999.999999999999"},
		{"text", "'naïve ☃'", "naïve ☃"},
		{"text", "''", ""},
		{"text", "NULL", "NULL"},
		{"text", "true", "true"},
		{"text", "1.50", "1.50"},
		{"text", "0.1::float8 + 0.2", "0.30000000000000004"},
		{"text", "'00112233-4455-6677-8899-aabbccddeeff'::uuid", "00112233-4455-6677-8899-aabbccddeeff"},
		{"text", `'{"a":1}'::jsonb`, `{"a": 1}`},
		{"text", "ARRAY[1,2]", "{1,2}"},
		{"text", "interval '90 minutes'", "01:30:00"},
		{"text", `'\x00ff'::bytea`, `\x00ff`},
		{"bytes", `'\x00ff'::bytea`, `\x00ff`},
		{"bytes", "'ab'", `\x6162`},
		{"timestamp", "timestamp '2026-11-01 01:30:00.654321'", "2026-11-01T01:30:00.654321"},
		{"timestamp", "date '1969-12-31'", "1969-12-31T00:00:00"},
		{"timestamp", "'infinity'::timestamp", misfit},
		{"timestamp", "'infinity'::date", misfit},
		{"timestamp", "'2026-11-01 01:30:00+02'", misfit},
		{"timestamptz", "timestamptz '2026-11-01 01:30:00.000001-04'", "2026-11-01T05:30:00.000001Z"},
		{"timestamptz", "timestamp '2026-11-01 01:30:00'", "2026-11-01T01:30:00Z"},
		{"timestamptz", "'2026-11-01 01:30:00+02'", "2026-10-31T23:30:00Z"},
		{"timestamptz", "'-infinity'::timestamptz", misfit},
		{"timestamptz", "timestamptz '10000-01-01 00:00+00'", misfit},
		{"timestamptz", "5", misfit},
	}
	db := pgtest.New(t)
	db.Exec(fmt.Sprintf("CREATE DOMAIN positive AS int; ALTER DATABASE %[1]s SET timezone = 'Asia/Tokyo'; ALTER DATABASE %[1]s SET datestyle = 'German'", db.Name))
	var files []string
	for i, c := range cases {
		files = append(files, fmt.Sprintf(`{name: c%d, engine: postgresql, kind: snapshot, key: id, columns: [{name: v, type: %q}, {name: id, type: int64}], query: %q}`,
			i, c.columnType, `SELECT 'extra', 41 AS id, `+c.value+` AS "V"`))
	}
	p := start(t, db.URL, files...)
	for i, c := range cases {
		t.Run(c.columnType+" from "+c.value, func(t *testing.T) {
			result, err := p.Try(t.Context(), all(fmt.Sprint("c", i)))
			if c.want == misfit {
				wantError(t, err, schemas.Data, `column "v"`, "id=41")
			} else if want(t, result.Select("v"), c.want); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestInvalidBytesOfASQLASCIIDatabaseLand(t *testing.T) {
	server := pgtest.Shared(t)
	name := pgtest.New(t).Name + "_ascii"
	server.Database(t, "postgres").Exec("CREATE DATABASE " + name + " ENCODING SQL_ASCII TEMPLATE template0")
	p := start(t, server.Database(t, name).URL, snapshot("c", "text", "SELECT 'é' || chr(255) AS v"))
	for range 2 {
		want(t, p.Run(all("c")).Select("v"), "é\uFFFD")
	}
}

func TestFaultyQueriesAreExplained(t *testing.T) {
	cases := []struct{ columnType, query, want string }{
		{"text", "SELECT 1 AS other", `no column "v", only other`},
		{"text", `SELECT 1 AS v, 2 AS "V"`, `two columns named "v"`},
		{"timestamp", "SELECT now() AS v", "declare it timestamptz"},
		{"text", "SELECT datnam AS v FROM pg_database", `"pg_database.datname"`},
		{"text", "SELECT v FROM absent", `"absent" does not exist`},
		{"text", "SELECT $1::text AS v", "numbered parameter"},
		{"text", "SELECT 1 AS v; SELECT 2 AS v", "multiple commands"},
	}
	var files []string
	for i, c := range cases {
		files = append(files, snapshot(fmt.Sprint("c", i), c.columnType, c.query))
	}
	p := start(t, pgtest.New(t).URL, append(files, `{name: show, engine: postgresql, kind: snapshot, columns: [{name: port, type: int64}], query: "SHOW port; -- has no plan"}`)...)
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		wantError(t, failure(t, p, all(name)), schemas.Data, c.want)
		_, err := p.Plan(name, true)
		wantError(t, err, schemas.Data, c.want)
	}
	_, err := p.Plan("show", true)
	wantError(t, err, schemas.OK)
	want(t, p.Run(all("show")).Select("port"), fmt.Sprint(pgtest.Shared(t).Port))
}

func TestColumnsMayChangeBetweenRuns(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t AS SELECT 'x' AS a, 7::int4 AS v")
	p := start(t, db.URL, snapshot("c", "float64", "SELECT * FROM t"))
	for _, change := range []string{
		"SELECT", "ALTER TABLE t ALTER v TYPE float4", "ALTER TABLE t ADD b int", "ALTER TABLE t DROP a",
		"ALTER TABLE t DROP b", "ALTER TABLE t ADD c text", "ALTER TABLE t ALTER v TYPE numeric",
	} {
		db.Exec(change)
		want(t, p.Run(all("c")).Select("v"), "7")
	}
	db.Exec("ALTER TABLE t RENAME v TO w")
	wantError(t, failure(t, p, all("c")), schemas.Data, `no column "v"`)
}

func TestALargeResultStreams(t *testing.T) {
	p := start(t, pgtest.New(t).URL, snapshot("c", "text", "SELECT lpad(n::text, 1000, '0') AS v FROM generate_series(1, 3000) n"))
	got := p.Run(all("c")).Select("v")
	if len(got) != 3000 || got[2999] != fmt.Sprintf("%01000d", 3000) {
		t.Errorf("got %d rows", len(got))
	}
}
