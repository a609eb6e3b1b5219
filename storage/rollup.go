package storage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// A row enters its table's rollup once, under the table's lock, by whichever comes first: the server's place moves
// past the row's collection time, the row is written behind that place, or it is purged ahead of it.

// RollupsTable holds each server's place in each rollup.
const RollupsTable = schemas.HostPrefix + "rollups"

// A row for server 0 records that Tidemark made the hourly table, so that another's of that name is never purged.
const hourlyTablesSQL = "SELECT table_name || '" + schemas.HourlySuffix + "' FROM " + RollupsTable + " WHERE server_id = 0"

// RollupDelay is how long after an hour's end it is rolled up. Hosts' clocks must agree within it.
const RollupDelay = 5 * time.Minute

// places is the collection time up to which each server's rows are rolled up. It is zero before the first are.
type places map[int64]time.Time

func (c session) places(ctx context.Context, d *schemas.Declaration, servers []int64) (places, error) {
	found := places{}
	var server int64
	var until point
	sql := fmt.Sprintf("SELECT server_id, rolled_until FROM %s WHERE table_name = %s AND %s", RollupsTable, nameLiteral(d.TableName()), serversIn(servers))
	return found, c.scan(ctx, Statement{SQL: sql}, []any{&server, &until}, func() error {
		found[server] = until.time()
		c.noteRolled(until.time())
		return nil
	})
}

func (s *store) noteRolled(until time.Time) {
	for known := s.rolled.Load(); known < until.UnixMicro() && !s.rolled.CompareAndSwap(known, until.UnixMicro()); {
		known = s.rolled.Load()
	}
}

// behind lists those of the servers whose place is before a time.
func (p places) behind(servers []int64, before time.Time) []int64 {
	return slices.DeleteFunc(slices.Clone(servers), func(server int64) bool { return !p[server].Before(before) })
}

// unrolledSQL is true of the servers' rows that are at or past their places.
func (p places) unrolledSQL(servers []int64) string {
	byPlace := map[time.Time][]int64{}
	for _, server := range servers {
		byPlace[p[server]] = append(byPlace[p[server]], server)
	}
	times := slices.SortedFunc(maps.Keys(byPlace), time.Time.Compare)
	return fmt.Sprintf("collection_time >= %s AND (%s)", timeLiteral(times[0]), joinEach(times, " OR ", func(place time.Time) string {
		return serversIn(byPlace[place]) + " AND collection_time >= " + timeLiteral(place)
	}))
}

func (s *store) Unrolled(ctx context.Context, t Table, servers []int64, before time.Time, size int64) (cut []Slice, err error) {
	err = s.with(ctx, func(c session) error {
		p, err := c.places(ctx, t.RolledUp, servers)
		if servers = p.behind(servers, before); err != nil || len(servers) == 0 {
			return err
		}
		cut, err = c.divide(ctx, t, p.unrolledSQL(servers), before, size)
		// The last slice also moves the places of servers without rows, or each search would start from the same old time.
		cut = append(cut[:max(len(cut)-1, 0)], Slice{Servers: servers, Before: before})
		return err
	})
	return cut, err
}

func (c session) RollUp(ctx context.Context, t Table, s Slice) error {
	moving, err := c.addUnrolled(ctx, t.RolledUp, Slice{Servers: s.Servers, Before: s.Before})
	if err != nil || len(moving) == 0 {
		return err
	}
	c.noteRolled(s.Before)
	if _, err := c.exec(ctx, Statement{SQL: fmt.Sprintf("DELETE FROM %s WHERE table_name = %s AND %s", RollupsTable, nameLiteral(t.Name), serversIn(moving))}); err != nil {
		return err
	}
	moved := rowWriter{Batch: rows.NewBatch(columns("server_id int64", "table_name text", "rolled_until timestamptz"))}
	for _, server := range moving {
		moved.next().AppendWord(server)
		moved.next().AppendString(t.Name)
		moved.time(s.Before)
	}
	return c.append(ctx, RollupsTable, Segment{Batch: moved.Batch})
}

// addUnrolled adds a slice's rows that are at or past their server's place, and lists the servers that can have any.
func (c session) addUnrolled(ctx context.Context, d *schemas.Declaration, s Slice) ([]int64, error) {
	p, err := c.places(ctx, d, s.Servers)
	if s.Servers = p.behind(s.Servers, s.Before); err != nil || len(s.Servers) == 0 {
		return nil, err
	}
	totals, err := c.hourly(ctx, d, rawTotals(d), Quote(d.TableName())+" WHERE "+s.where()+" AND "+p.unrolledSQL(s.Servers), nil)
	if err != nil {
		return nil, err
	}
	return s.Servers, c.addHours(ctx, d, totals)
}

// rollUpLate adds the rows that are about to be written behind their server's place: after an outage, or by an import.
// No place is within the current hour, so the usual run costs no statement.
func (c session) rollUpLate(ctx context.Context, d *schemas.Declaration, parts []Part) error {
	if len(d.Rollup) == 0 {
		return nil
	}
	furthest := max(time.Now().Truncate(time.Hour).UnixMicro(), c.rolled.Load())
	var servers []int64
	for _, part := range parts {
		if part.At.UnixMicro() < furthest {
			servers = append(servers, part.Server)
		}
	}
	if len(servers) == 0 {
		return nil
	}
	p, err := c.places(ctx, d, servers)
	var late []*rows.Batch
	for i, part := range parts {
		if part.At.Before(p[part.Server]) {
			late = append(late, newRows(parts[i:i+1])...)
		}
	}
	if err != nil || len(late) == 0 {
		return err
	}
	from := Incoming + " WHERE NOT (" + p.unrolledSQL(servers) + ")"
	if part := parts[0]; part.At.IsZero() {
		from, err = c.withoutPurgedHours(ctx, d, part.Server, p[part.Server], from, late[0])
	}
	if err != nil {
		return err
	}
	totals, err := c.hourly(ctx, d, rawTotals(d), from, rows.Concat(late))
	if err != nil {
		return err
	}
	return c.addHours(ctx, d, totals)
}

// newRows gives the rows that one part stores, if any, with their server and collection time.
func newRows(part []Part) []*rows.Batch {
	b := selectRows(part, watermark.New, func(*Part) bool { return true }).batch
	if b == nil {
		return nil
	}
	if at := part[0].At; !at.IsZero() {
		times := rows.NewVector(sharedColumns[1])
		for range b.Len() {
			times.AppendWord(at.UnixMicro())
		}
		b.Vectors = append(b.Vectors, times)
	}
	return []*rows.Batch{b}
}

// withoutPurgedHours narrows an import's rows to the hours of which the rollup counts no more rows than the table holds.
// Of any other hour, the import may bring back rows that were rolled up and purged.
func (c session) withoutPurgedHours(ctx context.Context, d *schemas.Declaration, server int64, place time.Time, from string, imported *rows.Batch) (string, error) {
	hour := hourSQL(instantSQL(d))
	hours, err := list[int64](ctx, c, Statement{SQL: "SELECT DISTINCT " + hour + " FROM " + from, Incoming: imported})
	if err != nil || len(hours) == 0 {
		return from, err
	}
	span := Slice{Servers: []int64{server}, From: startOf(slices.Min(hours)), Before: startOf(slices.Max(hours) + 1)}
	rolled := Slice{Servers: span.Servers, From: span.From, Before: place}
	if !d.Kind.Watermarked() && span.Before.Before(place) {
		rolled = span
	}
	purged, err := list[int64](ctx, c, Statement{Long: true, SQL: fmt.Sprintf(
		"SELECT h FROM (SELECT %s AS h, samples AS n FROM %s WHERE %s UNION ALL SELECT %s, -1 FROM %s WHERE %s) counts GROUP BY h HAVING sum(n) > 0",
		hourSQL("collection_time"), Quote(d.Hourly().Table), span.where(), hour, Quote(d.TableName()), rolled.where())})
	if len(purged) > 0 {
		from += " AND " + hour + " NOT IN (" + joinEach(purged, ", ", itoa) + ")"
	}
	return from, err
}

// instantSQL is the time by which a row belongs to an hour: an event's own if it has one in UTC, and never after its collection.
func instantSQL(d *schemas.Declaration) string {
	if stamp := cmp.Or(d.Watermark.UTCTwin, d.Watermark.Column); d.TypeOf(stamp) == schemas.TimestampTZ {
		return "least(" + Quote(stamp) + ", collection_time)"
	}
	return schemas.CollectionTimeColumn
}

// totals is the SQL that makes hourly rows: the time to group by, and the aggregates in the order of [schemas.Declaration.Hourly].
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
	return t
}

func (t *totals) add(format string, columns ...any) {
	t.aggregates = append(t.aggregates, fmt.Sprintf(format, columns...))
}

// hourly reads rows for the hourly table. They pass through the host so that every statement stays one that Citus can plan.
func (c session) hourly(ctx context.Context, d *schemas.Declaration, t totals, from string, incoming *rows.Batch) (*rows.Batch, error) {
	groups := []string{schemas.ServerIDColumn, hourSQL(t.instant)}
	for _, column := range d.RollupColumns().Groups {
		if column.Type.Base() == schemas.Decimal { // each driver has a type of its own for it
			groups = append(groups, "CAST("+Quote(column.Name)+" AS text)")
		} else {
			groups = append(groups, Quote(column.Name))
		}
	}
	b := rows.NewBatch(slices.Concat(sharedColumns, d.Hourly().Columns))
	values, into := make([]any, len(b.Vectors)), make([]any, len(b.Vectors))
	for i := range into {
		into[i] = &values[i]
	}
	var hour int64
	into[1] = &hour
	sql := fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY %[1]s", strings.Join(groups, ", "), strings.Join(t.aggregates, ", "), from)
	return b, c.scan(ctx, Statement{SQL: sql, Incoming: incoming, Long: true}, into, func() error {
		values[1] = startOf(hour)
		return b.AppendRow(values...)
	})
}

// addHours stores hourly rows, and merges them with any that the table has for their hours.
func (c session) addHours(ctx context.Context, d *schemas.Declaration, b *rows.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	var servers, starts []int64
	for row := range b.Len() {
		servers, starts = append(servers, b.Vectors[0].Word(row)), append(starts, b.Vectors[1].Word(row))
	}
	slices.Sort(servers)
	span := Slice{Servers: slices.Compact(servers), From: time.UnixMicro(slices.Min(starts)), Before: time.UnixMicro(slices.Max(starts)).Add(time.Hour)}
	table := d.Hourly().Table
	touched := Quote(table) + " WHERE " + span.where()
	had, err := list[bool](ctx, c, Statement{SQL: "SELECT true FROM " + touched + " LIMIT 1"})
	if err == nil {
		err = c.append(ctx, table, Segment{Batch: b})
	}
	if err != nil || len(had) == 0 {
		return err
	}
	if b, err = c.hourly(ctx, d, mergedTotals(d), touched, nil); err != nil {
		return err
	}
	if _, err := c.exec(ctx, Statement{SQL: "DELETE FROM " + touched, Long: true}); err != nil {
		return err
	}
	return c.append(ctx, table, Segment{Batch: b})
}
