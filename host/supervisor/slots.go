package supervisor

import (
	"context"
	"sync"
)

// Slots caps the runs, and so the connections, of all plugins on one server.
type Slots struct {
	all    chan struct{}
	fanOut chan struct{} // runs that fan out get half, so that 200 databases starve no other collector

	mu sync.Mutex
	// Where plugins share a server, none gets every slot: one that hangs must not hold up the rest.
	byPlugin map[string]chan struct{}
}

// NewSlots makes the slots of one server.
func NewSlots(n int) *Slots {
	return &Slots{all: make(chan struct{}, n), fanOut: make(chan struct{}, max(n/2, 1)), byPlugin: map[string]chan struct{}{}}
}

// take waits for a slot. Calls are served in their order.
func (s *Slots) take(ctx context.Context, plugin string, fansOut bool) (release func(), err error) {
	needed := make([]chan struct{}, 0, 3)
	if fansOut {
		needed = append(needed, s.fanOut)
	}
	s.mu.Lock()
	if s.byPlugin[plugin] == nil {
		s.byPlugin[plugin] = make(chan struct{}, max(cap(s.all)-1, 1))
	}
	if len(s.byPlugin) > 1 {
		needed = append(needed, s.byPlugin[plugin])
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
	return func() { free(needed) }, nil
}

func free(taken []chan struct{}) {
	for _, slots := range taken {
		<-slots
	}
}

type turnKey struct{}

// OnTurn has [Source.Collect] call begin once the run has stopped waiting for a slot and for its plugin.
func OnTurn(ctx context.Context, begin func()) context.Context {
	return context.WithValue(ctx, turnKey{}, begin)
}
