package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/storage/internal/query"
)

// harmless matches the built-in functions that are not immutable only because
// they depend on the clock, the time zone, the locale or chance.
const harmless = `^(now|(clock|statement|transaction)_timestamp|timeofday|age|extract|overlaps|in_range|timezone|generate_series|random|random_normal|gen_random_uuid` +
	`|(date|time|timetz|timestamp|timestamptz|interval)(_\w+)?|make_timestamptz|to_(char|date|number|timestamp|jsonb?|tsvector|tsquery)|(plain|phrase|websearch_)to_tsquery` +
	`|concat|concat_ws|format|length|quote_literal|quote_nullable|convert(_from|_to)?|money|numeric|xml|xml_is_well_formed|pg_typeof|pg_column_size` +
	`|array_to_(string|json)|row_to_json|jsonb?_\w+|anytextcat|textanycat|ts_match_\w+|version|bernoulli|system)$`

// firstRefusedSQL finds what a view uses that a query may not. Its stored tree names every relation, function and type,
// built-in ones too; pg_depend adds the operators and types that others have defined, which can run their code.
const firstRefusedSQL = `
WITH rule AS (SELECT oid, ev_class, ev_action::text AS tree FROM pg_catalog.pg_rewrite WHERE ev_class = $1::text::regclass),
used AS (
    SELECT DISTINCT CASE WHEN part[1] = 'relid' THEN 'table' WHEN part[1] ~ 'type' THEN 'type' ELSE 'function' END AS kind, id::oid
    FROM rule, regexp_matches(tree, ':(relid|\w*funcid|\w+fnoid|tsmhandler|\w+RangeFunc|\w*type(?:s|id)?) (?:\(o )?(\d+(?: \d+)*)', 'g') AS part,
        unnest(string_to_array(part[2], ' ')) AS id
),
own AS (
    SELECT c.oid, c.reltype FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = current_schema() AND c.relname = ANY ($2::text[])
)
SELECT kind, id::regclass::text FROM used, rule
WHERE kind = 'table' AND id NOT IN (0, ev_class) AND id NOT IN (SELECT oid FROM own)
UNION ALL
SELECT kind, proname::text FROM used JOIN pg_catalog.pg_proc p ON p.oid = id
WHERE kind = 'function' AND NOT (id < 16384 AND pronamespace = 'pg_catalog'::regnamespace AND (provolatile = 'i' AND proname !~ '^pg_(?!size_|lsn)' OR proname ~ $3))
UNION ALL
SELECT kind, typname::text FROM used JOIN pg_catalog.pg_type t ON t.oid = id -- these print names from the catalogs
WHERE kind = 'type' AND typname ~ '^_?(reg|aclitem|pg_(?!lsn))' AND typnamespace = 'pg_catalog'::regnamespace
UNION ALL
SELECT 'the use of', pg_catalog.pg_describe_object(refclassid, refobjid, 0) FROM pg_catalog.pg_depend, rule
WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND objid = rule.oid AND refobjid >= 16384 AND refobjid <> ev_class
    AND refobjid NOT IN (SELECT oid FROM own UNION ALL SELECT reltype FROM own)
LIMIT 1`

// Guard makes the statement the body of a view, judges the tree that the server stores for it, and rolls the view back.
// Neither a read-only transaction nor SET ROLE would hold a superuser.
func (s *session) Guard(ctx context.Context, sql string, tables []string) error {
	if err := s.beginQuery(ctx); err != nil {
		return err
	}
	description, err := s.pg.Prepare(ctx, "", sql, nil)
	switch {
	case err != nil:
		return s.explainParse(err, tables)
	case len(description.ParamOIDs) > 0:
		return query.ErrParameters
	case blank.MatchString(sql):
		return query.ErrNoStatement
	case len(description.Fields) == 0:
		return query.ErrNotSelect
	}
	view, err := s.createView(ctx, sql, len(description.Fields))
	if err != nil {
		return err
	}
	var kind, name string
	switch err := s.conn.QueryRow(ctx, firstRefusedSQL, view, tables, harmless).Scan(&kind, &name); {
	case errors.Is(err, pgx.ErrNoRows):
		return s.classify(s.pg.Exec(ctx, "ROLLBACK TO SAVEPOINT guard").Close())
	case err != nil:
		return s.classify(err)
	case kind == "table":
		return query.RefuseTable(name, tables)
	}
	return query.Refuse(kind, name)
}

// These choose the words of a refusal, never whether there is one.
var (
	blank        = regexp.MustCompile(`^(?:[\s;]|--.*|/\*(?s:.*?)\*/)*$`)
	missingTable = regexp.MustCompile(`^relation "(.*)" does not exist$`)
)

func (s *session) explainParse(err error, tables []string) error {
	if verdict, ok := errors.AsType[*pgconn.PgError](err); ok {
		if verdict.Routine == "exec_parse_message" && verdict.Code == "42601" {
			return query.ErrSeveral
		}
		if match := missingTable.FindStringSubmatch(verdict.Message); match != nil {
			return query.RefuseTable(match[1], tables)
		}
	}
	return s.explain(err)
}

// createView names the view's columns itself, since a result's own may repeat.
func (s *session) createView(ctx context.Context, sql string, columns int) (string, error) {
	results, err := s.pg.Exec(ctx, "SAVEPOINT guard; SELECT pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMP')").ReadAll()
	if err != nil {
		return "", s.classify(err)
	}
	view := "_query_" + strings.ToLower(rand.Text())
	if string(results[1].Rows[0][0]) == "t" { // otherwise it goes in the store's schema, where the login may create tables
		view = "pg_temp." + view
	}
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprintf("c%d", i+1)
	}
	_, err = s.pg.ExecParams(ctx, "CREATE VIEW "+view+" ("+strings.Join(names, ", ")+") AS\n"+sql, nil, nil, nil, nil).Close()
	if verdict, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch verdict.Code {
		case "42601", "0A000": // it parsed alone, so it is a statement that no view can hold
			return "", query.ErrNotSelect
		case "42P16":
			return "", errors.New("a result column is a record, or comes from a function that returns nothing, which is not allowed; cast it to text")
		}
	}
	return view, s.explain(err)
}
