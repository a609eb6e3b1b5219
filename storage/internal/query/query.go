// Package query is what both stores share in running a user's statement: its deadline,
// the list of tables that it may read, the refusals, and the batching of its result. Start at [Run].
package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

const (
	// Silence is how long a query may go without giving rows. A whole one has [storage.LongDeadline].
	Silence = 5 * time.Minute

	longestSQL = 1 << 20
)

// Runner is a session that can run a user's statement.
type Runner interface {
	storage.Session
	// Guard refuses a statement that could do more than read the tables.
	Guard(ctx context.Context, sql string, tables []string) error
	// Read runs a statement in a read-only transaction. The session is then good only for Close.
	Read(ctx context.Context, sql string, into *Result) error
	// Answer is Read for a question, whose result is small.
	Answer(ctx context.Context, question Bound, into *Result) error
}

// Run is [storage.Maintenance.Query] for a backend whose sessions are each a [Runner].
func Run(ctx context.Context, backend storage.Backend, sql string, into storage.Sink) error {
	switch {
	case len(sql) > longestSQL:
		return fmt.Errorf("the statement is longer than %d MiB; shorten it", longestSQL>>20)
	case !utf8.ValidString(sql) || strings.Contains(sql, "\x00"):
		return errors.New("the statement holds a NUL or is not UTF-8; remove that character")
	}
	const advice = "narrow it with a WHERE on collection_time"
	ctx, stop := context.WithTimeoutCause(ctx, storage.LongDeadline, fmt.Errorf("the query did not end within %s; %s", storage.LongDeadline, advice))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(Silence, func() { cancel(fmt.Errorf("the query gave no rows for %s; %s", Silence, advice)) })
	defer silence.Stop()

	err := run(ctx, backend, strings.TrimPrefix(sql, "\ufeff"), &Result{ctx: ctx, sink: into, silence: silence})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func run(ctx context.Context, backend storage.Backend, sql string, result *Result) error {
	session, err := backend.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	runner := session.(Runner)
	tables, err := ownTables(ctx, session)
	if err != nil {
		return err
	}
	if match := listing.FindStringSubmatch(sql); match != nil {
		sql, err = listingSQL(strings.ToLower(match[1]), tables)
	} else {
		err = runner.Guard(ctx, sql, tables)
	}
	if err != nil {
		return err
	}
	if err := runner.Read(ctx, sql, result); err != nil {
		return err
	}
	return result.flush(true)
}

const ownSchema = "table_catalog = current_database() AND table_schema = current_schema()"

// ownTables lists the host's tables and views, and every collector's table and rollup, loaded or not.
func ownTables(ctx context.Context, session storage.Session) ([]string, error) {
	list := func(sql string) (names []string, err error) {
		var name string
		err = session.Scan(ctx, storage.Statement{SQL: sql}, []any{&name}, func() error { names = append(names, name); return nil })
		return names, err
	}
	present, err := list("SELECT CAST(table_name AS text) FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'VIEW') AND " + ownSchema)
	if err != nil || !slices.Contains(present, "store_format") {
		return nil, err
	}
	recorded := "SELECT table_name FROM census UNION ALL SELECT table_name || '" + schemas.HourlySuffix + "' FROM census"
	if slices.Contains(present, "tidemark_views") { // a store that no host has migrated yet has none
		recorded += " UNION ALL SELECT name FROM tidemark_views"
	}
	own, err := list(recorded)
	return slices.DeleteFunc(present, func(name string) bool {
		return !slices.Contains(schemas.HostTables, name) && !slices.Contains(own, name) && !strings.HasPrefix(name, schemas.HostPrefix)
	}), err
}

// listing stands in for the catalogs, which also describe what is not Tidemark's.
var listing = regexp.MustCompile(`(?i)^\s*(?:show\s+tables|describe\s+"?(\w+)"?)[\s;]*$`)

// listingSQL lists a table's columns or, for no table, the tables.
func listingSQL(table string, tables []string) (string, error) {
	switch {
	case table == "" && len(tables) > 0:
		return "SELECT table_name FROM information_schema.tables WHERE " + ownSchema + " AND table_name IN " + Literals(tables) + " ORDER BY 1", nil
	case !slices.Contains(tables, table):
		return "", RefuseTable(table, tables)
	}
	return `SELECT column_name, CASE lower(data_type)
			WHEN 'boolean' THEN 'bool' WHEN 'bigint' THEN 'int64' WHEN 'double' THEN 'float64' WHEN 'double precision' THEN 'float64'
			WHEN 'varchar' THEN 'text' WHEN 'blob' THEN 'bytes' WHEN 'bytea' THEN 'bytes'
			WHEN 'numeric' THEN concat('decimal(', numeric_precision, ',', numeric_scale, ')')
			WHEN 'timestamp without time zone' THEN 'timestamp' WHEN 'timestamp with time zone' THEN 'timestamptz'
			ELSE lower(data_type) END AS type
		FROM information_schema.columns WHERE ` + ownSchema + " AND table_name IN " + Literals([]string{table}) + " ORDER BY ordinal_position", nil
}

// Literals makes an SQL list of tables' names.
func Literals(tables []string) string {
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = strings.ReplaceAll(table, "'", "''")
	}
	return "('" + strings.Join(quoted, "', '") + "')"
}

// Refusals that both stores give.
var (
	ErrNoStatement = errors.New("there is no statement; give one SELECT, or SHOW TABLES")
	ErrSeveral     = errors.New("a query is one statement, and this is several; run them one at a time")
	ErrNotSelect   = errors.New("a query is read-only: it must be one SELECT statement that changes nothing, SHOW TABLES, or DESCRIBE and a table's name")
	ErrParameters  = errors.New("a query takes no parameters; write each value into the statement")
)

// RefuseTable is the error for a name that is not one of the tables.
func RefuseTable(name string, tables []string) error {
	if len(tables) == 0 {
		return storage.ErrEmpty
	}
	return fmt.Errorf("%.200q is not one of Tidemark's tables, and a query can read no other; SHOW TABLES lists them, and DESCRIBE and a name gives the columns", name)
}

// Refuse is the error for a function, or the like, that could reach beyond the tables.
func Refuse(kind, name string) error {
	return fmt.Errorf("%s %.200q is not allowed: a query can only read Tidemark's tables and compute with their values", kind, name)
}
