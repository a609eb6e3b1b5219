//go:build cgo

package duckdb_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/storage/duckdb"
	"github.com/tidemark/tidemark/storage/storetest"
)

func TestQuery(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.duckdb")
	db, err := sql.Open("duckdb", path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.ExecContext(t.Context(), storetest.ForeignTableSQL)
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	store, err := duckdb.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	const notOurs, notAllowed, readOnly = "is not one of Tidemark's tables", "is not allowed", "read-only"
	storetest.RunQuery(t, store, storetest.QueryCases{
		Answers: map[string]string{
			"FROM main.servers SELECT name QUALIFY row_number() OVER (ORDER BY name) = 1": "text: a",
			"SELECT [1, 2], {a: 'x'}, time '10:00', 18446744073709551615::ubigint":        "text text text decimal(38,0): [1, 2] {'a': x} 10:00:00 18446744073709551615",
			"SELECT 170141183460469231731687303715884105727::hugeint":                     "text: 170141183460469231731687303715884105727",
			"SELECT time_bucket(interval '5 minutes', timestamptz '2026-01-01 00:07Z')":   "timestamptz: 2026-01-01T00:05:00Z",
			"SELECT max FROM (SUMMARIZE servers)":                                         "text: 2; b",
			"PIVOT servers ON name IN ('a', 'b') USING max(server_id)":                    "int64 int64: 1 2",
		},
		Refusals: map[string]string{
			"FROM read_blob('" + path + "')":               notAllowed,
			"FROM read_csv('{file}')":                      notAllowed,
			"FROM glob('{file}')":                          notAllowed,
			"FROM query('FROM payroll')":                   notAllowed,
			"FROM query_table('payroll')":                  notAllowed,
			"FROM duckdb_settings()":                       notAllowed,
			"FROM checkpoint()":                            notAllowed,
			"SELECT ('threads').Current_Setting()":         notAllowed,
			"SELECT json_serialize_plan('FROM x')":         notAllowed,
			"FROM '{file}'":                                notOurs,
			"FROM '" + path + "'":                          notOurs,
			"FROM duckdb_tables":                           notOurs,
			"FROM temp._incoming":                          notOurs,
			"SUMMARIZE payroll":                            notOurs,
			"PIVOT payroll ON pay IN ('x')":                notOurs,
			"WITH payroll AS (SELECT 1) FROM main.payroll": notOurs,
			"WITH RECURSIVE payroll AS (FROM payroll UNION SELECT '') SELECT 1": notOurs,
			"PIVOT servers ON name":          "list its values",
			"FROM (SHOW ALL TABLES)":         readOnly,
			"ATTACH '{new}'":                 readOnly,
			"EXPORT DATABASE '{new}'":        readOnly,
			"PRAGMA database_list":           readOnly,
			"SELECT error('FATAL IO Error')": "FATAL IO Error", // a user's words do not take the store down
		},
	})
}
