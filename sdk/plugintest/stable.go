package plugintest

import (
	"context"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

const (
	eachRowOnce = "no row came back in a later run, as when each run takes a new sample"
	keptByState = "they vary between first runs, but its state keeps it from returning a row twice"
	needsStable = "it needs stable stamps and keys"
	restamped   = "each run returns the same keys and values with a new stamp, and all are stored: right for samples, wrong for events; a feed tells which"
)

// likeness finds the row of which another may be a copy under a new identity.
type likeness struct {
	*shape
	columns []int
	byHash  map[rows.Hash]row
}

// alike indexes rows by the given columns and all those that are neither key nor stamp.
func (s *shape) alike(all []row, columns []int) likeness {
	l := likeness{s, slices.Concat(columns, s.rest), map[rows.Hash]row{}}
	for _, r := range all {
		l.byHash[s.hash(r, l.columns)] = r
	}
	return l
}

func (l likeness) find(r row) (row, bool) {
	found, ok := l.byHash[l.hash(r, l.columns)]
	return found, ok
}

// copies pairs each of others with an original that differs from it in the key alone, or in the stamp alone.
func (s *shape) copies(originals, others []row) (pairs []pair) {
	sameStamp, sameKey := s.alike(originals, s.stamps), s.alike(originals, s.names)
	for _, r := range others {
		original, ok := sameStamp.find(r)
		if !ok && s.Kind == schemas.Events {
			original, ok = sameKey.find(r)
		}
		if ok {
			pairs = append(pairs, pair{original, r})
		}
	}
	return pairs
}

// shifts finds the rows that changed identity between two answers to one request. A live source also
// loses old rows and gains new ones, so a pair counts only where a new row could not be mistaken for it.
func (s *stream) shifts(a, b *reading) (pairs []pair) {
	gone, came := where(a.rows, s.setOf(b.rows).lacks), where(b.rows, s.setOf(a.rows).lacks)
	newest := watermark.None
	for _, r := range a.rows {
		newest = max(newest, s.stamp(r))
	}
	// A sampler stamps its rows with the clock by right. It is not fed, and does not return a numbered list.
	noSampler := s.feed != nil || len(a.rows) > 1 && len(gone) == len(a.rows) && len(s.names) == len(s.key) &&
		slices.ContainsFunc(s.names, func(c int) bool { return s.Columns[c].Type == schemas.Int64 })
	sameStamp, sameKey, sameRest := s.alike(gone, s.stamps), s.alike(gone, s.names), s.alike(gone, nil)
	for _, r := range came {
		original, ok := sameStamp.find(r)
		if inThePast := s.stamp(r) < newest; !ok && s.Kind == schemas.Events && (inThePast || noSampler) {
			if original, ok = sameKey.find(r); !ok && inThePast && len(s.rest) > 0 {
				original, ok = sameRest.find(r)
			}
		}
		if ok {
			pairs = append(pairs, pair{original, r})
		}
	}
	if 2*len(pairs) < max(len(gone), len(came)) {
		return nil // a few late rows that resemble lost ones
	}
	return pairs
}

// judgeStable fails on a shift that happens twice, since once could be a source that changed.
// One must span a pause: two samples in the same second may share a stamp.
func (s *stream) judgeStable() {
	var shifted [][]pair
	compared, recurred, lasting := false, false, false
	for i, b := range s.whole[1:] {
		a := s.whole[i]
		paused := b.began.Sub(a.ended) >= pause
		recurred = recurred || paused && slices.ContainsFunc(b.rows, s.setOf(a.rows).has)
		if a.cut() || b.cut() {
			continue
		}
		compared = true
		if pairs := s.shifts(a, b); len(pairs) > 0 {
			shifted, lasting = append(shifted, pairs), lasting || paused
		}
	}
	switch {
	case lasting && s.bookmarked:
		s.skip(Stable, keptByState)
	case lasting && len(shifted) > 1:
		s.fail(Stable, "the same rows came back with another stamp or key, so they would be stored again",
			"take both from the source's row, never from the clock, the process or a random number; if each run is a new sample, put the stamp in the key",
			s.showPairs(shifted[0])...)
	case !compared:
		s.skip(Stable, tooLarge)
	case recurred:
		s.pass(Stable)
	case len(s.names) == len(s.key) && len(s.copies(s.whole[0].rows, s.latest().rows)) > 0:
		s.skip(Stable, restamped)
	case s.rowsSeen > 0:
		s.skip(Stable, eachRowOnce)
	}
}

// unstable reports whether rows cannot be followed from one run to the next.
func (s *stream) unstable() bool {
	result := s.results[Stable]
	return result.Status == Failed || result.Detail == restamped || result.Detail == keptByState
}

// runAgain makes the host's next run after a pause, and then reads the whole source once more.
func (s *stream) runAgain(ctx context.Context) error {
	before := s.latest()
	s.kit.kill() // a stamp may depend on when the process started
	s.waitOutPause(ctx)
	again, err := s.run(ctx, s.table)
	if err != nil {
		return err
	}
	after, err := s.readWhole(ctx)
	s.narrowed = append(s.narrowed, narrowed{reading: again, before: before, after: after})
	return err
}

// judgeOnce looks for rows that take another identity when a run starts from a mark.
func (s *stream) judgeOnce() {
	if s.unstable() {
		s.skip(Once, needsStable)
		return
	}
	for _, n := range s.narrowed {
		if n.before.cut() || n.after.cut() {
			s.skip(Once, tooLarge)
			return
		}
		strangers := where(n.rows, s.setOf(slices.Concat(n.before.rows, n.after.rows)).lacks)
		if pairs := s.copies(s.steady(n.before, n.after), strangers); len(pairs) > 0 {
			s.fail(Once, "a run that starts from a mark gives these rows another key or stamp than a first run does, so they would be stored twice",
				"take the key and the stamp from the source's row, never from its place in the result or from since", s.showPairs(pairs)...)
		}
	}
	if len(s.table.written) > 0 {
		s.pass(Once)
	}
}

// steady is the rows that the source held, unchanged in key and stamp, from one reading to another.
func (s *shape) steady(before, after *reading) []row {
	later := s.setOf(after.rows)
	return where(before.rows, func(r row) bool {
		same := later.find(watermark.Match{}, r)
		return same != nil && s.hash(*same, s.stamps) == s.hash(r, s.stamps)
	})
}
