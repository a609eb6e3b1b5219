package runner

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidemark/tidemark/storage"
)

// stuckStore begins no transaction until it is told how that ends.
type stuckStore struct {
	storage.Store
	answers chan error
}

func (s stuckStore) Begin(ctx context.Context, _ []storage.Lock) (storage.Tx, []storage.Lock, error) {
	select {
	case err := <-s.answers:
		return nil, nil, err
	case <-ctx.Done():
		return nil, nil, storage.ErrUnavailable
	}
}

func TestRunsWaitWhileTheStoreIsBehindButNotWhileItIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := stuckStore{answers: make(chan error)}
		g := newCommitter(store, &counts{})
		defer g.close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var started atomic.Int64
		arrive := func(runs int) int64 {
			for range runs {
				go func() {
					if g.brake.wait(ctx) == nil {
						started.Add(1)
						_ = g.submit(ctx, &commit{})
					}
				}()
				time.Sleep(time.Millisecond)
			}
			time.Sleep(10 * time.Second)
			return started.Load()
		}
		if n := arrive(5 * maxGroup); n < 2*maxGroup || n > 2*maxGroup+brakePortion {
			t.Errorf("%d runs read their rows for a store that takes none", n)
		}
		store.answers <- storage.ErrUnavailable
		if n := arrive(0); n != 5*maxGroup {
			t.Errorf("only %d runs went on in an outage", n)
		}
	})
}
