package runner

import (
	"time"

	"github.com/tidemark/tidemark/schemas"
)

// Result is how one run of one stream ended.
type Result struct {
	Server    string        `json:"server"`
	Collector string        `json:"collector"`
	Database  string        `json:"database"`
	At        time.Time     `json:"collection_time"`
	Status    schemas.Class `json:"status"`
	// Failed is false for a status that needs no one's attention.
	Failed     bool    `json:"failed"`
	DurationMS float64 `json:"duration_ms"`
	RowsRead   int64   `json:"rows_read"`
	RowsStored int64   `json:"rows_stored"`
	// RowsWaiting are held for the store to come back. RowsDropped could not be, and are not in the store's count yet.
	RowsWaiting int64  `json:"rows_waiting,omitempty"`
	RowsDropped int64  `json:"rows_dropped,omitempty"`
	Message     string `json:"message"`
	// Recorded says that the store has this result too.
	Recorded bool `json:"-"`
	// LastSuccess is the stream's latest that the runner has seen.
	LastSuccess time.Time `json:"-"`
	Totals      Totals    `json:"-"`

	superseded bool // a reading of counters that another process's made useless
}

// Totals counts a stream's runs since the runner first made one.
type Totals struct{ Runs, Failures, RowsStored int64 }

func (t Totals) with(result Result) Totals {
	if t.Runs, t.RowsStored = t.Runs+1, t.RowsStored+result.RowsStored; result.Failed {
		t.Failures++
	}
	return t
}

// Latest is the last result of every stream that has run since the runner was made.
func (r *Runner) Latest() (results []Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		s.mu.Lock()
		result := s.last
		result.RowsWaiting, result.RowsDropped = s.waitingRows(), s.dropped
		s.mu.Unlock()
		if result.Status != "" {
			results = append(results, result)
		}
	}
	return results
}
