package storage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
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

// addRollup makes or widens the tables of a collector's rollup.
func (p *tablePlan) addRollup(ctx context.Context, d *schemas.Declaration) error {
	hourly, daily := d.TableName()+schemas.HourlySuffix, schemas.DailyTable(d.TableName())
	switch {
	case len(d.Rollup) == 0, p.created[hourly]:
	case p.tables[hourly] == nil:
		if p.tables[daily] != nil {
			p.do("DROP TABLE %s", Quote(daily))
		}
		p.startRollup(d.TableName(), d.RollupTables()...)
	case !slices.Contains(p.hourly, hourly):
		p.faults = append(p.faults, d.Fault(fmt.Sprintf("the store already has a table or view %q, which the rollup needs; rename that, or add table: with another name", hourly), "rollup"))
	case d.RollsUpByText() != (p.tables[daily] != nil):
		p.faults = append(p.faults, d.Fault(fmt.Sprintf("a rollup cannot gain its first text that is stored once, or lose its last; change it back, or drop the table %q to have it made again from the stored rows", hourly), "rollup"))
	default:
		for _, table := range d.RollupTables() {
			if err := p.alter(ctx, table, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// startRollup makes a rollup's tables. It starts from the oldest rows.
func (p *tablePlan) startRollup(of string, tables ...*schemas.Declaration) {
	for _, table := range tables {
		p.create(table)
		for _, index := range p.backend.Indexes(table) {
			p.do("%s", index.SQL)
		}
	}
	p.do("DELETE FROM %s WHERE table_name = %s", RollupsTable, nameLiteral(of))
	if of != LogTable {
		p.do("INSERT INTO %s VALUES (0, %s, %s)", RollupsTable, nameLiteral(of), timeLiteral(time.Time{}))
	}
}

// PlacesSQL selects server_id and rolled_until for the table that an expression names. The log's late lines hold a place back.
func PlacesSQL(table, servers string) string {
	return fmt.Sprintf("SELECT server_id, min(rolled_until) AS rolled_until FROM %s WHERE table_name IN (%s, %[2]s || '%s') AND %s GROUP BY 1 HAVING bool_or(table_name = %[2]s)",
		RollupsTable, table, lateSuffix, servers)
}

// places is the collection time up to which each server's rows are rolled up. It is zero before the first are.
type places map[int64]time.Time

func (c session) places(ctx context.Context, d *schemas.Declaration, servers []int64) (places, error) {
	found := places{}
	var server int64
	var until point
	return found, c.scan(ctx, Statement{SQL: PlacesSQL(nameLiteral(d.TableName()), serversIn(servers))}, []any{&server, &until}, func() error {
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
	return p.reachedSQL(schemas.CollectionTimeColumn, servers)
}

func (p places) reachedSQL(column string, servers []int64) string {
	byPlace := map[time.Time][]int64{}
	for _, server := range servers {
		byPlace[p[server]] = append(byPlace[p[server]], server)
	}
	times := slices.SortedFunc(maps.Keys(byPlace), time.Time.Compare)
	return fmt.Sprintf("%s >= %s AND (%s)", column, timeLiteral(times[0]), joinEach(times, " OR ", func(place time.Time) string {
		return serversIn(byPlace[place]) + " AND " + column + " >= " + timeLiteral(place)
	}))
}

func (s *store) Unrolled(ctx context.Context, t Table, servers []int64, before time.Time, size int64) (cut []Slice, err error) {
	err = s.with(ctx, func(c session) error {
		p, err := c.places(ctx, t.RolledUp, servers)
		if servers = p.behind(servers, before); err != nil || len(servers) == 0 {
			return err
		}
		cut, err = c.divide(ctx, t, p.unrolledSQL(servers), before, size)
		if len(cut) == 0 && t.RolledUp == theLog { // every store has a log, so this spares each new one a step
			return err
		}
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
	moved := places{}
	for _, server := range moving {
		moved[server] = s.Before
	}
	return c.addPlaces(ctx, t.Name, moved)
}

func (c session) addPlaces(ctx context.Context, table string, p places) error {
	added := rowWriter{Batch: rows.NewBatch(columns("server_id int64", "table_name text", "rolled_until timestamptz"))}
	for server, place := range p {
		added.next().AppendWord(server)
		added.next().AppendString(table)
		added.time(place)
	}
	return c.append(ctx, RollupsTable, Segment{Batch: added.Batch})
}

// addUnrolled adds a slice's rows that are at or past their server's place, and lists the servers that can have any.
func (c session) addUnrolled(ctx context.Context, d *schemas.Declaration, s Slice) ([]int64, error) {
	p, err := c.places(ctx, d, s.Servers)
	if s.Servers = p.behind(s.Servers, s.Before); err != nil || len(s.Servers) == 0 {
		return nil, err
	}
	if d == theLog {
		return s.Servers, c.addStretches(ctx, s, p)
	}
	return s.Servers, c.addRows(ctx, d, Quote(d.TableName())+" WHERE "+s.where()+" AND "+p.unrolledSQL(s.Servers), nil)
}

// mayBeRolledUp spares the usual run a statement: no place is within the current hour.
func (s *store) mayBeRolledUp(collected time.Time) bool {
	return collected.UnixMicro() < max(time.Now().Truncate(time.Hour).UnixMicro(), s.rolled.Load())
}

// rollUpLate adds the rows that are about to be written behind their server's place: after an outage, or by an import.
func (c session) rollUpLate(ctx context.Context, d *schemas.Declaration, parts []Part) error {
	if len(d.Rollup) == 0 {
		return nil
	}
	var servers []int64
	for _, part := range parts {
		if c.mayBeRolledUp(part.At) {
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
	return c.addRows(ctx, d, from, rows.Concat(late))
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
