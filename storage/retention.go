package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Retention is the part of a [Store] that finds old rows. Its calls take no lock, and at most [SliceServers] servers.
type Retention interface {
	// Tables lists, by name, the log, every table that a collector has written, and their rollups.
	Tables(ctx context.Context) ([]Table, error)
	// Expired divides the rows from before a time into slices of about size rows, newest first.
	Expired(ctx context.Context, t Table, servers []int64, before time.Time, size int64) ([]Slice, error)
	// Unrolled divides the rows from before a time that the table's rollup lacks into slices, oldest first.
	Unrolled(ctx context.Context, t Table, servers []int64, before time.Time, size int64) ([]Slice, error)
	// OldTexts lists the servers for which a table has texts from before a time.
	OldTexts(ctx context.Context, t Table, servers []int64, before time.Time) ([]int64, error)
	// Sizes measures every table of the store.
	Sizes(ctx context.Context) ([]TableSize, error)
	// RecordSizes keeps the sizes of now, at most hourly, so that Sizes can tell growth.
	RecordSizes(ctx context.Context, now time.Time) error
}

// RetentionTx is the part of a [Tx] that removes them. It needs the table's lock for each server.
type RetentionTx interface {
	// CheckpointsOf reads a collector's checkpoints on many servers, by server and database, in one statement.
	CheckpointsOf(ctx context.Context, servers []int64, collector string) (map[int64]map[string]Checkpoint, error)
	// NewestExpired gives, for each limit, the latest column among its stream's rows in a slice that are not past it.
	NewestExpired(ctx context.Context, rule *watermark.Rule, s Slice, limits []Limit) ([]watermark.Point, error)
	// DeleteExpired removes a slice's rows, once the table's rollup has them.
	DeleteExpired(ctx context.Context, t Table, s Slice) (int64, error)
	// RollUp adds to the table's rollup what it lacks of a slice's servers, up to the slice's end.
	RollUp(ctx context.Context, t Table, s Slice) error
}

// Table is a table that retention applies to.
type Table struct {
	Name string
	// Collectors are those that write it or once did. The log has none.
	Collectors []*schemas.Declaration
	// Sealed are those whose seals a purge raises (rule 5).
	Sealed []*watermark.Rule
	// RolledUp is the declaration by which it is rolled up, if it is.
	RolledUp *schemas.Declaration
	// RollupOf names the table whose rollup this is, if it is one.
	RollupOf string
	// Follows is set for a rollup that is kept only as long as that table. It loses whole periods of this length,
	// once they have ended, so it never lacks a row that the table has.
	Follows time.Duration
}

// OutlivesRows reports whether the table is a rollup with a retention of its own.
func (t Table) OutlivesRows() bool { return t.RollupOf != "" && t.Follows == 0 }

// Lock names the lock that a purge takes. Where no run reads the rows, it has only other purges to keep clear of.
func (t Table) Lock() (name string, sharedWithRuns bool) {
	switch {
	case t.Name == LogTable || t.RollupOf == LogTable:
		return LogTable + " purge", false
	case t.RollupOf != "":
		return t.RollupOf, true
	case t.RolledUp != nil || len(t.Sealed) > 0:
		return t.Name, true
	}
	return t.Name + " purge", false
}

// Limit is what a stream's purged row must not be past to raise its seal: see [watermark.Rule.PurgeLimit].
type Limit struct {
	Stream
	Clock watermark.Clock
	ID    watermark.Point
}

func (s *store) Tables(ctx context.Context) (all []Table, err error) {
	last, former, err := s.Census(ctx)
	if err != nil {
		return nil, err
	}
	var own, hourly []string
	if err := s.with(ctx, func(c session) (err error) {
		if own, err = list[string](ctx, c, Statement{SQL: OwnTablesSQL}); err == nil {
			hourly, err = list[string](ctx, c, Statement{SQL: hourlyTablesSQL})
		}
		return err
	}); err != nil {
		return nil, err
	}
	all = []Table{{Name: LogTable}}
	if slices.Contains(own, StretchesTable) {
		all = []Table{{Name: LogTable, RolledUp: theLog}, {Name: StretchesTable, RollupOf: LogTable, Follows: time.Hour}}
	}
	tables := map[string]Table{}
	for i, d := range slices.Concat(last, former) {
		t := tables[d.TableName()]
		t.Name, t.Collectors = d.TableName(), append(t.Collectors, d)
		if i < len(last) && d.Kind.Watermarked() {
			t.Sealed = append(t.Sealed, watermark.NewRule(d))
		}
		tables[t.Name] = t
	}
	for _, t := range tables {
		rollup := Table{Name: t.Name + schemas.HourlySuffix, Collectors: t.Collectors, RollupOf: t.Name}
		if daily := schemas.DailyTable(t.Name); slices.Contains(own, daily) {
			rollup.Follows = day
			all = append(all, Table{Name: daily, Collectors: t.Collectors, RollupOf: t.Name, Follows: day})
		}
		if _, taken := tables[rollup.Name]; !taken && slices.Contains(own, rollup.Name) && slices.Contains(hourly, rollup.Name) {
			all = append(all, rollup)
			t.RolledUp = find(t.Collectors, func(d *schemas.Declaration) bool { return len(d.Rollup) > 0 })
		}
		all = append(all, t)
	}
	slices.SortFunc(all, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func (s *store) Expired(ctx context.Context, t Table, servers []int64, before time.Time, size int64) (cut []Slice, err error) {
	err = s.with(ctx, func(c session) error {
		byTime, err := c.divide(ctx, t, serversIn(servers), before, size)
		for _, slice := range slices.Backward(byTime) {
			parts := []Slice{slice}
			if err == nil && slice.rows > size && len(t.Sealed) > 0 {
				parts, err = c.divideByStamp(ctx, t, slice, size)
			}
			cut = append(cut, parts...)
		}
		return err
	})
	return cut, err
}

func (s *store) OldTexts(ctx context.Context, t Table, servers []int64, before time.Time) (found []int64, err error) {
	sql := fmt.Sprintf("SELECT DISTINCT server_id FROM %s WHERE table_name = %s AND %s", TextsTable, nameLiteral(t.Name), Slice{Servers: servers, Before: before}.where())
	err = s.with(ctx, func(c session) error {
		found, err = list[int64](ctx, c, Statement{SQL: sql, Long: true})
		return err
	})
	return found, err
}

func (c session) NewestExpired(ctx context.Context, rule *watermark.Rule, s Slice, limits []Limit) ([]watermark.Point, error) {
	if len(limits) == 0 {
		return nil, nil
	}
	w := rule.Watermark
	in := rowWriter{Batch: rows.NewBatch(columns("_row int64", "_server int64", "_database text", "_limit "+string(rule.TypeOf(w.Column)), "_twin timestamptz"))}
	storable := func(p watermark.Point) watermark.Point { return min(max(p, rows.MinTime), rows.MaxTime) }
	for i, limit := range limits {
		in.next().AppendWord(int64(i))
		in.next().AppendWord(limit.Server)
		if in.next().AppendString(limit.Database); rule.ColumnFrame == watermark.NoFrame {
			in.point(limit.ID)
		} else {
			in.point(storable(limit.Clock.In(rule.ColumnFrame)))
		}
		in.point(storable(limit.Clock.UTC))
	}
	newestOf := fmt.Sprintf("SELECT s._row, max(t.%s) FROM %s s JOIN %s t ON t.server_id = s._server WHERE %s AND t.%[1]s <= s._limit", Quote(w.Column), Incoming, Quote(rule.TableName()), s.where())
	if w.UTCTwin != "" {
		newestOf += fmt.Sprintf(" AND (t.%s IS NULL OR t.%[1]s <= s._twin)", Quote(w.UTCTwin))
	}
	sql := newestOf + " AND s._database = '' GROUP BY 1"
	if rule.PerDatabase != "" {
		sql += " UNION ALL " + newestOf + " AND s._database <> '' AND s._database = t." + Quote(rule.PerDatabase) + " GROUP BY 1"
	}
	found := slices.Repeat([]watermark.Point{watermark.None}, len(limits))
	var row int64
	var newest point
	return found, c.scan(ctx, Statement{SQL: sql, Incoming: in.Batch, Long: true}, []any{&row, &newest}, func() error {
		found[row] = watermark.Point(newest)
		return nil
	})
}

func (c session) DeleteExpired(ctx context.Context, t Table, s Slice) (int64, error) {
	if t.RolledUp != nil && t.RolledUp != theLog {
		// The rollup's place does not move: these rows are counted now, and will not be there to be counted again.
		if _, err := c.addUnrolled(ctx, t.RolledUp, s); err != nil {
			return 0, err
		}
	}
	return c.exec(ctx, Statement{SQL: fmt.Sprintf("DELETE FROM %s WHERE %s", Quote(t.Name), s.where()), Long: true})
}
