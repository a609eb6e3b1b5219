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

// SliceServers is the most servers in a slice. Each takes a lock, of which PostgreSQL has some thousands.
const SliceServers = 200

// Slice is some of a table's rows, few enough for one short transaction.
type Slice struct {
	Servers []int64
	// From and Before bound collection_time. A zero From is no bound.
	From, Before time.Time
	tally
	stamps string // a further condition, on the watermark column
}

func (s Slice) where() string {
	where := serversIn(s.Servers) + " AND collection_time < " + timeLiteral(s.Before)
	if !s.From.IsZero() {
		where += " AND collection_time >= " + timeLiteral(s.From)
	}
	return where + s.stamps
}

func serversIn(servers []int64) string { return "server_id IN (" + joinEach(servers, ", ", itoa) + ")" }

// periodSQL counts periods since 1970. On DuckDB it is five times as quick as date_trunc.
func periodSQL(instant string, period time.Duration) string {
	return fmt.Sprintf("CAST(floor(date_part('epoch', %s) / %d) AS bigint)", instant, period/time.Second)
}

func hourSQL(instant string) string { return periodSQL(instant, time.Hour) }

func startOf(hour int64) time.Time { return time.Unix(hour*3600, 0).UTC() }

// tally is some rows' number and, in a table that is [FoundByStamp], the range of their stamps.
type tally struct {
	rows      int64
	low, high watermark.Point
}

func (t tally) plus(other tally) tally {
	if t.low == watermark.None || t.rows == 0 {
		t.low, t.high = other.low, other.high
	} else if other.low != watermark.None {
		t.low, t.high = min(t.low, other.low), max(t.high, other.high)
	}
	t.rows += other.rows
	return t
}

// divide cuts the rows of a table that meet a condition and are from before a time into slices of about size rows, oldest first.
// It counts them once, under no lock: finding each slice as the last one ends would scan what is left again and again.
func (c session) divide(ctx context.Context, t Table, where string, before time.Time, size int64) (cut []Slice, err error) {
	d, stamp := &schemas.Declaration{}, "CAST(NULL AS bigint)"
	if t.RollupOf == "" && len(t.Collectors) > 0 && FoundByStamp(t.Collectors[0]) {
		d, stamp = t.Collectors[0], Quote(t.Collectors[0].Watermark.Column)
	}
	sql := fmt.Sprintf("SELECT %s, server_id, count(*), min(%s), max(%[2]s) FROM %s WHERE %s AND %s GROUP BY 1, 2",
		hourSQL("collection_time"), stamp, Quote(t.Name), where, CollectedBeforeSQL(d, before))
	tallies := map[int64]map[int64]tally{} // by hour and server
	var hour, server int64
	var found tally
	err = c.scan(ctx, Statement{SQL: sql, Long: true}, []any{&hour, &server, &found.rows, (*point)(&found.low), (*point)(&found.high)}, func() error {
		if tallies[hour] == nil {
			tallies[hour] = map[int64]tally{}
		}
		tallies[hour][server] = found
		return nil
	})
	whole := false // the last slice has all rows of its hours, and so may take another
	for _, hour := range slices.Sorted(maps.Keys(tallies)) {
		parts := divideHour(hour, tallies[hour], before, size)
		if last := len(cut) - 1; whole && len(parts) == 1 && cut[last].rows+parts[0].rows <= size {
			servers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(cut[last].Servers, parts[0].Servers))))
			cut[last] = Slice{Servers: servers, From: cut[last].From, Before: parts[0].Before, tally: cut[last].plus(parts[0].tally)}
		} else {
			cut, whole = append(cut, parts...), len(parts) == 1
		}
	}
	for i, s := range cut {
		if FoundByStamp(d) && max(s.low, s.high) <= rows.MaxTime { // not so for another writer's "infinity"
			cut[i].stamps = fmt.Sprintf(" AND (%s BETWEEN %s AND %s OR %[1]s IS NULL)", stamp, pointLiteral(s.low, watermark.UTC), pointLiteral(s.high, watermark.UTC))
		}
	}
	return cut, err
}

func divideHour(hour int64, tallies map[int64]tally, before time.Time, size int64) (cut []Slice) {
	if end := startOf(hour + 1); end.Before(before) {
		before = end
	}
	for _, server := range slices.Sorted(maps.Keys(tallies)) {
		if len(cut) == 0 || cut[len(cut)-1].rows+tallies[server].rows > size {
			cut = append(cut, Slice{From: startOf(hour), Before: before})
		}
		last := &cut[len(cut)-1]
		last.Servers, last.tally = append(last.Servers, server), last.plus(tallies[server])
	}
	return cut
}

// divideByStamp cuts a slice further, latest stamps first: a first run or an import gives all its rows one collection time.
func (c session) divideByStamp(ctx context.Context, t Table, s Slice, size int64) (cut []Slice, err error) {
	rule := t.Sealed[0]
	stamp := Quote(rule.Watermark.Column)
	bounds, err := list[point](ctx, c, Statement{Long: true, SQL: fmt.Sprintf(
		"SELECT DISTINCT stamp FROM (SELECT %s AS stamp, row_number() OVER (ORDER BY %[1]s DESC) AS n FROM %s WHERE %s AND %[1]s IS NOT NULL) ranked WHERE n %% %[4]d = 0 ORDER BY 1 DESC",
		stamp, Quote(t.Name), s.where(), size)})
	var below string
	for _, bound := range bounds {
		part, literal := s, pointLiteral(watermark.Point(bound), rule.ColumnFrame)
		part.stamps = fmt.Sprintf("%s AND %s >= %s", cmp.Or(below, s.stamps), stamp, literal)
		cut, below = append(cut, part), fmt.Sprintf(" AND %s < %s", stamp, literal)
	}
	return append(cut, s), err // the rest, with any NULLs
}
