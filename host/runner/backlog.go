package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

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

// charge has the buffer count the rows that the run holds now, if they fit or it must.
func (s *sample) charge(must bool) bool {
	more := int64(s.held.size) + sampleOverhead - s.charged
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
		s.held = heldRows{}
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
	if errors.Is(err, errSuperseded) {
		result := s.result(s.logLine(nil, []string{errSuperseded.Error()}), false)
		result.superseded = true
		return result
	}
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
