package runner

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark/tidemark/storage"
)

const (
	// A step takes about this many rows where runs wait for its lock, and ten times as many where none does.
	stepRows = 50_000
	// A lock that is held for this long is a large run's or an import's. That server is left for the next pass.
	stepPatience = 2 * time.Second
)

// steps works through a table in short transactions. It takes no slot for a large run, so those cannot hold it up.
type steps struct {
	*Runner
	lock string
	size int64
	busy []int64
	rest time.Duration // before the next step
}

func (r *Runner) stepsOn(table storage.Table) *steps {
	lock, shared := table.Lock()
	if shared {
		return &steps{Runner: r, lock: lock, size: stepRows}
	}
	return &steps{Runner: r, lock: lock, size: 10 * stepRows}
}

// step does a slice's work in a transaction, and commits it.
type step func(tx storage.Tx, slice storage.Slice) error

// each takes a step for every slice that divide finds of each group of servers.
func (s *steps) each(ctx context.Context, servers []int64, divide func(servers []int64) ([]storage.Slice, error), take step) error {
	for group := range slices.Chunk(servers, storage.SliceServers) {
		cut, err := divide(group)
		for i := 0; err == nil && i < len(cut); i++ {
			err = s.finish(ctx, cut[i], take)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finish does a slice for the servers whose locks are free, and then tries the others again.
func (s *steps) finish(ctx context.Context, slice storage.Slice, take step) (err error) {
	slice.Servers = without(slice.Servers, s.busy)
	for began := time.Now(); err == nil && len(slice.Servers) > 0; {
		select {
		case <-time.After(s.rest):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		start := time.Now()
		slice.Servers, err = s.try(ctx, slice, take)
		// Runs that wait for the lock get their turn, and collection at least half of the store.
		if s.rest = max(time.Since(start), storage.LockRetry); start.Sub(began) > stepPatience {
			s.busy = append(s.busy, slice.Servers...)
			break
		}
	}
	return err
}

func (s *steps) try(ctx context.Context, slice storage.Slice, take step) (left []int64, err error) {
	locks := make([]storage.Lock, len(slice.Servers))
	for i, server := range slice.Servers {
		locks[i] = storage.Lock{Table: s.lock, Server: server}
	}
	tx, busy, err := s.store.Begin(ctx, locks)
	if err != nil {
		return nil, err
	}
	defer tx.Close()
	for _, lock := range busy {
		left = append(left, lock.Server)
	}
	if slice.Servers = without(slice.Servers, left); len(slice.Servers) > 0 {
		err = take(tx, slice)
	}
	return left, err
}

func without(servers, some []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(servers), func(server int64) bool { return slices.Contains(some, server) })
}
