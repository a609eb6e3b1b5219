package postgresql

import (
	"bytes"
	"encoding/gob"
	"maps"
	"slices"
)

// sightings gives an epoch to the entries of a view that does not say when each began. An entry that
// the last run did not see has counted from zero since then. Without an epoch the host would take its
// first total for a baseline, and a statement that ran once, for an hour, would never show.
// It is kept in the run's state. Times are in microseconds.
type sightings struct {
	// Started and Reset are the server's start and the view's last reset, or 0.
	Started, Reset int64
	// Keys is sorted. Since has, for each key, the run that first saw it, or 0 if it may be older.
	Keys, Since []int64

	next map[int64]int64
	// now is the time to give a new entry: 0 unless the last run read the same view.
	now int64
}

// begin starts a run at now.
func (s *sightings) begin(now, started, reset int64) {
	if s.next = map[int64]int64{}; s.Started == started && s.Reset == reset {
		s.now = now
	}
	if s.Reset != reset || len(s.Keys) != len(s.Since) {
		s.Keys = nil
	}
	s.Started, s.Reset = started, reset
}

// epoch notes an entry, and gives a time that stays the same while its counters last, or 0.
func (s *sightings) epoch(key int64) int64 {
	since := s.now
	if i, seen := slices.BinarySearch(s.Keys, key); seen {
		since = s.Since[i]
	}
	s.next[key] = since
	return max(since, s.Reset)
}

// end forgets the entries that this run did not see.
func (s *sightings) end() {
	s.Keys, s.Since = slices.Sorted(maps.Keys(s.next)), nil
	for _, key := range s.Keys {
		s.Since = append(s.Since, s.next[key])
	}
}

// loadState leaves state as it is on a first run. Gob is half the size of JSON for thousands of hashes.
func loadState(stored []byte, state any) { _ = gob.NewDecoder(bytes.NewReader(stored)).Decode(state) }

func saveState(state any) ([]byte, error) {
	var stored bytes.Buffer
	err := gob.NewEncoder(&stored).Encode(state)
	return stored.Bytes(), err
}
