package plugintest

import (
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// set finds rows as a store's look-up does. The rule decides; the maps only narrow the search.
type set struct {
	*shape
	identity []int
	byHash   map[rows.Hash][]row
	// A row with a NULL in its key can be the same as any row of its stamp.
	byStamp, keylessByStamp map[watermark.Point][]row
}

func (s *shape) setOf(all []row) *set {
	set := &set{shape: s, identity: s.key, byHash: map[rows.Hash][]row{}, byStamp: map[watermark.Point][]row{}, keylessByStamp: map[watermark.Point][]row{}}
	if s.Kind == schemas.Events {
		set.identity = append(slices.Clone(s.key), s.column)
	}
	for _, r := range all {
		set.add(r)
	}
	return set
}

func (s *set) add(r row) {
	stamp := r.point(s.column)
	if s.byStamp[stamp] = append(s.byStamp[stamp], r); s.keyless(r) {
		s.keylessByStamp[stamp] = append(s.keylessByStamp[stamp], r)
	} else {
		hash := s.hash(r, s.identity)
		s.byHash[hash] = append(s.byHash[hash], r)
	}
}

// find gives the place of the row that r repeats, or nil.
func (s *set) find(m watermark.Match, r row) *row {
	lists := [][]row{s.byHash[s.hash(r, s.identity)], s.keylessByStamp[r.point(s.column)]}
	if s.keyless(r) {
		lists = [][]row{s.byStamp[r.point(s.column)]}
	}
	for _, list := range lists {
		if i := slices.IndexFunc(list, func(held row) bool { return s.Same(m, held.batch, held.i, r.batch, r.i) }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

func (s *set) has(r row) bool   { return s.find(watermark.Match{}, r) != nil }
func (s *set) lacks(r row) bool { return !s.has(r) }

// table stands in for the store: a stream's rows and its checkpoint.
type table struct {
	*set
	position watermark.Position
	state    []byte
	lastRun  time.Time
	written  []row // in order, with each version of an upsert
}

func newTable(s *shape, start watermark.Position) *table {
	return &table{set: s.setOf(nil), position: start}
}

// commit stores a run by the host's rules. A run that was cut short has no trailer, and so no commit.
func (t *table) commit(r *reading) error {
	if r.cut() {
		return nil
	}
	if t.state = r.trailer.State; !t.Kind.Watermarked() {
		return nil
	}
	run := t.Begin(t.position, nil, r.began)
	for _, b := range r.batches {
		sifted := run.Sift(b)
		for i, verdict := range sifted.Verdicts {
			t.write(row{b, i}, verdict, sifted.Match)
		}
	}
	outcome := run.Finish(r.trailer, r.ended, t.lastRun)
	t.position, t.lastRun = outcome.Position, r.began
	return outcome.Stuck
}

func (t *table) write(r row, verdict watermark.Verdict, m watermark.Match) {
	if verdict != watermark.New && verdict != watermark.Unsure {
		return
	}
	switch held := t.find(m, r); {
	case verdict == watermark.New || held == nil:
		t.add(r)
	case t.Kind == schemas.Upserts && t.differ(*held, r):
		*held = r
	default:
		return
	}
	t.written = append(t.written, r)
}

func (s *shape) differ(a, b row) bool {
	for c := range s.Columns {
		if !a.batch.Vectors[c].Equal(a.i, &b.batch.Vectors[c], b.i) {
			return true
		}
	}
	return false
}

// inherit fills the table as a version without the UTC twin would have, and leaves it no checkpoint.
func (t *table) inherit(r *reading) {
	found := watermark.Maxima{Column: watermark.None, Twin: watermark.None, Number: watermark.None, Keyless: watermark.None}
	for _, original := range r.rows {
		old := row{batch: rows.NewBatch(t.Columns)}
		for c := range old.batch.Vectors {
			if v := &old.batch.Vectors[c]; c == t.twin {
				v.AppendNull()
			} else {
				v.AppendFrom(&original.batch.Vectors[c], original.i)
			}
		}
		t.add(old)
		t.written = append(t.written, original)
		found.Column, found.Number = max(found.Column, old.point(t.column)), max(found.Number, old.point(t.number))
		if t.keyless(old) {
			found.Keyless = max(found.Keyless, old.point(t.column))
		}
	}
	found.Latest = found.Column
	t.position = t.Resume(watermark.Start(), found)
}
