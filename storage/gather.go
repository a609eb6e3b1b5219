package storage

import (
	"context"
	"errors"
	"sync"
)

// gatherer answers calls that overlap with one statement for each key, as a shared commit does for writes.
// A thousand servers that start together would otherwise send a thousand statements for each collector.
type gatherer[Key comparable, Ask, Answer any] struct {
	mu      sync.Mutex
	pending map[Key]*gathering[Ask, Answer]
	order   []Key
	working bool
}

type gathering[Ask, Answer any] struct {
	asks    []Ask
	read    func(context.Context, []Ask) ([]Answer, error)
	answers []Answer
	err     error
	done    chan struct{}
}

// ask joins a read that has not begun, so the answer is never older than the call. Read gives an answer for each ask.
func (g *gatherer[Key, Ask, Answer]) ask(ctx context.Context, key Key, ask Ask, read func(context.Context, []Ask) ([]Answer, error)) (answer Answer, err error) {
	g.mu.Lock()
	group := g.pending[key]
	if group == nil {
		if g.pending == nil {
			g.pending = map[Key]*gathering[Ask, Answer]{}
		}
		group = &gathering[Ask, Answer]{read: read, done: make(chan struct{})}
		g.pending[key], g.order = group, append(g.order, key)
	}
	place := len(group.asks)
	if group.asks = append(group.asks, ask); !g.working {
		g.working = true
		go g.work(context.WithoutCancel(ctx)) // each statement has its own deadline
	}
	g.mu.Unlock()
	select {
	case <-group.done:
		if group.err == nil {
			answer = group.answers[place]
		}
		return answer, group.err
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}

func (g *gatherer[Key, Ask, Answer]) work(ctx context.Context) {
	var outage error
	for {
		g.mu.Lock()
		if g.working = len(g.order) > 0; !g.working {
			g.mu.Unlock()
			return
		}
		group := g.pending[g.order[0]]
		delete(g.pending, g.order[0])
		g.order = g.order[1:]
		g.mu.Unlock()
		// Those that queued behind a store that did not answer do not each wait as long again.
		if group.err = outage; outage == nil {
			if group.answers, group.err = group.read(ctx, group.asks); errors.Is(group.err, ErrUnavailable) {
				outage = group.err
			}
		}
		close(group.done)
	}
}
