package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/scheduler"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// PurgeRequest may set one age for every table, in place of their retentions.
type PurgeRequest struct{ OlderThan *time.Duration }

// Purged is what a purge removed from one table.
type Purged struct {
	Table  string    `json:"table"`
	Before time.Time `json:"before"`
	Rows   int64     `json:"rows"`
}

// Purge applies retention now, also to the tables of collectors that are no longer loaded.
func (h *Host) Purge(ctx context.Context, request PurgeRequest) ([]Purged, error) {
	h.work.RLock()
	defer h.work.RUnlock()
	// The catalog refuses a misspelt collector in the config, whose rows would go by the default retention.
	c, r, err := h.ready(ctx)
	if err != nil {
		return nil, err
	}
	return h.purge(ctx, r, c.Config, request)
}

func (h *Host) purge(ctx context.Context, r *runner.Runner, cfg *config.Config, request PurgeRequest) (purged []Purged, err error) {
	census, former, err := h.store.Census(ctx)
	if err != nil {
		return nil, err
	}
	writers, retention := map[string][]*watermark.Rule{}, map[string]time.Duration{storage.LogTable: cfg.Retention}
	for _, d := range census {
		writers[d.TableName()] = append(writers[d.TableName()], watermark.NewRule(d))
	}
	for _, d := range slices.Concat(census, former) {
		retention[d.TableName()] = max(retention[d.TableName()], cfg.RetentionOf(d.Name))
	}
	now, progress := h.options.Runner.Now(), Progress{Total: int64(len(retention))}
	var errs []error
	for _, table := range slices.Sorted(maps.Keys(retention)) {
		before := now.Add(-*cmp.Or(request.OlderThan, new(retention[table]))).UTC().Truncate(time.Microsecond)
		n, err := r.Purge(ctx, table, writers[table], before)
		if errors.Is(err, storage.ErrUnavailable) || ctx.Err() != nil {
			return nil, err
		}
		purged, errs = append(purged, Purged{Table: table, Before: before, Rows: n}), append(errs, err)
		progress.Done, progress.Rows = progress.Done+1, progress.Rows+n
		ReportProgress(ctx, progress)
	}
	if progress.Rows > 0 {
		errs = append(errs, h.store.Reclaim(ctx))
	}
	return purged, errors.Join(errs...)
}

// keepPurging applies retention at once, and then at intervals until ctx ends.
func (h *Host) keepPurging(ctx context.Context) {
	for {
		wait := purgeInterval(h.Config())
		if _, err := h.Purge(ctx, PurgeRequest{}); err != nil && ctx.Err() == nil {
			h.Log.Error("purge failed", "error", err)
			wait = min(wait, scheduler.Retry)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// purgeInterval is an hour, or less where rows would otherwise outstay their retention by half.
func purgeInterval(cfg *config.Config) time.Duration {
	shortest := cfg.Retention
	for name := range cfg.Collectors {
		shortest = min(shortest, cfg.RetentionOf(name))
	}
	return min(max(shortest/2, time.Second), time.Hour)
}
