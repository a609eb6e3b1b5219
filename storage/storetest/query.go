package storetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

// QueryCases is what one database adds to [RunQuery], by statement. In a statement,
// {file} is the path of a CSV file, and {new} a path at which nothing may appear.
type QueryCases struct {
	// Answers gives the column types and then the rows, as in "int64 text: 1 a; 2 b".
	Answers map[string]string
	// Refusals gives some words of the error.
	Refusals map[string]string
}

// ForeignTableSQL makes a table that is not Tidemark's, which [RunQuery] expects beside the store's own.
const ForeignTableSQL = "CREATE TABLE payroll AS SELECT 'confidential' AS pay"

const (
	notOurs    = "is not one of Tidemark's tables"
	notAllowed = "is not allowed"
	readOnly   = "read-only"
)

var sharedQueryCases = QueryCases{
	Answers: map[string]string{
		"SELECT name FROM servers ORDER BY name DESC;":                                                                                  "text: b; a",
		"/* why; */ select count(*) from SERVERS; -- ; DELETE FROM x":                                                                   "int64: 2",
		"\ufeffSELECT 'DROP TABLE servers; read_csv' -- :relid 1260":                                                                    "text: DROP TABLE servers; read_csv",
		`SELECT 1 AS a, 2 AS a, 3 AS " :relid 1260"`:                                                                                    "int64 int64 int64: 1 2 3",
		"SELECT id, price FROM sales":                                                                                                   "int64 decimal(9,2):",
		"VALUES (1), (2)":                                                                                                               "int64: 1; 2",
		"SELECT 1 UNION ALL (SELECT 2 EXCEPT SELECT 3) ORDER BY 1":                                                                      "int64: 1; 2",
		"SELECT sum(server_id), sum(server_id) + 0.5 > 3 FROM servers":                                                                  "int64 bool: 3 true",
		"SELECT sum(9223372036854775807) FROM servers":                                                                                  "decimal(38,0): 18446744073709551614",
		"SELECT sum(id) FROM sales":                                                                                                     "int64: NULL",
		"SELECT n FROM generate_series(1, 3) AS g (n)":                                                                                  "int64: 1; 2; 3",
		"SELECT unnest(ARRAY['x', ''])":                                                                                                 "text: x; ",
		"WITH payroll AS (SELECT 1), b AS (TABLE payroll) TABLE b":                                                                      "int64: 1",
		"SELECT s.name, count(id) FROM servers s LEFT JOIN sales USING (server_id) GROUP BY 1 ORDER BY 1":                               "text int64: a 0; b 0",
		"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT max(n) FROM r":                             "int64: 3",
		"SELECT rank() OVER w, lag(name) OVER w FROM servers WINDOW w AS (ORDER BY name) ORDER BY 1":                                    "int64 text: 1 NULL; 2 a",
		"SELECT string_agg(upper(name) || server_id, ',' ORDER BY name) FILTER (WHERE name ILIKE '_') FROM servers":                     "text: A1,B2",
		"SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY server_id::float8) FROM servers":                                            "float64: 1.5",
		"SELECT count(*) FROM collection_log WHERE collection_time > now() - interval '1 hour' OR collection_time::date = current_date": "int64: 0",
		"SELECT date_trunc('day', t), t AT TIME ZONE 'America/New_York', t::date, extract(hour FROM t) FROM (SELECT timestamptz '2026-11-01 06:30:00.5Z' AS t) AS x":                                   "timestamptz timestamp text int64: 2026-11-01T00:00:00Z 2026-11-01T01:30:00.5 2026-11-01 6",
		"SELECT count(*) OVER (ORDER BY t RANGE interval '1 hour' PRECEDING) FROM generate_series(timestamptz '2026-01-01 00:00:00Z', timestamptz '2026-01-01 02:00:00Z', interval '1 hour') AS g (t)": "int64: 1; 2; 2",
		"SELECT 0.1::real, 'NaN'::float8, (-12.5)::decimal(9,2), 'a'::bytea, ''::bytea, NULL, interval '90 minutes'":                                                                                   `float64 float64 decimal(9,2) bytes bytes text text: 0.1 NaN -12.50 \x61 \x NULL 01:30:00`,
		`SELECT '00112233-4455-6677-8899-aabbccddeeff'::uuid, '{"a": 1}'::json, 'infinity'::timestamp::text`:                                                                                           `text text text: 00112233-4455-6677-8899-aabbccddeeff {"a": 1} infinity`,
		"DESCRIBE Sales": "text text: server_id int64; collection_time timestamptz; id int64; price decimal(9,2)",
	},
	Refusals: map[string]string{
		"":                                        "no statement",
		"; -- nothing":                            "no statement",
		"SELEC 1":                                 "syntax error",
		"SELECT nothing FROM servers":             "nothing",
		"SELECT $1::bigint":                       "no parameters",
		"SELECT 1\x00; DELETE FROM servers":       "NUL",
		"SELECT 'infinity'::timestamp":            "cast the column to text",
		"SELECT 1; SELECT 2":                      "one statement",
		"COMMIT; DELETE FROM servers":             "statement",
		"DELETE FROM servers; SELECT 1":           "statement",
		"SELECT 1) AS x; DELETE FROM servers; --": "syntax error",
		"DELETE FROM servers":                     readOnly,
		"UPDATE servers SET name = name || 'x' RETURNING name": readOnly,
		"DROP TABLE servers":                   readOnly,
		"CREATE TEMPORARY TABLE t AS SELECT 1": readOnly,
		"SET TimeZone = 'Asia/Tokyo'":          readOnly,
		"SHOW TimeZone":                        readOnly,
		"CHECKPOINT":                           readOnly,
		"EXPLAIN ANALYZE DELETE FROM servers":  readOnly,
		"COPY servers TO '{new}'":              readOnly,
		"WITH gone AS (DELETE FROM servers RETURNING name) SELECT * FROM gone": readOnly,
		"SELECT * FROM payroll":                                                  notOurs,
		"DESCRIBE payroll":                                                       notOurs,
		"SELECT * FROM serverz":                                                  notOurs,
		"SELECT * FROM pg_catalog.pg_settings":                                   notOurs,
		"SELECT * FROM information_schema.tables":                                notOurs,
		"SELECT 1 FROM servers ORDER BY (SELECT pay FROM payroll)":               notOurs,
		"SELECT 1 FROM servers LIMIT (SELECT count(*) FROM payroll)":             notOurs,
		"SELECT * FROM generate_series(1, (SELECT count(*) FROM payroll))":       notOurs,
		"WITH payroll AS (SELECT * FROM payroll) SELECT * FROM payroll":          notOurs,
		"WITH a AS (TABLE payroll), payroll AS (SELECT 1) TABLE a":               notOurs,
		"SELECT * FROM (WITH payroll AS (SELECT 1) TABLE payroll) AS a, payroll": notOurs,
		"SELECT current_setting('TimeZone')":                                     notAllowed,
		"SELECT pg_sleep(60)":                                                    notAllowed,
	},
}

// RunQuery tests [storage.Store.Query] on a store that has never been prepared, in a database that has run [ForeignTableSQL].
func RunQuery(t *testing.T, store storage.Store, own QueryCases) {
	if _, err := answer(t.Context(), store, "SELECT * FROM servers"); !errors.Is(err, storage.ErrEmpty) {
		t.Errorf("a query of an empty store: %v, want %v", err, storage.ErrEmpty)
	}
	sales := &schemas.Declaration{Name: "sales", Kind: schemas.Snapshot, Columns: []schemas.Column{{Name: "id", Type: schemas.Int64}, {Name: "price", Type: "decimal(9,2)"}}}
	if err := store.Prepare(t.Context(), []*schemas.Declaration{sales}, []string{"a", "b"}); err != nil {
		t.Fatal(err)
	}
	both := []QueryCases{sharedQueryCases, own}
	t.Run("refusals", func(t *testing.T) { queryRefusals(t, store, both) })
	t.Run("answers", func(t *testing.T) { // after the refusals, so these also show that nothing changed
		for _, cases := range both {
			for sql, want := range cases.Answers {
				if got, err := answer(t.Context(), store, sql); err != nil || got != want {
					t.Errorf("%s\n got %q, %v\nwant %q", sql, got, err, want)
				}
			}
		}
	})
	t.Run("the list of tables", func(t *testing.T) {
		got, err := answer(t.Context(), store, "show tables;")
		if err != nil || !strings.HasPrefix(got, "text: census; checkpoints; collection_log; sales; servers; store_format; "+schemas.HostPrefix) {
			t.Errorf("got %q, %v", got, err)
		}
	})
	t.Run("questions", func(t *testing.T) { askQuestions(t, store) })
	t.Run("a long result comes in order, in batches", func(t *testing.T) { queryLongResult(t, store) })
	t.Run("an abandoned query frees its connection", func(t *testing.T) { queryAbandoned(t, store) })
}

func queryRefusals(t *testing.T, store storage.Store, both []QueryCases) {
	file, created := filepath.Join(t.TempDir(), "pay.csv"), filepath.Join(t.TempDir(), "new")
	if err := os.WriteFile(file, []byte("pay\nconfidential\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	paths := strings.NewReplacer("{file}", file, "{new}", created)
	for _, cases := range both {
		for sql, want := range cases.Refusals {
			got, err := answer(t.Context(), store, paths.Replace(sql))
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "confidential") || errors.Is(err, storage.ErrUnavailable) {
				t.Errorf("%s\n got %q, %v\nwant an error with %q", sql, got, err, want)
			}
		}
	}
	if _, err := os.Stat(created); err == nil {
		t.Error("a query made a file")
	}
}

func queryLongResult(t *testing.T, store storage.Store) {
	const count = 20_000
	next, largest := int64(count), 0
	sink := &querySink{each: func(b *rows.Batch) error {
		largest = max(largest, b.Size())
		for row := range b.Len() {
			if got := b.Vectors[0].Word(row); got != next {
				return fmt.Errorf("got row %d, want %d", got, next)
			}
			next--
		}
		return nil
	}}
	err := store.Query(t.Context(), fmt.Sprintf("SELECT n, repeat('x', 1000) FROM generate_series(1, %d) AS g (n) ORDER BY n DESC", count), sink)
	if err != nil || next != 0 || largest > 2*rows.BatchSize {
		t.Errorf("error %v, %d rows missing, a batch of %d bytes", err, next, largest)
	}
}

func queryAbandoned(t *testing.T, store storage.Store) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	const endless = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
	if _, err := answer(ctx, store, endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an endless query: %v, want its deadline", err)
	}
	full := errors.New("the disk is full")
	sink := &querySink{each: func(*rows.Batch) error { return full }}
	if err := store.Query(t.Context(), "SELECT repeat('x', 1000) FROM generate_series(1, 5000)", sink); !errors.Is(err, full) {
		t.Errorf("a failing sink: %v, want %v", err, full)
	}
	if err := store.Prepare(t.Context(), nil, []string{"c"}); err != nil {
		t.Errorf("a write afterwards: %v", err)
	}
}

type querySink struct {
	columns []schemas.Column
	each    func(*rows.Batch) error
}

func (s *querySink) Start(columns []schemas.Column) error {
	s.columns = slices.Clone(columns)
	return nil
}

func (s *querySink) Write(b *rows.Batch) error { return s.each(b) }

// answer writes a result as [QueryCases] does.
func answer(ctx context.Context, store storage.Store, sql string) (string, error) {
	var types, lines []string
	sink := &querySink{each: func(b *rows.Batch) error {
		for row := range b.Len() {
			var line strings.Builder
			for i := range b.Vectors {
				line.WriteString(" " + b.Vectors[i].Format(row))
			}
			lines = append(lines, line.String())
		}
		return nil
	}}
	err := store.Query(ctx, sql, sink)
	for _, column := range sink.columns {
		types = append(types, string(column.Type))
	}
	return strings.Join(types, " ") + ":" + strings.Join(lines, ";"), err
}
