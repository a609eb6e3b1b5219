package watermark

import (
	"slices"

	"github.com/tidemark/tidemark/schemas"
)

// These bound the memory of a run, and so of the cache. Past them, rows are looked up in the store instead.
const (
	// MaxRemembered is the most upserts that are remembered.
	MaxRemembered = 1 << 16
	// MaxRecent is the most events, all of them within the overlap.
	MaxRecent = 1 << 18

	leastRoom = 1 << 13
	maxHashes = 1 << 22
)

// forgotten stands for rows that have left the run's memory. They are in its transaction by now, where a look-up finds them.
type forgotten struct {
	first, last Point
	// hashes is for a run whose rows come in no order, since nearly all would lie between first and last.
	hashes map[uint64]struct{}
}

func (f *forgotten) add(s *sent, scattered bool) {
	if scattered && len(f.hashes) < maxHashes {
		if f.hashes == nil {
			f.hashes = map[uint64]struct{}{}
		}
		f.hashes[s.identity.Lo] = struct{}{}
		return
	}
	f.first, f.last = min(f.first, s.column), max(f.last, s.column)
}

func (f *forgotten) mayHold(s *sent) bool {
	_, hashed := f.hashes[s.identity.Lo]
	return hashed || f.first <= s.column && s.column <= f.last
}

// forget makes room. It keeps the events within the overlap, if they are few enough: the next run sees them again.
func (run *Run) forget() {
	upserts := run.rule.Kind == schemas.Upserts
	all, oldest := upserts || len(run.sent) >= MaxRecent, run.progress.latest.minus(run.rule.overlap)
	run.sent = slices.DeleteFunc(run.sent, func(s sent) bool {
		goes := all || s.column < oldest
		if goes && s.column > run.floor {
			run.forgotten.add(&s, run.progress.scattered)
		}
		return goes
	})
	run.indexed = 0
	clear(run.index)
	if upserts {
		// A key's latest row may be among the forgotten, so the store must compare stamps.
		run.match.Replace, run.recent = max(run.match.Replace, UnlessOlder), nil
	} else {
		run.room = min(max(2*len(run.sent), leastRoom), MaxRecent)
	}
}
