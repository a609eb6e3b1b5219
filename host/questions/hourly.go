package questions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// hourlySQL stands in for a table, under its name. The whole hours of the range come from its rollup.
// What lies before and after them is rolled up on the spot, so the answer covers the same time.
const hourlySQL = `WITH rolled AS (
    SELECT * FROM %[2]s WHERE server_id = @server AND collection_time >= @rolled_from AND collection_time < @rolled_to
), rest AS (
    SELECT * FROM %[1]s WHERE server_id = @server AND %[3]s >= @from AND %[3]s < @rolled_from
    UNION ALL
    SELECT * FROM %[1]s WHERE server_id = @server AND %[3]s >= @rolled_to AND %[3]s < @to
), %[1]s AS (
    SELECT server_id, collection_time AS %[3]s, %[4]s FROM rolled
    UNION ALL
    SELECT server_id, greatest(to_timestamp(floor(date_part('epoch', %[3]s) / 3600) * 3600), @from), %[5]s FROM rest GROUP BY %[6]s
)
SELECT * FROM (%[7]s
) AS question`

// rolledSQL finds those whole hours. It is asked first, since DuckDB skips a table's other blocks only for bounds that are values.
const rolledSQL = `SELECT coalesce(min(collection_time), @to) AS first, coalesce(max(collection_time) + interval '1 hour', @to) AS last
FROM %s WHERE server_id = @server AND collection_time >= @from AND collection_time <= @to - interval '1 hour'`

// askHourly has no rows, and names the rollup as missing, if no host has made that yet.
func (q *Question) askHourly(ctx context.Context, store storage.Store, r Request, server int64, d *schemas.Declaration) (Answer, error) {
	rollup := d.Hourly().TableName()
	rolled := Question{Name: q.Name, Reads: []string{rollup}, SQL: fmt.Sprintf(rolledSQL, storage.Quote(rollup))}
	hours, err := rolled.ask(ctx, store, r, server)
	if err != nil || len(hours.Missing) > 0 {
		return hours, err
	}
	r.rolled, r.Bucket = [2]any(hours.Rows[0]), (r.Bucket+3599)/3600*3600
	hourly := q.hourly(d)
	return hourly.ask(ctx, store, r, server)
}

// hourly is the same question, put to the rollup of a collector's table.
func (q *Question) hourly(d *schemas.Declaration) Question {
	r, groups := d.RollupColumns(), []string{"1", "2"}
	var stored, computed []string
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
	if d.Kind == schemas.Counters {
		stored, computed = append(stored, "CAST(3600 AS double precision) AS interval_seconds"), append(computed, "sum(interval_seconds)")
	}
	hourly, rollup := *q, d.Hourly().TableName()
	hourly.Reads = append(slices.Clone(q.Reads), rollup)
	hourly.SQL = fmt.Sprintf(hourlySQL, storage.Quote(d.TableName()), storage.Quote(rollup), storage.Quote(TimeColumn(d)),
		strings.Join(stored, ", "), strings.Join(computed, ", "), strings.Join(groups, ", "), q.SQL)
	return hourly
}

// Ask puts a question to a store, with the values of a complete request. A rollup answers if it
// can, where the range is long or its rows have been purged. Collectors says which tables have one.
func (q *Question) Ask(ctx context.Context, store storage.Store, r Request, server int64, collectors []*schemas.Declaration) (Answer, error) {
	i := slices.IndexFunc(collectors, func(d *schemas.Declaration) bool { return d.TableName() == q.Reads[0] && len(d.Rollup) > 0 })
	if !q.Hourly || i < 0 {
		return q.ask(ctx, store, r, server)
	}
	if r.To.Sub(r.From) > longRange {
		answer, err := q.askHourly(ctx, store, r, server, collectors[i])
		if err != nil || len(answer.Missing) == 0 {
			return answer, err
		}
		return q.ask(ctx, store, r, server) // no host has made the rollup yet
	}
	answer, err := q.ask(ctx, store, r, server)
	if err != nil || len(answer.Rows) > 0 || len(answer.Missing) > 0 {
		return answer, err
	}
	if rolled, err := q.askHourly(ctx, store, r, server, collectors[i]); err != nil || len(rolled.Rows) > 0 {
		return rolled, err
	}
	return answer, nil
}
