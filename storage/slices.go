package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// SliceServers is the most servers in a slice. Each takes a lock, of which PostgreSQL has some thousands.
const SliceServers = 200

// Slice is some of a table's rows, few enough for one short transaction.
type Slice struct {
	Servers []int64
	// From and Before bound collection_time. A zero From is no bound.
	From, Before time.Time
	Rows         int64
	stamps       string // a further condition, where one server has too many rows in an hour
}

func (s Slice) where() string {
	where := serversIn(s.Servers) + " AND collection_time < " + timeLiteral(s.Before)
	if !s.From.IsZero() {
		where += " AND collection_time >= " + timeLiteral(s.From)
	}
	return where + s.stamps
}

func serversIn(servers []int64) string { return "server_id IN (" + joinEach(servers, ", ", itoa) + ")" }

// hourSQL counts hours since 1970. On DuckDB it is five times as quick as date_trunc.
func hourSQL(instant string) string {
	return "CAST(floor(date_part('epoch', " + instant + ") / 3600) AS bigint)"
}

func startOf(hour int64) time.Time { return time.Unix(hour*3600, 0).UTC() }

// divide cuts the rows of a table that meet a condition and are from before a time into slices of about size rows, oldest first.
// It counts them once, under no lock: finding each slice as the last one ends would scan what is left again and again.
func (c session) divide(ctx context.Context, table, where string, before time.Time, size int64) (cut []Slice, err error) {
	counts := map[int64]map[int64]int64{} // by hour and server
	var hour, server, n int64
	sql := fmt.Sprintf("SELECT %s, server_id, count(*) FROM %s WHERE %s AND collection_time < %s GROUP BY 1, 2", hourSQL("collection_time"), Quote(table), where, timeLiteral(before))
	err = c.scan(ctx, Statement{SQL: sql, Long: true}, []any{&hour, &server, &n}, func() error {
		if counts[hour] == nil {
			counts[hour] = map[int64]int64{}
		}
		counts[hour][server] = n
		return nil
	})
	whole := false // the last slice has all rows of its hours, and so may take another
	for _, hour := range slices.Sorted(maps.Keys(counts)) {
		parts := divideHour(hour, counts[hour], before, size)
		if last := len(cut) - 1; whole && len(parts) == 1 && cut[last].Rows+parts[0].Rows <= size {
			servers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(cut[last].Servers, parts[0].Servers))))
			cut[last] = Slice{Servers: servers, From: cut[last].From, Before: parts[0].Before, Rows: cut[last].Rows + parts[0].Rows}
		} else {
			cut, whole = append(cut, parts...), len(parts) == 1
		}
	}
	return cut, err
}

func divideHour(hour int64, rowsOf map[int64]int64, before time.Time, size int64) (cut []Slice) {
	if end := startOf(hour + 1); end.Before(before) {
		before = end
	}
	for _, server := range slices.Sorted(maps.Keys(rowsOf)) {
		if len(cut) == 0 || cut[len(cut)-1].Rows+rowsOf[server] > size {
			cut = append(cut, Slice{From: startOf(hour), Before: before})
		}
		last := &cut[len(cut)-1]
		last.Servers, last.Rows = append(last.Servers, server), last.Rows+rowsOf[server]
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
	s.Rows /= int64(len(bounds) + 1)
	for _, bound := range bounds {
		part, literal := s, pointLiteral(watermark.Point(bound), rule.ColumnFrame)
		part.stamps += fmt.Sprintf(" AND %s >= %s", stamp, literal)
		cut, s.stamps = append(cut, part), fmt.Sprintf(" AND %s < %s", stamp, literal)
	}
	s.stamps = "" // the rest, with any NULLs
	return append(cut, s), err
}
