package runner

import (
	"sync/atomic"
	"time"
)

// Stats counts what a runner has done since it was made.
type Stats struct {
	// CacheHits are the runs that began without reading the store, and CacheMisses those that read their checkpoint.
	CacheHits, CacheMisses int64
	// Commits counts transactions, each of one run or many. CommitTime is their total, from begin to commit.
	Commits, CommitFailures int64
	CommitTime              time.Duration
	// BufferedBytes is the size of the rows that wait for the store.
	BufferedBytes int64
}

type counts struct{ hits, misses, commits, failures, commitTime atomic.Int64 }

func (c *counts) committed(began time.Time, err error) {
	if err != nil {
		c.failures.Add(1)
		return
	}
	c.commits.Add(1)
	c.commitTime.Add(int64(time.Since(began)))
}

// Stats is cheap, and safe to call at any time.
func (r *Runner) Stats() Stats {
	c := &r.counts
	return Stats{
		CacheHits: c.hits.Load(), CacheMisses: c.misses.Load(), BufferedBytes: r.outage.buffered.Load(),
		Commits: c.commits.Load(), CommitFailures: c.failures.Load(), CommitTime: time.Duration(c.commitTime.Load()),
	}
}
