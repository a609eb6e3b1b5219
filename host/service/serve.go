package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/scheduler"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
)

// grace is how long runs under way have to commit when the schedule stops.
const grace = 3 * time.Second

// chores run beside the schedule for as long as the host serves.
var chores = []func(*Host, context.Context){(*Host).keepPurging}

// Serve collects on schedule until ctx ends. It calls started once the store is ready.
func (h *Host) Serve(ctx context.Context, started func(*catalog.Catalog)) error {
	c, r, err := h.ready(ctx)
	if err != nil {
		return err
	}
	h.mu.Lock()
	h.serving = true
	h.mu.Unlock()
	started(c)
	var beside sync.WaitGroup
	defer beside.Wait()
	for _, chore := range chores {
		beside.Go(func() { chore(h, ctx) })
	}
	stop := h.schedule(c, r)
	defer func() { stop() }()
	for {
		var reply chan error
		select {
		case <-ctx.Done():
			return nil
		case <-h.changed:
		case reply = <-h.reloads:
		}
		err := h.reload(ctx, r, func(swap func() *catalog.Catalog) {
			stop()
			stop = h.schedule(swap(), r)
		})
		if err != nil {
			h.Log.Error("reload refused, so the last good config stays in force", "error", err)
		} else {
			h.Log.Info("reloaded")
		}
		if reply != nil {
			reply <- err
		}
	}
}

// Reloaded is what a reload put in force.
type Reloaded struct {
	Servers, Jobs int
	Broken        schemas.Faults
}

// Reload has a serving host load its config, plugins and collector files again. After an error it keeps the last good set.
func (h *Host) Reload(ctx context.Context, _ struct{}) (Reloaded, error) {
	reply := make(chan error, 1)
	select {
	case h.reloads <- reply:
	case <-ctx.Done():
		return Reloaded{}, context.Cause(ctx)
	}
	if err := <-reply; err != nil {
		return Reloaded{}, err
	}
	c, err := h.Catalog(ctx)
	if err != nil {
		return Reloaded{}, err
	}
	return Reloaded{Servers: len(c.Config.Servers), Jobs: len(c.Jobs), Broken: c.Broken}, nil
}

// reload stops the schedule only once the new set has passed every check. Paused calls swap while nothing runs.
func (h *Host) reload(ctx context.Context, r *runner.Runner, paused func(swap func() *catalog.Catalog)) error {
	next, err := h.loadAgain(ctx)
	if err != nil {
		return err
	}
	unused := next
	defer func() { unused.Close() }()
	if err := needsRestart(h.Config(), next.Config); err != nil {
		return err
	}
	if err := h.catalog.WouldLose(next).Err(); err != nil { // only this goroutine replaces the catalog
		return err
	}
	if err := h.store.Verify(ctx, next.Collectors); err != nil {
		return err
	}
	h.work.Lock()
	defer h.work.Unlock()
	paused(func() *catalog.Catalog {
		err = prepare(ctx, h.store, r, next)
		h.mu.Lock()
		defer h.mu.Unlock()
		if err == nil {
			unused, h.catalog, h.config = h.catalog, next, next.Config
		}
		return h.catalog
	})
	return err
}

func needsRestart(old, next *config.Config) error {
	var faults schemas.Faults
	for field, same := range map[string]bool{"store": old.Store == next.Store, "data_dir": old.DataDir == next.DataDir, "listen": old.Listen == next.Listen} {
		if !same {
			faults = append(faults, next.Fault(field, "a reload cannot change this; restart the host"))
		}
	}
	return faults.Err()
}

// schedule runs a catalog's jobs until stop is called.
func (h *Host) schedule(c *catalog.Catalog, r *runner.Runner) (stop func()) {
	for _, fault := range c.Broken {
		h.Log.Error("collecting without a plugin", "error", fault)
	}
	runs, cancelRuns := context.WithCancelCause(context.Background())
	ticks, stopTicks := context.WithCancel(context.Background())
	var tasks []scheduler.Task
	for _, job := range c.Jobs {
		tasks = append(tasks, scheduler.Task{Interval: job.Interval, Run: func() bool {
			return slices.ContainsFunc(r.Run(runs, job), func(result runner.Result) bool {
				return result.Database == "" && result.RowsRead == 0 && (result.Status == schemas.Unreachable || result.Status == schemas.Internal)
			})
		}})
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		scheduler.Run(ticks, tasks)
	}()
	return func() {
		stopTicks()
		defer cancelRuns(nil)
		defer time.AfterFunc(grace, func() { cancelRuns(errors.New("the host is stopping")) }).Stop()
		<-done
	}
}

// StoreName says where a config's store is, without any password.
func StoreName(cfg *config.Config) string {
	if file := DuckDBFile(cfg); file != "" {
		return "DuckDB " + file
	}
	conn, err := pgurl.Parse(cfg.Store, "")
	if err != nil {
		return "PostgreSQL"
	}
	return fmt.Sprintf("PostgreSQL %s:%d/%s", conn.Host, conn.Port, conn.Database)
}
