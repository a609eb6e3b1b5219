package questions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Ask puts a question to a store, with the values of a complete request. A rollup answers if it
// can, where the range is long or its rows have been purged. Collectors says which tables have one.
func (q *Question) Ask(ctx context.Context, store storage.Store, r Request, server int64, collectors []*schemas.Declaration) (Answer, error) {
	i := slices.IndexFunc(collectors, func(d *schemas.Declaration) bool { return d.TableName() == q.Reads[0] && len(d.Rollup) > 0 })
	switch {
	case q.Hourly && q.Reads[0] == storage.LogTable:
		return q.askLog(ctx, store, r, server)
	case q.newestFirst:
		return q.askNewest(ctx, store, r, server)
	case !q.Hourly || i < 0:
		return q.ask(ctx, store, r, server)
	}
	d := collectors[i]
	if r.To.Sub(r.From) > longRange || d.RollsUpByText() && !q.isSeries() {
		if answer, rolled, err := q.askHourly(ctx, store, r, server, d); err != nil || rolled {
			return answer, err
		}
		return q.ask(ctx, store, r, server)
	}
	answer, err := q.ask(ctx, store, r, server)
	if err != nil || len(answer.Rows) > 0 || len(answer.Missing) > 0 {
		return answer, err
	}
	if rolled, _, err := q.askHourly(ctx, store, r, server, d); err != nil || len(rolled.Rows) > 0 {
		return rolled, err
	}
	return answer, nil
}

// askNewest tries a long range's last day first, since the store may have to sort all that it reads.
func (q *Question) askNewest(ctx context.Context, store storage.Store, r Request, server int64) (Answer, error) {
	if last := r; r.To.Sub(r.From) > longRange {
		last.From = r.To.Add(-day)
		if answer, err := q.ask(ctx, store, last, server); err != nil || answer.Truncated {
			return answer, err
		}
	}
	return q.ask(ctx, store, r, server)
}

func (q *Question) isSeries() bool { return slices.Contains(q.Parameters(), "bucket") }

// span is from one time up to another.
type span struct{ from, to time.Time }

// whole is the whole periods of a span. With none, it is empty and at the span's end.
func (s span) whole(period time.Duration) span {
	if whole := (span{s.from.Add(period - 1).Truncate(period), s.to.Truncate(period)}); whole.from.Before(whole.to) {
		return whole
	}
	return span{s.to, s.to}
}

func (s span) empty() bool { return !s.from.Before(s.to) }

var placeSQL = storage.PlacesSQL("@name", "server_id = @server")

// rolledHours finds the whole hours of a range that a table's rollup has.
// It is asked first, since DuckDB skips a table's other blocks only for bounds that are values.
func (q *Question) rolledHours(ctx context.Context, store storage.Store, r Request, server int64) (span, error) {
	hours, none := span{r.From, r.To}.whole(time.Hour), span{r.To, r.To}
	if hours.empty() {
		return none, nil
	}
	r.Name = q.Reads[0]
	place, err := (&Question{Name: q.Name, Reads: []string{storage.RollupsTable}, SQL: placeSQL}).ask(ctx, store, r, server)
	if err != nil || len(place.Rows) == 0 {
		return none, err
	}
	until, err := time.Parse(time.RFC3339, fmt.Sprint(place.Rows[0][1]))
	if hours.to = slices.MinFunc([]time.Time{hours.to, until}, time.Time.Compare); hours.empty() {
		return none, err
	}
	return hours, err
}

// askLog is for a question that reads the log's rollup itself, between @rolled_from and @rolled_to.
func (q *Question) askLog(ctx context.Context, store storage.Store, r Request, server int64) (answer Answer, err error) {
	if r.rolled, err = q.rolledHours(ctx, store, r, server); err != nil {
		return answer, err
	}
	whole := *q
	if r.rolled.empty() {
		whole.SQL = fmt.Sprintf("WITH %s AS (%s) SELECT * FROM (%s\n) AS question", storage.StretchesTable, storage.NoStretchesSQL(), q.SQL)
	}
	return whole.ask(ctx, store, r, server)
}

// askHourly gives no answer where the rollup has no whole hour of the range.
func (q *Question) askHourly(ctx context.Context, store storage.Store, r Request, server int64, d *schemas.Declaration) (answer Answer, rolled bool, err error) {
	if r.rolled, err = q.rolledHours(ctx, store, r, server); err != nil || r.rolled.empty() {
		return answer, false, err
	}
	step := int64(3600)
	if d.RollsUpByText() && !slices.Contains(q.Parameters(), "id") && r.To.Sub(r.From) > longerRange {
		step *= 24
	}
	r.Bucket = (r.Bucket + step - 1) / step * step
	hourly := q.hourly(d, d.RollsUpByText() && (!q.isSeries() || r.Bucket%86400 == 0))
	answer, err = hourly.ask(ctx, store, r, server)
	return answer, len(answer.Missing) == 0, err
}

// hourlySQL stands in for a table, under its name. The whole hours of the range come from its rollup.
// What lies before and after them is rolled up on the spot, so the answer covers the same time.
const hourlySQL = `WITH rolled AS (
    %[2]s
), rest AS (
    SELECT * FROM %[1]s WHERE server_id = @server AND %[3]s >= @from AND %[3]s < @rolled_from
    UNION ALL
    SELECT * FROM %[1]s WHERE server_id = @server AND %[3]s >= @rolled_to AND %[3]s < @to
), %[1]s AS (
    SELECT server_id, %[4]s FROM rolled
    UNION ALL
    SELECT server_id, %[5]s FROM rest GROUP BY server_id, %[6]s
)
SELECT * FROM (%[7]s
) AS question`

// hourly is the same question, put to the rollup of a collector's table.
func (q *Question) hourly(d *schemas.Declaration, byDay bool) Question {
	r, stamp := d.RollupColumns(), storage.Quote(TimeColumn(d))
	hour := "to_timestamp(floor(date_part('epoch', " + stamp + ") / 3600) * 3600)"
	stored, computed, groups := []string{"collection_time AS " + stamp}, []string{"greatest(" + hour + ", @from)"}, []string{hour}
	if d.RollsUpByText() {
		stored, computed = []string{schemas.LastTimeColumn + " AS " + stamp}, []string{"max(" + stamp + ")"}
	}
	add := func(name, aggregate string) {
		stored, computed = append(stored, storage.Quote(name)), append(computed, aggregate+"("+storage.Quote(name)+")")
	}
	for _, c := range r.Groups {
		add(c.Name, "")
		groups = append(groups, storage.Quote(c.Name))
	}
	for _, c := range r.Sums {
		add(c.Name+schemas.DeltaSuffix, "sum")
	}
	for _, c := range r.Means {
		add(c.Name, "avg")
	}
	if d.Kind == schemas.Counters && !byDay {
		// Keys that the rollup adds together cover the same time.
		covered := fmt.Sprintf("least(sum(interval_seconds), date_part('epoch', max(%s) - min(%[1]s)) + max(interval_seconds))", stamp)
		stored, computed = append(stored, "CAST(3600 AS double precision) AS interval_seconds"), append(computed, covered)
	}
	hourly := *q
	between := func(table *schemas.Declaration, from, to string) string {
		if !slices.Contains(hourly.Reads, table.Table) {
			hourly.Reads = append(slices.Clip(hourly.Reads), table.Table)
		}
		return fmt.Sprintf("SELECT * FROM %s WHERE server_id = @server AND collection_time >= @%s AND collection_time < @%s", storage.Quote(table.Table), from, to)
	}
	rolled := []string{between(d.Hourly(), "rolled_from", "rolled_to")}
	if byDay {
		rolled = []string{between(d.Hourly(), "rolled_from", "days_from"), between(d.Daily(), "days_from", "days_to"), between(d.Hourly(), "days_to", "rolled_to")}
	}
	hourly.SQL = fmt.Sprintf(hourlySQL, storage.Quote(d.TableName()), strings.Join(rolled, " UNION ALL "), stamp,
		strings.Join(stored, ", "), strings.Join(computed, ", "), strings.Join(groups, ", "), cmp.Or(q.coarser, q.SQL))
	return hourly
}
