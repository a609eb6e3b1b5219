package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// Open makes a store of a backend. It writes nothing, and refuses a store from a newer release.
// The store closes the backend, and so does a failure.
func Open(ctx context.Context, backend Backend) (Store, error) {
	s := &store{Maintenance: backend, backend: backend}
	if err := s.with(ctx, func(c session) error { _, err := c.format(ctx); return err }); err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	return s, nil
}

type store struct {
	Maintenance
	backend Backend
	// standIns holds, in a rehearsal, a subquery for each table that does not have its columns yet.
	standIns map[string]string
	// rolled is the furthest place in any rollup that this process has seen, in case its clock steps back.
	rolled atomic.Int64

	checkpointReads gatherer[string, int64, map[string]Checkpoint]
	maximaReads     gatherer[maximaKind, maximaAsk, []watermark.Maxima]
}

// session gives every statement its deadline.
type session struct {
	raw Session
	*store
}

// source is what a SELECT reads a table from.
func (s *store) source(table string) string { return cmp.Or(s.standIns[table], Quote(table)) }

func (s *store) connect(ctx context.Context) (session, error) {
	c := session{store: s}
	err := limit(ctx, false, func(ctx context.Context) (err error) {
		c.raw, err = s.backend.Connect(ctx)
		return err
	})
	return c, err
}

func (s *store) with(ctx context.Context, use func(session) error) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

func limit(parent context.Context, long bool, call func(context.Context) error) error {
	deadline := Deadline
	if long {
		deadline = LongDeadline
	}
	ctx, cancel := context.WithTimeout(parent, deadline)
	defer cancel()
	switch err := call(ctx); {
	case err == nil:
		return nil
	case parent.Err() != nil:
		return context.Cause(parent)
	case ctx.Err() != nil:
		return fmt.Errorf("%w: a statement had no answer within %s", ErrUnavailable, deadline)
	default:
		return err
	}
}

func (c session) exec(ctx context.Context, statement Statement) (changed int64, err error) {
	err = limit(ctx, statement.Long, func(ctx context.Context) (err error) {
		changed, err = c.raw.Exec(ctx, statement)
		return err
	})
	return changed, err
}

func (c session) scan(ctx context.Context, statement Statement, into []any, each func() error) error {
	if each == nil {
		each = func() error { return nil }
	}
	return limit(ctx, statement.Long, func(ctx context.Context) error { return c.raw.Scan(ctx, statement, into, each) })
}

// list runs a query of one column.
func list[T any](ctx context.Context, c session, statement Statement) (values []T, err error) {
	var value T
	err = c.scan(ctx, statement, []any{&value}, func() error { values = append(values, value); return nil })
	return values, err
}

func (c session) append(ctx context.Context, table string, segments ...Segment) error {
	return limit(ctx, false, func(ctx context.Context) error { return c.raw.Append(ctx, table, segments) })
}

func (c session) Commit(ctx context.Context) error { return limit(ctx, false, c.raw.Commit) }

func (c session) Close() { c.raw.Close() }

func (s *store) begin(ctx context.Context, locks []Lock) (c session, busy []Lock, err error) {
	if c, err = s.connect(ctx); err != nil {
		return c, nil, err
	}
	if err = limit(ctx, false, func(ctx context.Context) (err error) { busy, err = c.raw.Begin(ctx, locks); return err }); err != nil {
		c.Close()
	}
	return c, busy, err
}

func (s *store) Begin(ctx context.Context, locks []Lock) (Tx, []Lock, error) {
	c, busy, err := s.begin(ctx, locks)
	if err != nil {
		return nil, nil, err
	}
	return c, busy, nil
}

// LockRetry is how long to wait before trying a busy lock again.
const LockRetry = 100 * time.Millisecond

// BeginLocked starts a transaction that holds a lock. While it waits for the lock it holds no connection.
func BeginLocked(ctx context.Context, s Store, lock Lock) (Tx, error) {
	for {
		tx, busy, err := s.Begin(ctx, []Lock{lock})
		if err != nil || len(busy) == 0 {
			return tx, err
		}
		tx.Close()
		select {
		case <-time.After(LockRetry):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
