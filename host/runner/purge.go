package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// RollUp brings a table's hourly rollup up to the last whole hour. It lists the servers that were too busy.
func (r *Runner) RollUp(ctx context.Context, table storage.Table, servers []int64) (busy []int64, err error) {
	s, until := r.stepsOn(table), r.now().Add(-storage.RollupDelay).Truncate(time.Hour)
	divide := func(servers []int64) ([]storage.Slice, error) {
		return r.store.Unrolled(ctx, table, servers, until, s.size)
	}
	err = s.each(ctx, servers, divide, func(tx storage.Tx, slice storage.Slice) error {
		if err := tx.RollUp(ctx, table, slice); err != nil {
			return err
		}
		return finish(ctx, tx, nil)
	})
	return s.busy, err
}

// Purge removes some servers' rows that were collected before a time, and tells removed how many each step took.
// Marks stay, and seals rise with the step that removes their rows (rule 5). It lists the servers that were too busy.
func (r *Runner) Purge(ctx context.Context, table storage.Table, servers []int64, before time.Time, removed func(rows int64)) (busy []int64, err error) {
	s, visited := r.stepsOn(table), map[int64]bool{}
	divide := func(servers []int64) ([]storage.Slice, error) {
		return r.store.Expired(ctx, table, servers, before, s.size)
	}
	err = s.each(ctx, servers, divide, func(tx storage.Tx, slice storage.Slice) error {
		var records []storage.Record
		for _, rule := range table.Sealed {
			sealed, err := r.seal(ctx, tx, rule, slice, visited)
			if err != nil {
				return err
			}
			records = append(records, sealed...)
		}
		n, err := tx.DeleteExpired(ctx, table, slice)
		if err == nil {
			err = finish(ctx, tx, records)
		}
		if err != nil {
			return err
		}
		for _, server := range slice.Servers {
			visited[server] = true
		}
		r.forgetStreams(records)
		removed(n)
		return nil
	})
	return s.busy, err
}

// seal applies rule 1 to a collector's streams on a slice's servers, and raises their seals. A new version makes a run
// under way start again, so after a server's first step, which has its newest rows, it gives only the streams that move.
func (r *Runner) seal(ctx context.Context, tx storage.Tx, rule *watermark.Rule, slice storage.Slice, visited map[int64]bool) ([]storage.Record, error) {
	stored, err := tx.CheckpointsOf(ctx, slice.Servers, rule.Name)
	if err != nil {
		return nil, err
	}
	var records []storage.Record
	for _, server := range slice.Servers {
		resumed, err := r.resumeAll(ctx, rule, server, stored[server])
		if err != nil {
			return nil, err
		}
		records = append(records, resumed...)
	}
	var limits []storage.Limit
	var positions []*watermark.Position
	for _, record := range records {
		if clock, id, ok := rule.PurgeLimit(record.Checkpoint.Position, r.now()); ok {
			limits, positions = append(limits, storage.Limit{Stream: record.Stream, Clock: clock, ID: id}), append(positions, &record.Checkpoint.Position)
		}
	}
	newest, err := tx.NewestExpired(ctx, rule, slice, limits)
	if err != nil {
		return nil, err
	}
	for i, p := range positions {
		if !visited[limits[i].Server] || newest[i] > p.Seal {
			*p = rule.Purged(*p, newest[i])
		}
	}
	return slices.DeleteFunc(records, func(record storage.Record) bool {
		was, now := stored[record.Server][record.Database].Position, record.Checkpoint.Position
		return visited[record.Server] && was.Seal == now.Seal && was.Mark == now.Mark
	}), nil
}

// resumeAll is rule 1 for a server's own stream, and for each of its databases'.
func (r *Runner) resumeAll(ctx context.Context, rule *watermark.Rule, server int64, stored map[string]storage.Checkpoint) (records []storage.Record, err error) {
	each := slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool { return name == "" })
	for _, databases := range [][]string{{""}, each} {
		checkpoints, err := r.resume(ctx, rule, server, databases, stored)
		if err != nil {
			return nil, err
		}
		for i, database := range databases {
			records = append(records, storage.Record{Stream: storage.Stream{Server: server, Collector: rule.Name, Database: database}, Checkpoint: &checkpoints[i]})
		}
	}
	return records, nil
}

// PurgeTexts removes a table's texts from before a time to which no row refers. It lists the servers that were too busy.
func (r *Runner) PurgeTexts(ctx context.Context, table storage.Table, servers []int64, before time.Time, removed func(texts int64)) (busy []int64, err error) {
	s := &steps{Runner: r, lock: table.Name}
	divide := func(servers []int64) (cut []storage.Slice, err error) {
		servers, err = r.store.OldTexts(ctx, table, servers, before)
		for _, server := range servers {
			cut = append(cut, storage.Slice{Servers: []int64{server}})
		}
		return cut, err
	}
	err = s.each(ctx, servers, divide, func(tx storage.Tx, slice storage.Slice) error {
		var total int64
		var moved []storage.Record
		for _, d := range table.Collectors {
			n, err := tx.DeleteUnusedTexts(ctx, d, slice.Servers[0], before)
			if err != nil {
				return err
			}
			if total += n; total > 0 {
				moved = append(moved, storage.Record{Stream: storage.Stream{Server: slice.Servers[0], Collector: d.Name}})
			}
		}
		if err := finish(ctx, tx, nil); err != nil {
			return err
		}
		r.forgetStreams(moved)
		removed(total)
		return nil
	})
	return s.busy, err
}

// forgetStreams spares the next runs a commit that would find their version stale.
func (r *Runner) forgetStreams(records []storage.Record) {
	if len(records) == 0 {
		return
	}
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
