package service

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
)

// Serve collects on schedule until ctx ends. It calls started once the store is ready.
func (h *Host) Serve(ctx context.Context, started func(*catalog.Catalog)) error {
	c, r, err := h.ready(ctx)
	if err == nil {
		err = h.CheckRules(ctx, c, true).Err()
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	h.serving = true
	h.mu.Unlock()
	h.reportBroken(c)
	roster := newRoster(r, c.Jobs)
	var beside sync.WaitGroup
	if fleet := h.store.Fleet(); fleet == nil {
		roster.hold(func(string) bool { return true }, grace)
	} else {
		m := &member{Host: h, fleet: fleet, roster: roster, id: newHostID()}
		h.shared.Store(true)
		h.holding.Store(&holding{})
		m.round(ctx)
		beside.Go(func() {
			m.keep(ctx)
			roster.stop()
			m.leave()
		})
	}
	defer beside.Wait()
	defer roster.stop()
	started(c)
	beside.Go(func() { h.keepPurging(ctx) })
	beside.Go(func() { h.keepAlerting(ctx) })
	for {
		var reply chan error
		select {
		case <-ctx.Done():
			return nil
		case <-h.changed:
		case reply = <-h.reloads:
		}
		err := h.reload(ctx, roster)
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

// reload touches nothing until the new set has passed every check, and then only what differs.
func (h *Host) reload(ctx context.Context, roster *roster) error {
	old := h.catalog // only this goroutine replaces it
	next, err := h.loadAgain(ctx)
	if err != nil {
		return err
	}
	if err := h.admit(ctx, old, next); err != nil {
		next.Close()
		return err
	}
	defer h.work.Unlock()
	roster.offer(old.Unchanged(next))
	if err := prepare(ctx, h.store, roster.runner, next); err != nil {
		roster.offer(old.Jobs)
		next.Close()
		return err
	}
	closeRest := next.Succeed(ctx, old)
	defer closeRest()
	h.mu.Lock()
	h.catalog = next
	h.mu.Unlock()
	h.setConfig(next.Config)
	h.reportBroken(next)
	roster.offer(next.Jobs)
	signal(h.reloaded)
	return nil
}

// admit checks a new set against the running one and the store. If it passes, the caller holds h.work.
func (h *Host) admit(ctx context.Context, old, next *catalog.Catalog) error {
	if err := errors.Join(needsRestart(old.Config, next.Config), old.WouldLose(next).Err()); err != nil {
		return err
	}
	if err := h.store.Verify(ctx, next.Collectors); err != nil {
		return err
	}
	if err := h.CheckRules(ctx, next, true).Err(); err != nil {
		return err
	}
	locked := make(chan struct{})
	go func() { // a stop must not wait for a long import
		h.work.Lock()
		select {
		case locked <- struct{}{}:
		case <-ctx.Done():
			h.work.Unlock()
		}
	}()
	select {
	case <-locked:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (h *Host) reportBroken(c *catalog.Catalog) {
	for _, fault := range c.Broken {
		h.Log.Error("collecting without a plugin", "error", fault)
	}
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
