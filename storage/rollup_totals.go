package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// totals is the SQL that makes a rollup's rows: the time to group by, and the aggregates in the order of [schemas.Declaration.Hourly].
type totals struct {
	instant    string
	aggregates []string
}

func rawTotals(d *schemas.Declaration) totals {
	t, r := totals{instantSQL(d), []string{"count(*)"}}, d.RollupColumns()
	for _, c := range r.Sums {
		t.add("sum(CAST(%s AS double precision))", Quote(c.Name+schemas.DeltaSuffix))
	}
	for _, c := range r.Means {
		t.add("sum(CAST(%s AS double precision)) / nullif(count(%[1]s), 0), CAST(max(%[1]s) AS double precision), count(%[1]s)", Quote(c.Name))
	}
	if d.RollsUpByText() {
		t.add("max(%s)", t.instant)
	}
	return t
}

func mergedTotals(d *schemas.Declaration) totals {
	t, r := totals{schemas.CollectionTimeColumn, []string{"CAST(sum(samples) AS bigint)"}}, d.RollupColumns()
	for _, c := range r.Sums {
		t.add("sum(%s)", Quote(c.Name+schemas.DeltaSuffix))
	}
	for _, c := range r.Means {
		t.add("sum(%s * %s) / nullif(CAST(sum(%[2]s) AS bigint), 0), max(%s), CAST(sum(%[2]s) AS bigint)", Quote(c.Name), Quote(c.Name+schemas.CountSuffix), Quote(c.Name+schemas.MaxSuffix))
	}
	if d.RollsUpByText() {
		t.add("max(%s)", schemas.LastTimeColumn)
	}
	return t
}

func (t *totals) add(format string, columns ...any) {
	t.aggregates = append(t.aggregates, fmt.Sprintf(format, columns...))
}

const day = 24 * time.Hour

// level is one table of a rollup, and the time that each of its rows covers.
type level struct {
	*schemas.Declaration
	period time.Duration
}

// addRows adds some of a collector's rows to each table of its rollup.
func (c session) addRows(ctx context.Context, d *schemas.Declaration, from string, incoming *rows.Batch) error {
	for i, table := range d.RollupTables() {
		l := level{table, []time.Duration{time.Hour, day}[i]}
		b, err := c.addUp(ctx, d, l, rawTotals(d), from, incoming)
		if err == nil {
			err = c.merge(ctx, d, l, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addUp reads rows for a level's table, with each server's together, as they are read.
// They pass through the host so that every statement stays one that Citus can plan.
func (c session) addUp(ctx context.Context, d *schemas.Declaration, l level, t totals, from string, incoming *rows.Batch) (*rows.Batch, error) {
	groups := []string{schemas.ServerIDColumn, periodSQL(t.instant, l.period)}
	for _, column := range d.RollupColumns().Groups {
		if column.Type.Base() == schemas.Decimal { // each driver has a type of its own for it
			groups = append(groups, "CAST("+Quote(column.Name)+" AS text)")
		} else {
			groups = append(groups, Quote(column.Name))
		}
	}
	b := rows.NewBatch(slices.Concat(sharedColumns, l.Columns))
	values, into := anyValues(len(b.Vectors))
	var periods int64
	into[1] = &periods
	sql := fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY %[1]s ORDER BY 1, 2", strings.Join(groups, ", "), strings.Join(t.aggregates, ", "), from)
	return b, c.scan(ctx, Statement{SQL: sql, Incoming: incoming, Long: true}, into, func() error {
		values[1] = startOf(periods * int64(l.period/time.Hour))
		return b.AppendRow(values...)
	})
}

// anyValues gives room for a row of any types, and what to scan it into.
func anyValues(n int) (values, into []any) {
	values, into = make([]any, n), make([]any, n)
	for i := range into {
		into[i] = &values[i]
	}
	return values, into
}

// merge stores a level's rows, and adds them to any that its table has for their periods.
func (c session) merge(ctx context.Context, d *schemas.Declaration, l level, b *rows.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	var servers, starts []int64
	for row := range b.Len() {
		servers, starts = append(servers, b.Vectors[0].Word(row)), append(starts, b.Vectors[1].Word(row))
	}
	slices.Sort(servers)
	span := Slice{Servers: slices.Compact(servers), From: time.UnixMicro(slices.Min(starts)), Before: time.UnixMicro(slices.Max(starts)).Add(l.period)}
	touched := Quote(l.Table) + " WHERE " + span.where()
	had, err := list[bool](ctx, c, Statement{SQL: "SELECT true FROM " + touched + " LIMIT 1"})
	if err == nil {
		err = c.append(ctx, l.Table, Segment{Batch: b})
	}
	if err != nil || len(had) == 0 {
		return err
	}
	if b, err = c.addUp(ctx, d, l, mergedTotals(d), touched, nil); err != nil {
		return err
	}
	if _, err := c.exec(ctx, Statement{SQL: "DELETE FROM " + touched, Long: true}); err != nil {
		return err
	}
	return c.append(ctx, l.Table, Segment{Batch: b})
}
