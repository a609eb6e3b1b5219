package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

const (
	// A commit waits at most this long for other runs under way to join it.
	linger = 200 * time.Millisecond
	// PostgreSQL's lock table holds some thousands of locks by default.
	maxGroup = 1000
)

// commit is one run's share of a transaction.
type commit struct {
	rule *watermark.Rule
	lock storage.Lock
	part *storage.Part // nil without rows
	// record is given the part once its verdicts are final. It may be called again, after a rollback.
	record func(*watermark.Sifted) storage.Record

	ctx  context.Context
	done chan error
}

// committer lets small runs share a transaction, which costs the store far less than one each.
type committer struct {
	store  storage.Store
	counts *counts
	wake   chan struct{}
	stop   context.CancelFunc
	ended  chan struct{}
	brake  brake

	mu       sync.Mutex
	queue    []*commit
	expected int  // runs that are still at their source
	down     bool // the last commit found the store unavailable
}

func newCommitter(store storage.Store, counts *counts) *committer {
	ctx, stop := context.WithCancel(context.Background())
	g := &committer{store: store, counts: counts, wake: make(chan struct{}, 1), stop: stop, ended: make(chan struct{})}
	g.brake = brake{behind: g.behind, line: make(chan struct{}, 1)}
	go g.loop(ctx)
	return g
}

func (g *committer) close() {
	g.stop()
	<-g.ended
}

func (g *committer) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := len(g.queue)
	if change(); len(g.queue) > 0 && (before == 0 || g.ready()) {
		select {
		case g.wake <- struct{}{}:
		default:
		}
	}
}

func (g *committer) ready() bool { return g.expected == 0 || len(g.queue) >= maxGroup }
func (g *committer) expect()     { g.update(func() { g.expected++ }) }
func (g *committer) arrive()     { g.update(func() { g.expected-- }) }

// behind is false in an outage, when rows wait in the buffer instead.
func (g *committer) behind() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.queue) >= 2*maxGroup && !g.down
}

var errBusy = errors.New("another transaction writes this server's table")

// submit returns when the commit has ended. If ctx ends first, it may still go through.
func (g *committer) submit(ctx context.Context, c *commit) error {
	c.ctx, c.done = ctx, make(chan error, 1)
	for {
		g.update(func() { g.queue = append(g.queue, c) })
		select {
		case err := <-c.done:
			if !errors.Is(err, errBusy) {
				return err
			}
			time.Sleep(storage.LockRetry)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (g *committer) loop(ctx context.Context) {
	defer close(g.ended)
	var overdue <-chan time.Time
	for {
		force := false
		select {
		case <-ctx.Done():
			return
		case <-g.wake:
		case <-overdue:
			force = true
		}
		for group := g.take(force); len(group) > 0; group = g.take(false) {
			overdue = nil
			g.commit(ctx, slices.DeleteFunc(group, func(c *commit) bool { return c.ctx.Err() != nil }))
		}
		g.mu.Lock()
		if len(g.queue) > 0 && (overdue == nil || force) {
			overdue = time.After(linger)
		} else if len(g.queue) == 0 {
			overdue = nil
		}
		g.mu.Unlock()
	}
}

func (g *committer) take(force bool) []*commit {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !force && !g.ready() {
		return nil
	}
	n := min(len(g.queue), maxGroup)
	group := slices.Clone(g.queue[:n])
	g.queue = slices.Delete(g.queue, 0, n)
	return group
}

// commit halves a group that fails, until the run at fault fails alone. DuckDB has no savepoints.
func (g *committer) commit(ctx context.Context, group []*commit) {
	if len(group) == 0 {
		return
	}
	locks := make([]storage.Lock, len(group))
	for i, c := range group {
		locks[i] = c.lock
	}
	began := time.Now()
	tx, busy, err := g.store.Begin(ctx, locks)
	if err == nil {
		group = slices.DeleteFunc(group, func(c *commit) bool {
			waits := slices.Contains(busy, c.lock)
			if waits {
				c.done <- errBusy
			}
			return waits
		})
		err = commitAll(ctx, tx, group)
		tx.Close()
	}
	g.counts.committed(began, err)
	g.update(func() { g.down = errors.Is(err, storage.ErrUnavailable) })
	if half := len(group) / 2; err != nil && half > 0 && !errors.Is(err, storage.ErrUnavailable) {
		g.commit(ctx, group[:half:half])
		g.commit(ctx, group[half:])
		return
	}
	for _, c := range group {
		c.done <- err
	}
}

// commitAll writes collector after collector, so that the second writer of a table sees the first's rows.
func commitAll(ctx context.Context, tx storage.Tx, group []*commit) error {
	if len(group) == 0 {
		return nil
	}
	var rules []*watermark.Rule
	parts := map[*watermark.Rule][]storage.Part{}
	resolved := make([]*watermark.Sifted, len(group))
	for i, c := range group {
		if c.part == nil {
			continue
		}
		part := *c.part
		part.Verdicts = slices.Clone(part.Verdicts) // a look-up holds only in its own transaction
		if parts[c.rule] == nil {
			rules = append(rules, c.rule)
		}
		parts[c.rule], resolved[i] = append(parts[c.rule], part), &part.Sifted
	}
	for _, rule := range rules {
		if err := write(ctx, tx, rule, parts[rule]); err != nil {
			return err
		}
	}
	records := make([]storage.Record, len(group))
	for i, c := range group {
		records[i] = c.record(resolved[i])
	}
	return finish(ctx, tx, records)
}

func finish(ctx context.Context, tx storage.Tx, records []storage.Record) error {
	var err error
	if len(records) > 0 {
		err = tx.Save(ctx, records)
	}
	if err == nil {
		err = tx.Commit(ctx)
	}
	if err != nil {
		return fmt.Errorf("committing to the store: %w", err)
	}
	return nil
}
