package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

type streamKey struct{ server, collector, database string }

// stream is what the runner keeps of one collector on one server and database.
type stream struct {
	storage.Stream
	claimed chan struct{} // full while a run has the stream
	decoder rows.Decoder  // for that run

	mu    sync.Mutex
	cache *entry
	texts *heldTexts
	last  Result
	// committed is when the newest run that this runner knows of was made. Others counts the times it was another process's.
	committed time.Time
	others    int
	backlog
}

// entry is a stream's checkpoint, for the run about to start or, in the cache, for the next (rule 9).
type entry struct {
	rule *watermark.Rule // a reload makes a new one
	storage.Checkpoint
	recent watermark.Recent
	warm   bool
}

func (r *Runner) stream(server, collector, database string) *stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := streamKey{server, collector, database}
	s := r.streams[key]
	if s == nil {
		s = &stream{Stream: storage.Stream{Server: r.servers[server], Collector: collector, Database: database}, claimed: make(chan struct{}, 1)}
		r.streams[key] = s
		r.siblings[streamKey{server, collector, ""}] = append(r.siblings[streamKey{server, collector, ""}], s)
	}
	return s
}

func (r *Runner) streamsOf(server, collector string) []*stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.siblings[streamKey{server, collector, ""}])
}

// claim keeps runs of one stream from overlapping. A scheduled run gives way; a user's waits its turn.
func (c *call) claim(ctx context.Context, s *stream) bool {
	select {
	case s.claimed <- struct{}{}:
		return true
	default:
	}
	if c.scheduled() {
		return false
	}
	select {
	case s.claimed <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *stream) release() { <-s.claimed }

func (s *stream) cached(rule *watermark.Rule) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache == nil || s.cache.rule != rule {
		return nil
	}
	return s.cache
}

func (s *stream) keep(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache = e
}

// learn takes note of a checkpoint that has been read from the store.
func (s *stream) learn(cp storage.Checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !cp.Committed.Equal(s.committed) {
		s.committed, s.others = cp.Committed, s.others+1
	}
}

// forget follows any fault: the store may hold something other than what the entry says.
func (s *stream) forget() { s.keep(nil) }

func (s *stream) latest() Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// load gives each stream its checkpoint, with at most one read of the checkpoints and one of
// the maxima (rules 1 and 2). If it reads, it also lists the databases whose last run failed.
func (c *call) load(ctx context.Context, streams []*stream) (failing []string, err error) {
	cold := slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return s.cached(c.Rule) != nil || s.hasState(c.Rule) })
	c.counts.hits.Add(int64(len(streams) - len(cold)))
	if c.counts.misses.Add(int64(len(cold))); len(cold) == 0 && len(streams) > 0 {
		return nil, nil
	}
	databases := make([]string, len(cold))
	for i, s := range cold {
		databases[i] = s.Database
	}
	checkpoints, stored, err := c.read(ctx, c.Rule, c.serverID(c.Server), databases)
	if err != nil {
		return nil, err
	}
	var clock *watermark.Clock
	for i, cp := range checkpoints {
		if c.NeedsClock(cp.Position) {
			if clock == nil {
				survey, err := c.Source.Survey(ctx, c.Name, time.Now())
				if err != nil {
					return nil, err
				}
				clock = new(watermark.ClockOf(survey.GetClock()))
			}
			checkpoints[i].Position = c.SealHistory(cp.Position, *clock, c.now())
		}
	}
	for i, s := range cold {
		s.learn(checkpoints[i])
		s.keep(&entry{rule: c.Rule, Checkpoint: checkpoints[i]})
	}
	for database, cp := range stored {
		if cp.Failing {
			failing = append(failing, database)
		}
	}
	return failing, nil
}

func (r *Runner) serverID(name string) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.servers[name]
}

// read is rule 1 for some streams of one collector on one server. Stored has all its checkpoints, as they are.
func (r *Runner) read(ctx context.Context, rule *watermark.Rule, server int64, databases []string) (checkpoints []storage.Checkpoint, stored map[string]storage.Checkpoint, err error) {
	if stored, err = r.store.Checkpoints(ctx, server, rule.Name); err != nil {
		return nil, nil, fmt.Errorf("reading the checkpoint: %w", err)
	}
	checkpoints, err = r.resume(ctx, rule, server, databases, stored)
	return checkpoints, stored, err
}

func (r *Runner) resume(ctx context.Context, rule *watermark.Rule, server int64, databases []string, stored map[string]storage.Checkpoint) ([]storage.Checkpoint, error) {
	checkpoints := make([]storage.Checkpoint, len(databases))
	var unmarked []int
	var names []string
	for i, database := range databases {
		cp, ok := stored[database]
		if !ok {
			cp = storage.NewCheckpoint()
		}
		// The whole server's stream and a database's write the same rows, if a server has had both.
		if whole, ok := stored[""]; ok {
			cp.Position.Latest = max(cp.Position.Latest, whole.Position.Latest)
		}
		if database == "" {
			for _, other := range stored {
				cp.Position.Latest = max(cp.Position.Latest, other.Position.Latest)
			}
		}
		if checkpoints[i] = cp; rule.Kind.Watermarked() && rule.NeedsMaxima(cp.Position) {
			unmarked, names = append(unmarked, i), append(names, database)
		}
	}
	if len(unmarked) == 0 {
		return checkpoints, nil
	}
	maxima, err := r.store.Maxima(ctx, rule, server, names, watermark.HostHorizon(r.now()))
	if err != nil {
		return nil, fmt.Errorf("reading the stored rows' maxima: %w", err)
	}
	for n, i := range unmarked {
		checkpoints[i].Position = rule.Resume(checkpoints[i].Position, maxima[n])
	}
	return checkpoints, nil
}

// Forget frees what the runner keeps of the collectors on servers for which gone is true, as when a
// server has left the config or another host has taken it. Rows that wait for the store still commit.
func (r *Runner) Forget(gone func(server, collector string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.streams, func(key streamKey, _ *stream) bool { return gone(key.server, key.collector) })
	maps.DeleteFunc(r.siblings, func(key streamKey, _ []*stream) bool { return gone(key.server, key.collector) })
}

// Remembered counts the rows whose hashes are in the cache.
func (r *Runner) Remembered() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		s.mu.Lock()
		if s.cache != nil {
			n += len(s.cache.recent)
		}
		s.mu.Unlock()
	}
	return n
}
