package hosttest

import (
	"context"
	"slices"
	"sync"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Step is one thing that a run asks of the store.
type Step string

// The steps, in a run's order.
const (
	ReadCheckpoints Step = "read checkpoints"
	ReadMaxima      Step = "read the server's maxima"
	ReadMaximaEach  Step = "read each database's maxima"
	Begin           Step = "begin"
	LookUp          Step = "look up" // counted only when a row needs it
	Write           Step = "write"
	Save            Step = "save"
	Commit          Step = "commit"
	// Committed comes after a commit that went through. A fault here is an answer that was lost.
	Committed Step = "committed"
)

// Spy counts the steps that reach a real store, and fails those that it is told to. The zero value is ready.
type Spy struct {
	mu     sync.Mutex
	counts map[Step]int
	hook   func(Step) error
}

// Watch wraps a store that has just been opened.
func (s *Spy) Watch(store storage.Store, err error) (storage.Store, error) {
	if err != nil {
		return nil, err
	}
	return spiedStore{store, s}, nil
}

// Take gives the counts so far, and starts them again.
func (s *Spy) Take() map[Step]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	s.counts = nil
	return counts
}

// Hook is called before each step, which fails if it returns an error. Nil removes it.
func (s *Spy) Hook(hook func(Step) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// FailOnce fails the next step of a kind.
func (s *Spy) FailOnce(step Step, err error) {
	var once sync.Once
	s.Hook(func(next Step) (fault error) {
		if next == step {
			once.Do(func() { fault = err })
		}
		return fault
	})
}

func (s *Spy) step(step Step) error {
	s.mu.Lock()
	if s.counts == nil {
		s.counts = map[Step]int{}
	}
	s.counts[step]++
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(step)
}

type spiedStore struct {
	storage.Store
	spy *Spy
}

func (s spiedStore) Checkpoints(ctx context.Context, server int64, collector string) (map[string]storage.Checkpoint, error) {
	if err := s.spy.step(ReadCheckpoints); err != nil {
		return nil, err
	}
	return s.Store.Checkpoints(ctx, server, collector)
}

func (s spiedStore) Maxima(ctx context.Context, rule *watermark.Rule, server int64, databases []string, horizon watermark.Clock) ([]watermark.Maxima, error) {
	step := ReadMaximaEach
	if slices.Contains(databases, "") {
		step = ReadMaxima
	}
	if err := s.spy.step(step); err != nil {
		return nil, err
	}
	return s.Store.Maxima(ctx, rule, server, databases, horizon)
}

func (s spiedStore) Begin(ctx context.Context, locks []storage.Lock) (storage.Tx, []storage.Lock, error) {
	if err := s.spy.step(Begin); err != nil {
		return nil, nil, err
	}
	tx, busy, err := s.Store.Begin(ctx, locks)
	return spiedTx{tx, s.spy}, busy, err
}

type spiedTx struct {
	storage.Tx
	spy *Spy
}

func (tx spiedTx) Resolve(ctx context.Context, rule *watermark.Rule, parts []storage.Part) error {
	if slices.ContainsFunc(parts, func(p storage.Part) bool { return slices.Contains(p.Verdicts, watermark.Unsure) }) {
		if err := tx.spy.step(LookUp); err != nil {
			return err
		}
	}
	return tx.Tx.Resolve(ctx, rule, parts)
}

func (tx spiedTx) Write(ctx context.Context, rule *watermark.Rule, parts []storage.Part) error {
	if err := tx.spy.step(Write); err != nil {
		return err
	}
	return tx.Tx.Write(ctx, rule, parts)
}

func (tx spiedTx) Save(ctx context.Context, records []storage.Record) error {
	if err := tx.spy.step(Save); err != nil {
		return err
	}
	return tx.Tx.Save(ctx, records)
}

func (tx spiedTx) Commit(ctx context.Context) error {
	if err := tx.spy.step(Commit); err != nil {
		return err
	}
	if err := tx.Tx.Commit(ctx); err != nil {
		return err
	}
	return tx.spy.step(Committed)
}
