package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Snapshots and counters are levels: unlike events they cannot be read again later.
// So their runs go on while the store is down, and wait in memory.

// DefaultBufferSize is the most bytes of rows that wait for the store.
const DefaultBufferSize = 256 << 20

const (
	sampleOverhead = 4 << 10 // of a waiting run, beside its rows
	storeRetry     = time.Second
)

// outage is the runner's part in waiting for the store.
type outage struct {
	buffered atomic.Int64
	watch    singleflight.Group
}

// backlog is a stream's runs that have not committed, oldest first. The stream's mutex guards it.
type backlog struct {
	waiting  []*sample
	draining bool
	dropped  int64 // rows lost since the last commit
	// state is the plugin's after the newest run that was kept, so that a run needs no store to start.
	state     []byte
	stateRule *watermark.Rule
}

// sample is a run that has ended at the source.
type sample struct {
	*attempt
	trailer *protocol.Trailer
	done    chan Result
	charged int64   // to the buffer
	unsure  *ending // of a commit that was cut short, and may have gone through

	// A large run that finds the store down has that error here. It is lost if it cannot wait whole.
	stalled error
	lost    bool
}

// charge has the buffer count the rows that the run holds now, if they fit or it must.
func (s *sample) charge(must bool) bool {
	more := int64(s.heldSize) + sampleOverhead - s.charged
	if s.outage.buffered.Add(more) > s.options.BufferSize && !must {
		s.outage.buffered.Add(-more)
		return false
	}
	s.charged += more
	return true
}

func (s *sample) refund() {
	s.outage.buffered.Add(-s.charged)
	s.charged = 0
}

func (b *backlog) waitingRows() (n int64) {
	for _, s := range b.waiting {
		n += s.rowsRead
	}
	return n
}

func (s *stream) hasState(rule *watermark.Rule) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stateRule == rule
}

// runLevels makes the run of a claimed snapshot or counters stream, and releases it.
func (c *call) runLevels(ctx context.Context, s *stream) Result {
	run := &sample{attempt: c.begin(s), done: make(chan Result, 1)}
	s.mu.Lock()
	if s.stateRule != c.Rule && s.cache != nil {
		s.state, s.stateRule = s.cache.State, c.Rule
	}
	request := &protocol.CollectRequest{State: s.state}
	s.mu.Unlock()

	var large *levelCommit
	run.sift = func(b *rows.Batch) (sifted watermark.Sifted, err error) {
		if large == nil {
			if large, err = run.prepareLarge(ctx); err != nil {
				return sifted, err
			}
		}
		return large.sift(b)
	}
	run.overflow = run.spillOrHold
	// A level is true of the moment at which it is read, which may be long after the run was due.
	turn := supervisor.OnTurn(ctx, func() { run.at, run.started = c.now(), time.Now() })
	var err error
	if run.trailer, err = run.collect(turn, request); err != nil || run.lost || run.tx != nil {
		defer s.release()
		return run.finishLarge(ctx, large, err)
	}
	queued, drain := run.enqueue()
	s.release()
	switch {
	case !queued:
		return run.conclude(run.logLine(fmt.Errorf("%w and the buffer is full, so this run's rows were dropped", storage.ErrUnavailable), nil), false)
	case drain:
		c.drain(ctx, s)
	case c.scheduled():
		return run.result(run.logLine(fmt.Errorf("%w; the rows wait for it", storage.ErrUnavailable), nil), false)
	}
	select {
	case result := <-run.done:
		return result
	case <-ctx.Done():
		return run.result(run.logLine(context.Cause(ctx), nil), false)
	}
}

// spillOrHold writes a large run's rows, or keeps them in the buffer while the store is down.
// A run that is lost is still read to its end, so that the count of what was dropped is true.
func (s *sample) spillOrHold(ctx context.Context) error {
	if s.stalled == nil {
		err := s.spill(ctx)
		if !errors.Is(err, storage.ErrUnavailable) || !s.scheduled() {
			return err
		}
		s.stalled, s.lost = err, s.tx != nil
		s.closeTx()
	}
	if s.lost = s.lost || !s.charge(false); s.lost {
		s.held, s.heldSize = nil, 0
		s.refund()
	}
	return nil
}

// enqueue adds the run to its stream's backlog. Drain says that no other call is committing that.
func (s *sample) enqueue() (queued, drain bool) {
	stream := s.stream
	stream.mu.Lock()
	defer stream.mu.Unlock()
	// A stream's only waiting run is always kept: a full buffer must not stop streams that can commit.
	if !s.charge(len(stream.waiting) == 0) {
		s.refund()
		stream.dropped += s.rowsRead
		return false, false
	}
	stream.waiting, stream.state = append(stream.waiting, s), s.trailer.State
	drain, stream.draining = !stream.draining, true
	return true, drain
}

// drain commits a stream's backlog in order. A scheduled call waits out an outage.
func (c *call) drain(ctx context.Context, stream *stream) {
	for {
		stream.mu.Lock()
		if stream.draining = len(stream.waiting) > 0 && ctx.Err() == nil; !stream.draining {
			stream.mu.Unlock()
			return
		}
		s := stream.waiting[0]
		stream.mu.Unlock()

		result, err := s.commitSmall(ctx)
		if errors.Is(err, storage.ErrStale) { // another host's run came between
			result, err = s.commitSmall(ctx)
		}
		if err != nil && ctx.Err() != nil {
			continue
		}
		if errors.Is(err, storage.ErrUnavailable) && c.scheduled() {
			s.conclude(s.logLine(fmt.Errorf("%w; the rows wait for it", err), nil), false)
			c.awaitStore(ctx)
			continue
		}
		stream.mu.Lock()
		stream.waiting[0], stream.waiting = nil, stream.waiting[1:]
		stream.mu.Unlock()
		s.refund()
		if err != nil {
			result = s.drop(ctx, err)
		}
		s.done <- result
	}
}

// drop fails a run whose rows cannot be stored.
func (s *sample) drop(ctx context.Context, err error) Result {
	s.stream.mu.Lock()
	if errors.Is(err, storage.ErrUnavailable) {
		s.stream.dropped += s.rowsRead
	} else { // the next run starts from the stored state again
		s.stream.stateRule = nil
	}
	s.stream.mu.Unlock()
	return s.fail(ctx, err)
}

// awaitStore returns when the store answers again. All waiting streams share one watcher.
func (r *Runner) awaitStore(ctx context.Context) {
	answered := r.outage.watch.DoChan("", func() (any, error) {
		for {
			select {
			case <-time.After(storeRetry):
			case <-ctx.Done():
				return nil, nil
			}
			if tx, _, err := r.store.Begin(ctx, nil); err == nil {
				tx.Close()
				return nil, nil
			}
		}
	})
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

// levelCommit is the checkpoint and the deltas that one run commits on.
type levelCommit struct {
	from   storage.Checkpoint
	deltas *watermark.Deltas // of counters
}

func (s *sample) prepare(ctx context.Context) (l *levelCommit, err error) {
	l = &levelCommit{}
	if e := s.stream.cached(s.Rule); e != nil {
		l.from = e.Checkpoint
	} else {
		checkpoints, _, err := s.read(ctx, s.Rule, s.stream.Server, []string{s.stream.Database})
		if err != nil {
			return nil, err
		}
		l.from = checkpoints[0]
	}
	s.stream.forget() // until the commit
	if s.Kind == schemas.Counters {
		l.deltas, err = s.BeginDeltas(l.from.Baselines, s.at)
	}
	return l, err
}

func (l *levelCommit) sift(b *rows.Batch) (watermark.Sifted, error) {
	if l.deltas != nil {
		return l.deltas.Sift(b), nil
	}
	return watermark.Sifted{Batch: b, Verdicts: make([]watermark.Verdict, b.Len())}, nil
}

func (s *sample) commitSmall(ctx context.Context) (Result, error) {
	l, err := s.prepare(ctx)
	if err != nil {
		return Result{}, err
	}
	if s.unsure != nil && l.from.Version > s.unsure.checkpoint.Version && l.from.Committed.Equal(s.at) { // only the answer was lost
		s.stream.mu.Lock()
		s.stream.dropped -= s.unsure.dropped
		s.stream.mu.Unlock()
		run := s.logLine(nil, nil)
		run.RowsStored = run.RowsRead
		return s.conclude(run, true), nil
	}
	s.sift = l.sift
	return s.commitOn(ctx, l)
}

// prepareLarge refuses while older runs wait, since counters commit in order.
func (s *sample) prepareLarge(ctx context.Context) (*levelCommit, error) {
	s.stream.mu.Lock()
	behind := len(s.stream.waiting) > 0
	s.stream.mu.Unlock()
	if behind {
		return nil, fmt.Errorf("%w, and earlier runs still wait for it", storage.ErrUnavailable)
	}
	return s.prepare(ctx)
}

func (s *sample) finishLarge(ctx context.Context, l *levelCommit, err error) Result {
	defer s.closeTx()
	defer s.refund()
	switch {
	case err != nil && !errors.Is(err, storage.ErrUnavailable):
		return s.fail(ctx, err) // the state stands, so the next run still needs no store
	case err != nil:
		return s.drop(ctx, err)
	case s.lost:
		return s.drop(ctx, fmt.Errorf("%w; this run's rows could not wait for it, and were dropped", s.stalled))
	}
	result, err := s.commitOn(ctx, l)
	if err != nil {
		return s.drop(ctx, err)
	}
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	s.stream.state = s.trailer.State
	return result
}

func (s *sample) commitOn(ctx context.Context, l *levelCommit) (Result, error) {
	last, err := s.part()
	if err != nil {
		return Result{}, err
	}
	end := ending{checkpoint: l.from, notes: s.trailer.Warnings}
	end.checkpoint.State, end.checkpoint.Committed = s.trailer.State, s.at
	if l.deltas != nil {
		if end.checkpoint.Baselines, err = l.deltas.Baselines(); err != nil {
			return Result{}, err
		}
	}
	s.stream.mu.Lock()
	end.dropped = s.stream.dropped
	s.stream.mu.Unlock()
	if end.dropped > 0 {
		end.notes = append([]string{fmt.Sprintf("%d rows of other runs were dropped while the store was down", end.dropped)}, end.notes...)
	}
	result, err := s.commit(ctx, last, end)
	if err != nil {
		if errors.Is(err, storage.ErrUnavailable) || ctx.Err() != nil {
			s.unsure = &end
		}
		return result, err
	}
	end.checkpoint.Version++
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	s.stream.cache, s.stream.dropped = &entry{rule: s.Rule, Checkpoint: end.checkpoint}, s.stream.dropped-end.dropped
	return result, nil
}
