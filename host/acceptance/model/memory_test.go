package model_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// memoryStore holds one collector's rows of one server. It is quick, and the real stores are compared with it.
type memoryStore struct {
	storage.Store // the runner needs none of the rest
	writing, mu   sync.Mutex
	committed     contents
}

func inMemory(*schemas.Declaration) (storage.Store, string, error) {
	return &memoryStore{committed: contents{checkpoints: map[string]storage.Checkpoint{}}}, "server", nil
}

func (m *memoryStore) snapshot() contents {
	m.mu.Lock()
	defer m.mu.Unlock()
	return contents{slices.Clone(m.committed.rows), maps.Clone(m.committed.checkpoints)}
}

func (*memoryStore) Servers(context.Context) (map[string]int64, error) { return nil, nil }

func (m *memoryStore) Query(_ context.Context, _ string, into storage.Sink) error {
	return into.Write(batchOf(m.snapshot().rows...))
}

func (m *memoryStore) Checkpoints(context.Context, int64, string) (map[string]storage.Checkpoint, error) {
	return m.snapshot().checkpoints, nil
}

func (m *memoryStore) Expired(_ context.Context, _ storage.Table, servers []int64, before time.Time, _ int64) ([]storage.Slice, error) {
	if slices.ContainsFunc(m.snapshot().rows, func(r stored) bool { return r.collected < watermark.At(before) }) {
		return []storage.Slice{{Servers: servers, Before: before}}, nil
	}
	return nil, nil
}

func (r row) value(column string) point {
	if on, ok := map[string]axis{"id": id, "local_at": local, "utc_at": utc}[column]; ok {
		return r.at[on]
	}
	return null
}

func (r row) within(rule *watermark.Rule, database string, limit watermark.Clock, limitID point) bool {
	bound := row{at: place{limitID, limit.Local, limit.UTC}}
	w := rule.Watermark
	return (database == "" || r.database == database) && r.value(w.Column) <= bound.value(w.Column) && r.value(w.UTCTwin) <= limit.UTC
}

func (m *memoryStore) Maxima(_ context.Context, rule *watermark.Rule, _ int64, databases []string, horizon watermark.Clock) (all []watermark.Maxima, _ error) {
	w := rule.Watermark
	for _, database := range databases {
		found := watermark.Maxima{Column: null, Twin: null, Number: null, Keyless: null, Latest: null}
		for _, r := range m.snapshot().rows {
			if database == "" || r.database == database {
				found.Latest = max(found.Latest, r.value(w.Column))
			}
			if !r.within(rule, database, horizon, math.MaxInt64) {
				continue
			}
			found.Column, found.Twin, found.Number = max(found.Column, r.value(w.Column)), max(found.Twin, r.value(w.UTCTwin)), max(found.Number, r.value(w.NumericTwin))
			if r.value(rule.Key[0]) == null {
				found.Keyless = max(found.Keyless, r.value(w.Column))
			}
		}
		all = append(all, found)
	}
	return all, nil
}

type memoryTx struct {
	storage.Tx // the runner needs none of the rest
	store      *memoryStore
	contents
}

func (m *memoryStore) Begin(context.Context, []storage.Lock) (storage.Tx, []storage.Lock, error) {
	m.writing.Lock()
	return &memoryTx{nil, m, m.snapshot()}, nil, nil
}

func (tx *memoryTx) Close() { tx.store.writing.Unlock() }

func (tx *memoryTx) Commit(context.Context) error {
	tx.store.mu.Lock()
	defer tx.store.mu.Unlock()
	tx.store.committed = tx.contents
	return nil
}

func (r row) sameKey(other row) bool {
	return r.database == other.database && r.at[id] == other.at[id] && r.at[id] != null
}

// older compares two versions of an upsert by the twin where both have one.
func (r row) older(rule *watermark.Rule, other row) bool {
	column := rule.Watermark.UTCTwin
	if r.value(column) == null || other.value(column) == null {
		column = rule.Watermark.Column
	}
	return r.value(column) < other.value(column)
}

func (tx *memoryTx) Resolve(_ context.Context, rule *watermark.Rule, parts []storage.Part) error {
	table := batchOf(tx.rows...)
	for _, part := range parts {
		for i, verdict := range part.Verdicts {
			if verdict == watermark.Unsure {
				part.Verdicts[i] = tx.lookUp(rule, part.Match, table, part.Batch, i)
			}
		}
	}
	return nil
}

func (tx *memoryTx) lookUp(rule *watermark.Rule, match watermark.Match, table, incoming *rows.Batch, i int) watermark.Verdict {
	verdict, r := watermark.New, storedAt(incoming, i).row
	for j, held := range tx.rows {
		if !rule.Same(match, table, j, incoming, i) {
			continue
		}
		allowed := match.Replace == watermark.Always || match.Replace == watermark.UnlessOlder && !r.older(rule, held.row)
		if verdict = watermark.Held; rule.Kind == schemas.Upserts && allowed && r.sameKey(held.row) && r != held.row {
			return watermark.Replaces
		}
	}
	return verdict
}

func (tx *memoryTx) Write(_ context.Context, _ *watermark.Rule, parts []storage.Part) error {
	for _, part := range parts {
		for i, verdict := range part.Verdicts {
			r := storedAt(part.Batch, i)
			if !part.At.IsZero() {
				r.collected = watermark.At(part.At)
			}
			if verdict == watermark.Replaces {
				tx.rows = slices.DeleteFunc(tx.rows, func(held stored) bool { return r.sameKey(held.row) })
			}
			if verdict.Stored() {
				tx.rows = append(tx.rows, r)
			}
		}
	}
	return nil
}

func (tx *memoryTx) Save(_ context.Context, records []storage.Record) error {
	for _, record := range records {
		cp := tx.checkpoint(record.Database)
		if record.Checkpoint != nil {
			if record.Checkpoint.Version != cp.Version {
				return storage.ErrStale
			}
			cp = *record.Checkpoint
			cp.Version++
		}
		tx.checkpoints[record.Database] = cp
	}
	return nil
}

func (tx *memoryTx) CheckpointsOf(_ context.Context, servers []int64, _ string) (map[int64]map[string]storage.Checkpoint, error) {
	return map[int64]map[string]storage.Checkpoint{servers[0]: maps.Clone(tx.checkpoints)}, nil
}

func (tx *memoryTx) NewestExpired(_ context.Context, rule *watermark.Rule, s storage.Slice, limits []storage.Limit) (all []point, _ error) {
	for _, limit := range limits {
		newest := null
		for _, r := range tx.rows {
			if r.collected < watermark.At(s.Before) && r.within(rule, limit.Database, limit.Clock, limit.ID) {
				newest = max(newest, r.value(rule.Watermark.Column))
			}
		}
		all = append(all, newest)
	}
	return all, nil
}

func (tx *memoryTx) DeleteExpired(_ context.Context, _ storage.Table, s storage.Slice) (int64, error) {
	held := len(tx.rows)
	tx.rows = slices.DeleteFunc(tx.rows, func(r stored) bool { return r.collected < watermark.At(s.Before) })
	return int64(held - len(tx.rows)), nil
}
