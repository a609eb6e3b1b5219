package storage

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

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

// maximaAsk is one call of [Store.Maxima], and maximaKind what the calls that share a statement have in common.
type (
	maximaAsk struct {
		server    int64
		databases []string
		horizon   watermark.Clock
	}
	maximaKind struct {
		rule  *watermark.Rule
		whole bool
	}
)

// maxima spells the five maxima of rule 1, each of a column among the rows that meet a condition.
func maxima(rule *watermark.Rule, horizon watermark.Clock, spell func(column, where string) string) string {
	w, current := rule.Watermark, within(rule, horizon, math.MaxInt64)
	return joinEach([][2]string{
		{w.UTCTwin, current}, {w.Column, current}, {w.NumericTwin, current}, {w.Column, current + " AND " + KeylessSQL(rule.Declaration, "")}, {w.Column, "true"},
	}, ", ", func(of [2]string) string {
		if of[0] == "" {
			return "NULL"
		}
		return spell(Quote(of[0]), of[1])
	})
}

func (s *store) Maxima(ctx context.Context, rule *watermark.Rule, server int64, databases []string, horizon watermark.Clock) ([]watermark.Maxima, error) {
	kind, ask := maximaKind{rule, slices.Equal(databases, []string{""})}, maximaAsk{server, databases, horizon}
	if len(s.backend.Indexes(rule.Declaration)) > 0 {
		found, err := s.readMaxima(ctx, []maximaAsk{ask}, s.indexedMaxima(kind, ask))
		return found[0], err
	}
	return s.maximaReads.ask(ctx, kind, ask, func(ctx context.Context, asks []maximaAsk) ([][]watermark.Maxima, error) {
		return s.readMaxima(ctx, asks, s.scannedMaxima(kind, asks))
	})
}

// indexedMaxima makes each maximum a subquery of its own, and so one step down its own index.
func (s *store) indexedMaxima(kind maximaKind, ask maximaAsk) Statement {
	scope, from := "server_id = "+itoa(ask.server), "(SELECT CAST('' AS text) AS _database) s"
	var databases *rows.Batch
	if !kind.whole {
		scope, from = scope+" AND ("+DatabaseSQL(kind.rule.Declaration, "")+" = s._database)", Incoming+" s"
		databases = rows.NewBatch(columns("_database text"))
		for _, database := range ask.databases {
			databases.Vectors[0].AppendString(database)
		}
	}
	selected := maxima(kind.rule, ask.horizon, func(column, where string) string {
		return fmt.Sprintf("(SELECT max(%s) FROM %s t WHERE %s AND %s)", column, s.source(kind.rule.TableName()), scope, where)
	})
	return Statement{SQL: fmt.Sprintf("SELECT CAST(%d AS bigint), s._database, %s FROM %s", ask.server, selected, from), Incoming: databases}
}

// scannedMaxima is for a store without indexes, which reads the columns once for all servers that ask together.
func (s *store) scannedMaxima(kind maximaKind, asks []maximaAsk) Statement {
	database, horizon := "CAST('' AS text)", asks[0].horizon
	if !kind.whole {
		database = DatabaseSQL(kind.rule.Declaration, "")
	}
	servers := make([]int64, len(asks))
	for i, ask := range asks { // under the earliest horizon a mark can only lag
		servers[i], horizon = ask.server, watermark.Clock{UTC: min(horizon.UTC, ask.horizon.UTC), Local: min(horizon.Local, ask.horizon.Local)}
	}
	selected := maxima(kind.rule, horizon, func(column, where string) string { return "max(" + column + ") FILTER (WHERE " + where + ")" })
	return Statement{SQL: fmt.Sprintf("SELECT server_id, %s, %s FROM %s t WHERE %s GROUP BY 1, 2", database, selected, s.source(kind.rule.TableName()), serversIn(servers))}
}

func (s *store) readMaxima(ctx context.Context, asks []maximaAsk, statement Statement) ([][]watermark.Maxima, error) {
	var stream Stream
	var m watermark.Maxima
	found := map[Stream]watermark.Maxima{}
	into := []any{&stream.Server, &stream.Database, (*point)(&m.Twin), (*point)(&m.Column), (*point)(&m.Number), (*point)(&m.Keyless), (*point)(&m.Latest)}
	err := s.with(ctx, func(c session) error {
		return c.scan(ctx, statement, into, func() error { found[stream] = m; return nil })
	})
	answers := make([][]watermark.Maxima, len(asks))
	for i, ask := range asks {
		for _, database := range ask.databases {
			m, hasRows := found[Stream{Server: ask.server, Database: database}]
			if none := watermark.None; !hasRows {
				m = watermark.Maxima{Column: none, Twin: none, Number: none, Keyless: none, Latest: none}
			}
			answers[i] = append(answers[i], m)
		}
	}
	return answers, err
}
