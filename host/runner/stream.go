package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

type streamKey struct{ server, collector, database string }

// stream is what the runner keeps of one collector on one server and database.
type stream struct {
	storage.Stream
	claimed chan struct{} // full while a run has the stream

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

// idle reports whether the stream has no run under way, and nothing that the store has yet to hear of.
func (s *stream) idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.claimed) == 0 && len(s.waiting) == 0 && s.dropped == 0 && (s.last.Recorded || !s.last.Failed)
}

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

// freshClock lets the collectors that start together share one reading of the source's clock. An older one only takes more history.
const freshClock = 5 * time.Second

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
				survey, err := c.Source.Survey(ctx, c.Name, cmp.Or(c.asked, time.Now().Add(-freshClock)))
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

// Forget frees all that the runner keeps of a job that has left the config, or whose server another host has taken.
// No run of the job may be under way. Rows that still wait for the store are dropped.
func (r *Runner) Forget(server, collector string) {
	for _, s := range r.streamsOf(server, collector) {
		r.dropStream(server, s)
	}
}

func (r *Runner) dropStream(server string, s *stream) {
	r.mu.Lock()
	job := streamKey{server, s.Collector, ""}
	delete(r.streams, streamKey{server, s.Collector, s.Database})
	if r.siblings[job] = slices.DeleteFunc(r.siblings[job], func(other *stream) bool { return other == s }); len(r.siblings[job]) == 0 {
		delete(r.siblings, job)
	}
	r.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if lost := s.waitingRows() + s.dropped; lost > 0 {
		r.options.Log.Warn("rows were dropped because the store is down", "server", server, "collector", s.Collector, "rows", lost)
	}
	for _, waiting := range s.waiting {
		waiting.refund()
	}
	s.waiting, s.dropped = nil, 0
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
