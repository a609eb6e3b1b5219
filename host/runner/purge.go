package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Purge removes a table's rows that were collected before a time. Writers are the
// collectors that have written it: their marks stay, and their seals rise (rule 5).
func (r *Runner) Purge(ctx context.Context, table string, writers []*watermark.Rule, before time.Time) (purged int64, err error) {
	servers, err := r.store.Expired(ctx, table, before)
	if err != nil {
		return 0, err
	}
	writers = slices.DeleteFunc(slices.Clone(writers), func(rule *watermark.Rule) bool { return !rule.Kind.Watermarked() })
	for _, server := range servers {
		n, err := r.purgeServer(ctx, table, writers, server, before)
		if purged += n; err != nil {
			return purged, fmt.Errorf("purging table %q: %w", table, err)
		}
	}
	return purged, nil
}

func (r *Runner) purgeServer(ctx context.Context, table string, writers []*watermark.Rule, server int64, before time.Time) (int64, error) {
	lock := storage.Lock{Table: table, Server: server}
	if len(writers) == 0 { // no run looks these rows up, so it has only another purge to keep clear of
		lock.Table += " purge"
	}
	tx, err := r.beginLarge(ctx, lock)
	if err != nil {
		return 0, err
	}
	defer tx.Close()
	var records []storage.Record
	for _, rule := range writers {
		sealed, err := r.seal(ctx, tx, rule, server, before)
		if err != nil {
			return 0, err
		}
		records = append(records, sealed...)
	}
	purged, err := tx.DeleteExpired(ctx, table, server, before)
	if err != nil {
		return 0, err
	}
	if err := finish(ctx, tx, records); err != nil {
		return 0, err
	}
	r.forgetStreams(records)
	return purged, nil
}

// seal applies rule 1 to each of a collector's streams on a server, and raises its seal.
func (r *Runner) seal(ctx context.Context, tx storage.Tx, rule *watermark.Rule, server int64, before time.Time) (records []storage.Record, err error) {
	stored, err := r.store.Checkpoints(ctx, server, rule.Name)
	if err != nil {
		return nil, err
	}
	groups := [][]string{{""}}
	if databases := slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool { return name == "" }); len(databases) > 0 {
		groups = append(groups, databases)
	}
	for _, databases := range groups {
		checkpoints, err := r.resume(ctx, rule, server, databases, stored)
		if err != nil {
			return nil, err
		}
		for i, database := range databases {
			cp, stream := &checkpoints[i], storage.Stream{Server: server, Collector: rule.Name, Database: database}
			if limit, id, ok := rule.PurgeLimit(cp.Position, r.now()); ok {
				newest, err := tx.NewestExpired(ctx, rule, stream, before, limit, id)
				if err != nil {
					return nil, err
				}
				cp.Position = rule.Purged(cp.Position, newest)
			}
			records = append(records, storage.Record{Stream: stream, Checkpoint: cp})
		}
	}
	return records, nil
}

// forgetStreams spares the next runs a commit that would find their version stale.
func (r *Runner) forgetStreams(records []storage.Record) {
	r.mu.Lock()
	names := map[int64]string{}
	for name, id := range r.servers {
		names[id] = name
	}
	r.mu.Unlock()
	for _, record := range records {
		if record.Database == "" {
			r.forgetAll(names[record.Server], record.Collector)
		}
	}
}
