package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// PurgeRequest may set one age for every table but the rollups that outlive their rows, in place of their retentions.
type PurgeRequest struct{ OlderThan *time.Duration }

// Purged is what a purge removed from one table.
type Purged struct {
	Table  string    `json:"table"`
	Before time.Time `json:"before"`
	Rows   int64     `json:"rows"`
	Texts  int64     `json:"texts,omitempty"`
	// Busy lists the servers whose rows stay for now, since a large run, an import or another purge has the table.
	Busy []string `json:"busy,omitempty"`
}

// Purge applies retention now, to every server, and also to the tables of collectors that are no longer loaded.
func (h *Host) Purge(ctx context.Context, request PurgeRequest) ([]Purged, error) {
	p := &pass{Host: h, PurgeRequest: request, texts: true}
	err := p.run(ctx)
	return p.purged, err
}

// pass is one round of rollups and retention over all tables.
type pass struct {
	*Host
	PurgeRequest
	// only, if set, selects the servers.
	only func(server string) bool
	// texts has it look for unused texts too, which reads all the rows that could refer to them.
	texts bool

	purged   []Purged
	progress Progress
}

var errReloading = errors.New("a reload is waiting")

// run gives way to each reload, and then starts again under the new config.
func (p *pass) run(ctx context.Context) error {
	for {
		if err := p.untilReload(ctx, p.sweep); !errors.Is(err, errReloading) {
			return err
		}
	}
}

// untilReload holds off reloads while work runs, but cancels it as soon as one waits.
func (h *Host) untilReload(ctx context.Context, work func(context.Context) error) error {
	h.work.RLock()
	defer h.work.RUnlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for h.work.TryRLock() { // it fails once a writer waits
			h.work.RUnlock()
			select {
			case <-time.After(storage.LockRetry):
			case <-ctx.Done():
				return
			}
		}
		cancel(errReloading)
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (p *pass) sweep(ctx context.Context) error {
	// The catalog refuses a misspelt collector in the config, whose rows would go by the default retention.
	c, r, err := p.ready(ctx)
	if err != nil {
		return err
	}
	tables, err := p.store.Tables(ctx)
	if err != nil {
		return err
	}
	ids, err := p.store.Servers(ctx)
	if err != nil {
		return err
	}
	names := map[int64]string{}
	for name, id := range ids {
		if p.only == nil || p.only(name) {
			names[id] = name
		}
	}
	var errs []error
	now, removed := p.options.Runner.Now(), map[string]int64{}
	p.progress.Done, p.progress.Total = 0, int64(len(tables))
	for _, table := range tables {
		age := retentionOf(c.Config, table)
		if p.OlderThan != nil && !table.OutlivesRows() {
			age = *p.OlderThan
		}
		result := p.resultOf(table.Name)
		result.Before = now.Add(-age).UTC().Truncate(max(table.Follows, time.Microsecond))
		if err := p.sweepTable(ctx, r, table, names, result); errors.Is(err, storage.ErrUnavailable) || err != nil && ctx.Err() != nil {
			return fmt.Errorf("purging table %q: %w", table.Name, err)
		} else if err != nil {
			errs = append(errs, fmt.Errorf("purging table %q: %w", table.Name, err))
		}
		removed[table.Name] = result.Rows
		removed[storage.TextsTable] += result.Texts
		p.progress.Done++
		ReportProgress(ctx, p.progress)
	}
	if maps.DeleteFunc(removed, func(_ string, rows int64) bool { return rows == 0 }); len(removed) > 0 {
		errs = append(errs, p.store.Reclaim(ctx, removed))
	}
	return errors.Join(append(errs, p.store.RecordSizes(ctx, now))...)
}

// resultOf keeps a table's counts from before a reload.
func (p *pass) resultOf(table string) *Purged {
	i := slices.IndexFunc(p.purged, func(result Purged) bool { return result.Table == table })
	if i < 0 {
		i, p.purged = len(p.purged), append(p.purged, Purged{Table: table})
	}
	return &p.purged[i]
}

func (p *pass) sweepTable(ctx context.Context, r *runner.Runner, table storage.Table, names map[int64]string, result *Purged) error {
	servers := slices.Sorted(maps.Keys(names))
	result.Busy = nil
	leaveBusy := func(busy []int64, err error) error {
		for _, server := range busy {
			result.Busy = append(result.Busy, names[server])
		}
		servers = slices.DeleteFunc(servers, func(server int64) bool { return slices.Contains(busy, server) })
		return err
	}
	if table.RolledUp != nil {
		if err := leaveBusy(r.RollUp(ctx, table, servers)); err != nil {
			return fmt.Errorf("rolling it up: %w", err)
		}
	}
	err := leaveBusy(r.Purge(ctx, table, servers, result.Before, func(rows int64) {
		result.Rows, p.progress.Rows = result.Rows+rows, p.progress.Rows+rows
		ReportProgress(ctx, p.progress)
	}))
	if err == nil && p.texts && table.RollupOf == "" && slices.ContainsFunc(table.Collectors, (*schemas.Declaration).HasTexts) {
		err = leaveBusy(r.PurgeTexts(ctx, table, servers, result.Before, func(texts int64) { result.Texts += texts }))
	}
	return err
}

// retentionOf is the longest of a table's collectors'.
func retentionOf(cfg *config.Config, table storage.Table) (longest time.Duration) {
	if table.Name == storage.LogTable || table.RollupOf == storage.LogTable {
		return cfg.RetentionOfLog()
	}
	if table.OutlivesRows() {
		longest = config.RollupRetention
	}
	for _, d := range table.Collectors {
		longest = max(longest, cfg.RetentionOf(d))
	}
	return longest
}
