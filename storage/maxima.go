package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// scope selects a server's rows, or those of each of its databases in turn.
type scope struct {
	table    string
	where    string
	from     string // of the outer SELECT, with an ordinal in s._row
	incoming *rows.Batch
}

func (s *store) scopeOf(rule *watermark.Rule, server int64, databases []string) scope {
	in := scope{table: s.source(rule.TableName()), where: "server_id = " + itoa(server), from: "(SELECT CAST(0 AS bigint) AS _row) s"}
	if slices.Equal(databases, []string{""}) {
		return in
	}
	in.incoming, in.from = rows.NewBatch(columns("_row int64", "_database text")), Incoming+" s"
	for i, database := range databases {
		in.incoming.Vectors[0].AppendWord(int64(i))
		in.incoming.Vectors[1].AppendString(database)
	}
	in.where += " AND (" + DatabaseSQL(rule.Declaration, "") + " = s._database)"
	return in
}

// maxSQL is a subquery of its own, so that each maximum is one step down its own index.
func (s scope) maxSQL(column, where string) string {
	if column == "" {
		return "NULL"
	}
	return fmt.Sprintf("(SELECT max(%s) FROM %s t WHERE %s AND %s)", Quote(column), s.table, s.where, where)
}

// within is true of a row that is past neither reading of a clock, or past an id. A NULL is past nothing.
func within(rule *watermark.Rule, limit watermark.Clock, id watermark.Point) string {
	notPast := func(column string, frame watermark.Frame) string {
		bound := limit.In(frame)
		if frame == watermark.NoFrame {
			bound = id
		}
		return fmt.Sprintf("(%s IS NULL OR %[1]s <= %s)", Quote(column), pointLiteral(bound, frame))
	}
	where := notPast(rule.Watermark.Column, rule.ColumnFrame)
	if twin := rule.Watermark.UTCTwin; twin != "" {
		where += " AND " + notPast(twin, watermark.UTC)
	}
	return where
}

func (s *store) Maxima(ctx context.Context, rule *watermark.Rule, server int64, databases []string, horizon watermark.Clock) ([]watermark.Maxima, error) {
	w, in, current := rule.Watermark, s.scopeOf(rule, server, databases), within(rule, horizon, math.MaxInt64)
	sql := "SELECT " + strings.Join([]string{
		"s._row",
		in.maxSQL(w.UTCTwin, current),
		in.maxSQL(w.Column, current),
		in.maxSQL(w.NumericTwin, current),
		in.maxSQL(w.Column, current+" AND "+KeylessSQL(rule.Declaration, "")),
		in.maxSQL(w.Column, "true"),
	}, ", ") + " FROM " + in.from
	found := make([]watermark.Maxima, len(databases))
	var row int64
	var m watermark.Maxima
	into := []any{&row, (*point)(&m.Twin), (*point)(&m.Column), (*point)(&m.Number), (*point)(&m.Keyless), (*point)(&m.Latest)}
	return found, s.with(ctx, func(c session) error {
		return c.scan(ctx, Statement{SQL: sql, Incoming: in.incoming}, into, func() error { found[row] = m; return nil })
	})
}
