package storetest

import (
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

var bothServers = []int64{1, 2}

func (f *fixture) table(name string) storage.Table {
	f.Helper()
	tables, err := f.store.Tables(f.Context())
	f.check(err)
	i := slices.IndexFunc(tables, func(t storage.Table) bool { return t.Name == name })
	if i < 0 {
		f.Fatalf("retention knows no table %s", name)
	}
	return tables[i]
}

func (f *fixture) addAt(rule *watermark.Rule, server int64, collected time.Time, values ...[]any) {
	f.Helper()
	part := f.part(rule, server, watermark.New, values...)
	part.At = collected
	f.write(rule, part)
}

// purge gives the number of rows that each step removed from t.
func (f *fixture) purge(before time.Time, size int64) (steps []int64) {
	f.Helper()
	t := f.table("t")
	cut, err := f.store.Expired(f.Context(), t, bothServers, before, size)
	f.check(err)
	for _, slice := range cut {
		f.check(f.transact(func(tx storage.Tx) error {
			n, err := tx.DeleteExpired(f.Context(), t, slice)
			steps = append(steps, n)
			return err
		}))
	}
	return steps
}

func (f *fixture) rollUp(before time.Time, size int64) {
	f.Helper()
	t := f.table("t")
	cut, err := f.store.Unrolled(f.Context(), t, bothServers, before, size)
	f.check(err)
	for _, slice := range slices.Concat(cut, cut) { // as if two hosts had found the same work
		f.check(f.transact(func(tx storage.Tx) error { return tx.RollUp(f.Context(), t, slice) }))
	}
}

func expiredRowsGo(f *fixture) {
	rule := f.prepare("id int64, at timestamptz, db text", eventsByID+"\nper_database: db")
	f.add(rule, 1, []any{1, minute(1), "x"}, []any{2, minute(2), "y"}, []any{3, minute(9), "x"})
	f.addAt(rule, 2, minute(29), []any{4, minute(3), "x"})
	f.addAt(rule, 2, minute(30), []any{5, minute(4), "x"})

	f.check(f.transact(func(tx storage.Tx) error {
		var limits []storage.Limit
		for _, stream := range []storage.Stream{{Server: 1}, {Server: 1, Database: "x"}, {Server: 2}, {Server: 2, Database: "y"}} {
			limits = append(limits, storage.Limit{Stream: stream, Clock: watermark.HostHorizon(minute(5))})
		}
		newest, err := tx.NewestExpired(f.Context(), rule, storage.Slice{Servers: bothServers, Before: minute(30)}, limits)
		if f.check(err); !slices.Equal(newest, []watermark.Point{at(2), at(1), at(3), none}) {
			f.Errorf("the newest expired rows within their limits: %v", newest)
		}
		return nil
	}))
	if steps := f.purge(minute(30), 100); !slices.Equal(steps, []int64{4}) {
		f.Errorf("the steps removed %v rows", steps)
	}
	f.check(f.store.Reclaim(f.Context(), map[string]int64{"t": 4}))
	f.expect("SELECT id FROM t", "5")
}

func purgeGoesInBoundedSteps(f *fixture) {
	rule := f.prepare("id int64, at timestamptz", eventsByID)
	add := func(server int64, hour, count int) {
		values := [][]any{{0, nil}}
		for id := 1; id < count; id++ {
			values = append(values, []any{id, minute(id)})
		}
		f.addAt(rule, server, minute(60*hour), values...)
	}
	add(1, 0, 2) // quiet hours share a step
	add(2, 1, 3)
	add(1, 2, 6) // a busy one is divided by server
	add(2, 2, 7)
	add(1, 3, 25) // and a large run by stamp
	add(2, 4, 1)
	if steps := f.purge(minute(4*60), 10); !slices.Equal(steps, []int64{10, 10, 5, 7, 6, 5}) {
		f.Errorf("the steps removed %v rows", steps)
	}
	f.expect("SELECT count(*) FROM t", "1")
}

const (
	levels       = "kind: snapshot\nrollup: [name, n, price]"
	levelColumns = "name text, n int64, price decimal(4,1), other text"
	hourlySQL    = "SELECT server_id, collection_time, name, samples, n, n_max, n_count, price FROM t_hourly ORDER BY 1, 2, 3 NULLS LAST"
)

func rollupCountsEachRowOnce(f *fixture) {
	rule := f.prepare(levelColumns, levels)
	f.addAt(rule, 1, minute(0), []any{"a", 1, "0.5", ""}, []any{nil, 7, nil, ""})
	f.addAt(rule, 1, minute(59), []any{"a", nil, "1.5", ""})
	f.addAt(rule, 2, minute(30), []any{"a", 100, nil, ""})
	f.addAt(rule, 1, minute(60), []any{"a", 10, nil, ""})
	f.rollUp(minute(60), 1)
	f.expect(hourlySQL, "1|2026-06-01T12:00:00Z|a|2|1|1|1|1", "1|2026-06-01T12:00:00Z|NULL|1|7|7|1|NULL", "2|2026-06-01T12:00:00Z|a|1|100|100|1|NULL")

	f.purge(minute(61), 2) // also of an hour that is not rolled up yet
	f.addAt(rule, 1, minute(20), []any{"a", 5, "4", ""}, []any{nil, 1, nil, ""})
	f.addAt(rule, 1, minute(70), []any{"a", 20, nil, ""})
	for range 2 {
		f.rollUp(minute(120), 100)
		f.expect(hourlySQL, "1|2026-06-01T12:00:00Z|a|3|3|5|2|2", "1|2026-06-01T12:00:00Z|NULL|2|4|7|2|NULL",
			"1|2026-06-01T13:00:00Z|a|2|15|20|2|NULL", "2|2026-06-01T12:00:00Z|a|1|100|100|1|NULL")
		f.purge(minute(120), 100)
	}
}

func eventsRollUpByTheirOwnTime(f *fixture) {
	rule := f.prepare("id int64, at timestamptz, n float64", eventsByID+"\nrollup: [n]")
	f.addAt(rule, 1, minute(59), []any{1, minute(-100), 1.0}, []any{2, minute(58), 2.0}, []any{3, nil, 4.0}, []any{4, minute(9999), 6.0})
	f.rollUp(minute(60), 100)
	f.addAt(rule, 1, minute(61), []any{5, minute(59), 8.0})
	f.rollUp(minute(120), 100)
	f.expect("SELECT collection_time, samples, n FROM t_hourly ORDER BY 1", "2026-06-01T10:00:00Z|1|1", "2026-06-01T12:00:00Z|4|5")
}

func rollupFollowsItsDeclaration(f *fixture) {
	f.add(f.prepare(levelColumns, "kind: snapshot"), 1, []any{"a", 1, "1", ""})
	f.prepare(levelColumns, "kind: snapshot\nrollup: [n]")
	f.rollUp(minute(60), 100)
	f.addAt(f.prepare(levelColumns, levels), 1, minute(60), []any{"a", 2, "3", ""})
	f.rollUp(minute(120), 100)
	f.expect(hourlySQL, "1|2026-06-01T12:00:00Z|NULL|1|1|1|1|NULL", "1|2026-06-01T13:00:00Z|a|1|2|2|1|3")

	f.prepare(levelColumns, "kind: snapshot")
	if f.table("t").RolledUp != nil || f.table("t_hourly").RollupOf != "t" {
		f.Error("a rollup that is no longer declared must stop, and still be purged")
	}
	f.refused(f.tryPrepare(f.declare(levelColumns, "kind: snapshot\ntable: t_hourly")), `a rollup named "t_hourly"`)
}

func rollupByTextHasDays(f *fixture) {
	declare := func(rollup string) *watermark.Rule {
		rule := f.declare("hash int64, body text, n int64", "kind: snapshot")
		rule.Columns[1].OncePer, rule.Rollup = "hash", strings.Split(rollup, ", ")
		return rule
	}
	f.check(f.tryPrepare(declare("n")))
	rule := declare("body, n")
	f.refused(f.tryPrepare(rule), `drop the table "t_hourly"`)
	f.behindItsBack("DROP TABLE t_hourly")
	f.check(f.tryPrepare(rule))
	for i, at := range []int{0, 70, 730} {
		f.addAt(rule, 1, minute(at), []any{7, "text", 1 + 2*i})
		f.rollUp(minute(at/60*60+60), 100)
	}
	f.addAt(rule, 1, minute(5), []any{7, nil, 8})
	f.expect("SELECT collection_time, hash, samples, n, last_time FROM tidemark_t_daily ORDER BY 1",
		"2026-06-01T00:00:00Z|7|3|4|2026-06-01T13:10:00Z", "2026-06-02T00:00:00Z|7|1|5|2026-06-02T00:10:00Z")
	f.refused(f.tryPrepare(declare("n")), "or lose its last")
}

func foreignHourlyTableIsLeftAlone(f *fixture) {
	f.prepare(levelColumns, "kind: snapshot")
	f.behindItsBack("CREATE TABLE t_hourly (server_id bigint, collection_time timestamptz, samples bigint)")
	tables, err := f.store.Tables(f.Context())
	if f.check(err); slices.ContainsFunc(tables, func(t storage.Table) bool { return t.Name == "t_hourly" }) {
		f.Errorf("retention applies to %v", tables)
	}
	f.refused(f.tryPrepare(f.declare(levelColumns, levels)), `already has a table or view "t_hourly"`)
}

func sizesShowGrowth(f *fixture) {
	rule := f.prepare("id int64, at timestamptz", eventsByID)
	size := func() storage.TableSize {
		sizes, err := f.store.Sizes(f.Context())
		f.check(err)
		return sizes[slices.IndexFunc(sizes, func(size storage.TableSize) bool { return size.Table == "t" })]
	}
	f.check(f.store.RecordSizes(f.Context(), noon))
	empty, values := size(), make([][]any, 5000)
	for i := range values {
		values[i] = []any{i * i, minute(i)}
	}
	f.add(rule, 1, values...)
	f.check(f.store.RecordSizes(f.Context(), minute(60)))
	if full := size(); full.Growth < 50_000 || full.Growth != full.Bytes-empty.Bytes || !full.Since.Equal(noon) {
		f.Errorf("the table went from %+v to %+v", empty, full)
	}
	f.check(f.store.RecordSizes(f.Context(), minute(25*60)))
	if later := size(); later.Growth != 0 || !later.Since.Equal(minute(60)) {
		f.Errorf("a day later it is %+v", later)
	}
	if total, err := f.store.Size(f.Context()); err != nil || total < 50_000 {
		f.Errorf("the store has %d bytes: %v", total, err)
	}
}
