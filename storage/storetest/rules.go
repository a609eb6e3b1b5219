package storetest

import (
	"crypto/rand"
	random "math/rand/v2"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

func (f *fixture) expectMaxima(rule *watermark.Rule, server int64, databases []string, want ...watermark.Maxima) {
	f.Helper()
	got, err := f.store.Maxima(f.Context(), rule, server, databases, watermark.HostHorizon(minute(600)))
	if f.check(err); !slices.Equal(got, want) {
		f.Fatalf("server %d: got %+v, want %+v", server, got, want)
	}
}

func at(n int) watermark.Point { return watermark.At(minute(n)) }

const none = watermark.None

func maximaFollowRuleOne(f *fixture) {
	rule := f.prepare("l timestamp, u timestamptz, n int64", "kind: events\nkey: [u]\nwatermark: {column: l, utc_twin: u, numeric_twin: n}")
	whole, empty := []string{""}, watermark.Maxima{Column: none, Twin: none, Number: none, Keyless: none, Latest: none}
	f.expectMaxima(rule, 1, whole, empty)

	f.add(rule, 1, []any{minute(10), nil, 4}, []any{minute(20), nil, nil})
	f.expectMaxima(rule, 1, whole, watermark.Maxima{Column: at(20), Twin: none, Number: 4, Keyless: at(20), Latest: at(20)})

	f.add(rule, 1, []any{minute(5), minute(305), 3})
	f.expectMaxima(rule, 1, whole, watermark.Maxima{Column: at(20), Twin: at(305), Number: 4, Keyless: at(20), Latest: at(20)})

	f.add(rule, 1, []any{minute(400), minute(700), 99}, []any{minute(9000), nil, 98}) // past the horizon, by each stamp
	f.expectMaxima(rule, 1, whole, watermark.Maxima{Column: at(20), Twin: at(305), Number: 4, Keyless: at(20), Latest: at(9000)})
	f.expectMaxima(rule, 2, whole, empty)
}

func maximaByDatabase(f *fixture) {
	rule := f.prepare("id int64, db text", "kind: events\nkey: [id]\nper_database: db\nwatermark: {column: id}")
	f.add(rule, 1, []any{5, "x"}, []any{7, "it's"}, []any{9, nil})
	f.add(rule, 2, []any{50, "x"})
	of := func(id watermark.Point) watermark.Maxima {
		return watermark.Maxima{Column: id, Twin: none, Number: none, Keyless: none, Latest: id}
	}
	f.expectMaxima(rule, 1, []string{"x", "new", "it's"}, of(5), of(none), of(7))
	f.expectMaxima(rule, 1, []string{""}, of(9))
}

// Rule 6 exists as SQL and as Go. Small sets of values, NULL among them, make every case come up.
func lookUpAgreesWithRule(f *fixture) {
	seeded := random.New(random.NewPCG(1, 2))
	pick := func(values ...any) any { return values[seeded.IntN(len(values))] }
	rowsOf := func(n int) (list [][]any) {
		for range n {
			list = append(list, []any{pick(1, 2, 3, 4, nil), pick("a", "b", "c", nil), pick(minute(1), minute(2), minute(3), nil), pick("x", "y", nil), pick(1.5, 2.5, nil)})
		}
		return list
	}
	for table, shape := range []string{
		"kind: events\nkey: [id, tag]", "kind: events\nkey: [at]", "kind: events\nkey: [id]\nper_database: db",
		"kind: upserts\nkey: [id, tag]", "kind: upserts\nkey: [tag, at]\nper_database: db",
	} {
		rule := f.prepare("id int64, tag text, at timestamptz, db text, v float64", shape+"\nwatermark: {column: at}\ntable: t"+string(rune('a'+table)))
		stored := f.part(rule, 1, watermark.New, rowsOf(12)...)
		f.write(rule, stored, f.part(rule, 2, watermark.New, rowsOf(50)...))
		for _, match := range []watermark.Match{{Replace: watermark.Never}, {Replace: watermark.Never, Whole: true}} {
			incoming := f.part(rule, 1, watermark.Unsure, rowsOf(500)...)
			incoming.Match = match
			f.check(f.transact(func(tx storage.Tx) error { return tx.Resolve(f.Context(), rule, []storage.Part{incoming}) }))
			for row, verdict := range incoming.Verdicts {
				want := watermark.New
				for other := range stored.Batch.Len() {
					if rule.Same(match, stored.Batch, other, incoming.Batch, row) {
						want = watermark.Held
					}
				}
				if verdict != want {
					f.Fatalf("%q, %+v: the row %s is %q, and by the rule %q", shape, match, incoming.Batch.Describe(row, []int{0, 1, 2, 3, 4}), verdict, want)
				}
			}
			if !slices.Contains(incoming.Verdicts, watermark.Held) || !slices.Contains(incoming.Verdicts, watermark.New) {
				f.Fatalf("%q, %+v: the sample has only one verdict", shape, match)
			}
		}
	}
}

func upsertReplacesByPolicy(f *fixture) {
	rule := f.prepare("id int64, at timestamptz, v text", "kind: upserts\nkey: [id]\nwatermark: {column: at}")
	f.add(rule, 1, []any{1, minute(5), "old"}, []any{2, minute(5), "same"})
	f.add(rule, 2, []any{1, minute(5), "other server"})
	upsert := func(policy watermark.Replace, values []any, want watermark.Verdict) {
		f.Helper()
		part := f.part(rule, 1, watermark.Unsure, values)
		part.Match.Replace = policy
		if f.write(rule, part); part.Verdicts[0] != want {
			f.Fatalf("%v is %q, want %q", values, part.Verdicts[0], want)
		}
	}
	upsert(watermark.Always, []any{2, minute(5), "same"}, watermark.Held)
	upsert(watermark.Never, []any{1, minute(9), "imported"}, watermark.Held)
	upsert(watermark.UnlessOlder, []any{1, minute(4), "older"}, watermark.Held)
	upsert(watermark.Always, []any{1, minute(4), nil}, watermark.Replaces)
	upsert(watermark.Never, []any{3, minute(1), "new"}, watermark.New)
	f.expect("SELECT server_id, id, v FROM t ORDER BY 1, 2", "1|1|NULL", "1|2|same", "1|3|new", "2|1|other server")
}

func longKeyCanBeStored(f *fixture) {
	rule := f.prepare("id text, raw bytes, at timestamptz", "kind: events\nkey: [id, raw]\nwatermark: {column: at}")
	var key strings.Builder
	for key.Len() < 20_000 { // random, so that it does not compress to fit an index
		key.WriteString(rand.Text())
	}
	for _, end := range []string{"a", "b", "a"} {
		f.write(rule, f.part(rule, 1, watermark.Unsure, []any{key.String() + end, key.String(), noon}))
	}
	f.expect("SELECT right(id, 1) FROM t ORDER BY 1", "a", "b")
}
