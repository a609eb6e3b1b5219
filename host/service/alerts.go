package service

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark/tidemark/host/alert"
	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/views"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// AlertEngine makes an engine for the servers that this host watches. A serving host runs its own.
func (h *Host) AlertEngine(ctx context.Context) (*alert.Engine, error) {
	_, r, err := h.ready(ctx)
	if err != nil {
		return nil, err
	}
	inForce := func() *catalog.Catalog {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.catalog
	}
	return &alert.Engine{Host: alert.Host{Store: h.store, Log: h.Log, Now: h.options.Runner.Now, Catalog: inForce, Watches: h.Watches, Pulse: r.Pulse}}, nil
}

func (h *Host) keepAlerting(ctx context.Context) {
	for _, fault := range ChannelFaults(h.Config()) {
		h.Log.Error("alert messages cannot be sent", "error", fault)
	}
	if engine, err := h.AlertEngine(ctx); err == nil { // a serving host is ready
		engine.Run(ctx)
	}
}

// CheckRules reports the faults of the user's alert rules that only the collectors and a database can show.
// It writes nothing. A PostgreSQL store is asked only if online, and once it has been prepared.
func (h *Host) CheckRules(ctx context.Context, c *catalog.Catalog, online bool) schemas.Faults {
	faults := alert.Unknown(c)
	if len(c.Config.Alerts.Own) == 0 || DuckDBFile(c.Config) == "" && !online {
		return faults
	}
	var store storage.Store
	var err error
	if DuckDBFile(c.Config) == "" {
		if store, err = h.open(ctx, false); err == nil {
			_, err = store.Servers(ctx)
		}
	} else if store, err = h.options.OpenDuckDB(ctx, ""); err == nil { // in memory, since a running host may hold the file
		defer store.Close()
		err = store.Prepare(ctx, c.Running(), nil, views.All()...)
	}
	if err != nil { // the store's own checks say why
		return faults
	}
	return append(faults, alert.Try(ctx, store, c)...)
}

// ChannelFaults lists the channels whose secrets cannot be read or used here. It sends nothing.
func ChannelFaults(cfg *config.Config) (faults schemas.Faults) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Alerts.Channels)) {
		if err := channel.Check(new(cfg.Alerts.Channels[name])); err != nil {
			faults = append(faults, cfg.Fault("alerts.channels."+name, "%v", err))
		}
	}
	if heartbeat := cfg.Alerts.Heartbeat; heartbeat != nil {
		if _, err := heartbeat.Read(config.WebSchemes...); err != nil {
			faults = append(faults, cfg.Fault("alerts.heartbeat", "%v", err))
		}
	}
	return faults
}
