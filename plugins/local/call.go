package local

import (
	"context"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// call is a system call that may never return.
type call[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// again starts f, unless c has yet to return: a hung call must not gain a twin on every run.
func (c *call[T]) again(f func() (T, error)) *call[T] {
	if c != nil && !c.returned() {
		return c
	}
	next := &call[T]{done: make(chan struct{})}
	go func() {
		defer close(next.done)
		next.value, next.err = f()
	}()
	return next
}

func (c *call[T]) returned() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *call[T]) wait(ctx context.Context, deadline time.Time) (value T, _ error) {
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	if !c.returned() {
		return value, sdk.Errorf(sdk.Timeout, "the file system does not answer; check its mount")
	}
	return c.value, c.err
}
