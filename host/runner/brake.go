package runner

import (
	"context"
	"time"
)

// Runs that have waited go on a hundred at a time, so that the queue can fill again before all of them have read their rows.
const brakePortion, brakePause = 100, 20 * time.Millisecond

// brake holds runs back, in their order, while the store is far behind. A run that waits here has no rows
// in memory, and its stream skips the ticks that fall due meanwhile.
type brake struct {
	behind func() bool
	line   chan struct{} // the run at its head is inside
	passed int
}

func (b *brake) wait(ctx context.Context) error {
	if len(b.line) == 0 && !b.behind() {
		return nil
	}
	select {
	case b.line <- struct{}{}:
		defer func() { <-b.line }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if b.passed++; b.passed%brakePortion == 0 {
		time.Sleep(brakePause)
	}
	for b.behind() && ctx.Err() == nil {
		time.Sleep(brakePause)
	}
	return context.Cause(ctx)
}
