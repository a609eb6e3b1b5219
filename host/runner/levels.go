package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// sample is a run that has ended at the source.
type sample struct {
	*attempt
	trailer *protocol.Trailer
	done    chan Result
	charged int64   // to the buffer
	others  int     // the stream's, when the reading was asked for
	unsure  *ending // of a commit that was cut short, and may have gone through

	// A large run that finds the store down has that error here. It is lost if it cannot wait whole.
	stalled error
	lost    bool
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
	run.others = s.others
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
	var err error
	if run.trailer, err = run.collect(ctx, request); err != nil || run.lost || run.tx != nil {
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

// levelCommit is the checkpoint and the deltas that one run commits on.
type levelCommit struct {
	from   storage.Checkpoint
	deltas *watermark.Deltas // of counters
	rows   int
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
		if l.from = checkpoints[0]; s.wentThrough(l.from) {
			s.stream.mu.Lock()
			s.stream.committed = s.at
			s.stream.mu.Unlock()
		}
		s.stream.learn(l.from)
	}
	s.stream.forget() // until the commit
	if s.Kind != schemas.Counters {
		return l, nil
	}
	s.stream.mu.Lock()
	superseded := s.others != s.stream.others
	s.stream.mu.Unlock()
	if superseded {
		return nil, errSuperseded
	}
	l.deltas, err = s.BeginDeltas(l.from.Baselines, s.at)
	return l, err
}

// Clocks cannot say which of two hosts' readings is the later. On the wrong guess an interval would count twice.
var errSuperseded = errors.New("another process read these counters meanwhile, so this reading was left out; the next covers its interval")

// wentThrough reports whether a checkpoint is that of this run's commit, of which only the answer was lost.
func (s *sample) wentThrough(cp storage.Checkpoint) bool {
	return s.unsure != nil && cp.Version > s.unsure.checkpoint.Version && cp.Committed.Equal(s.at)
}

func (l *levelCommit) sift(b *rows.Batch) (watermark.Sifted, error) {
	if l.deltas != nil {
		if l.rows += b.Len(); l.rows > watermark.MaxCounterKeys {
			return watermark.Sifted{}, schemas.Errorf(schemas.Data, "the run has over %d rows, which is the limit for counters; group or filter them at the source", watermark.MaxCounterKeys)
		}
		return l.deltas.Sift(b), nil
	}
	return watermark.Sifted{Batch: b, Verdicts: make([]watermark.Verdict, b.Len())}, nil
}

func (s *sample) commitSmall(ctx context.Context) (Result, error) {
	l, err := s.prepare(ctx)
	if err != nil {
		return Result{}, err
	}
	if s.wentThrough(l.from) {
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
	case err != nil && !errors.Is(err, storage.ErrUnavailable) && !errors.Is(err, errSuperseded):
		return s.fail(ctx, err) // the state stands, so the next run still needs no store
	case err != nil:
		return s.drop(ctx, err)
	case s.lost:
		return s.drop(ctx, fmt.Errorf("%w; this run's rows could not wait for it, and were dropped", s.stalled))
	}
	result, err := s.commitOn(ctx, l)
	if errors.Is(err, storage.ErrStale) { // its rows have gone into the transaction, so it is read again
		s.stream.forget()
		err = errSuperseded
	}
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
		end.checkpoint.Baselines, end.checkpoint.Rebased = l.deltas.Finish(watermark.ClockOf(s.trailer.Horizon))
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
	end.checkpoint.Version, end.checkpoint.Rebased = end.checkpoint.Version+1, false
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	s.stream.cache, s.stream.dropped = &entry{rule: s.Rule, Checkpoint: end.checkpoint}, s.stream.dropped-end.dropped
	return result, nil
}
