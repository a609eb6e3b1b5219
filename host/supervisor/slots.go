package supervisor

import (
	"context"
	"sync"
	"time"
)

// Slots caps the runs, and so the connections, of all plugins on one server.
type Slots struct {
	all    chan struct{}
	fanOut chan struct{} // runs that fan out get half, so that 200 databases starve no other collector

	mu       sync.Mutex
	byPlugin map[string]*share
}

// share is one plugin's part of a server.
type share struct {
	// Where plugins share a server, none gets every slot: one that hangs must not hold up the rest.
	slots chan struct{}
	// Runs start one by one, each when the last has ended or had its head start. Quick ones thus share one connection.
	lane chan struct{}
}

const headStart = 100 * time.Millisecond

// NewSlots makes the slots of one server.
func NewSlots(n int) *Slots {
	return &Slots{all: make(chan struct{}, n), fanOut: make(chan struct{}, max(n/2, 1)), byPlugin: map[string]*share{}}
}

// Count is the number that the slots were made with.
func (s *Slots) Count() int { return cap(s.all) }

// take waits for a slot. Calls are served in their order.
func (s *Slots) take(ctx context.Context, plugin string, fansOut bool) (release func(), err error) {
	s.mu.Lock()
	own := s.byPlugin[plugin]
	if own == nil {
		own = &share{slots: make(chan struct{}, max(cap(s.all)-1, 1)), lane: make(chan struct{}, 1)}
		s.byPlugin[plugin] = own
	}
	needed := append(make([]chan struct{}, 0, 3), own.lane)
	if fansOut { // each database needs a connection of its own anyway
		needed[0] = s.fanOut
	}
	if len(s.byPlugin) > 1 {
		needed = append(needed, own.slots)
	}
	s.mu.Unlock()
	needed = append(needed, s.all)
	for i, slots := range needed {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			free(needed[:i])
			return nil, context.Cause(ctx)
		}
	}
	if fansOut {
		return func() { free(needed) }, nil
	}
	slow := time.AfterFunc(headStart, func() { <-own.lane })
	return func() {
		if free(needed[1:]); slow.Stop() {
			<-own.lane
		}
	}, nil
}

func free(taken []chan struct{}) {
	for _, slots := range taken {
		<-slots
	}
}
