package runner

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Imported is the outcome of an import.
type Imported struct {
	RowsRead   int64 `json:"rows_read"`
	RowsStored int64 `json:"rows_stored"`
	// Oldest is the earliest collection time among the rows, from which retention counts.
	Oldest time.Time `json:"oldest_collection_time,omitzero"`
}

// Import stores history through rule 6, all or nothing. Next gives batches of the table's
// stored columns and then collection_time, which is now where it is NULL; it ends with io.EOF.
func (r *Runner) Import(ctx context.Context, server string, rule *watermark.Rule, next func() (*rows.Batch, error)) (result Imported, err error) {
	id, now := r.serverID(server), r.now()
	tx, err := r.beginLarge(ctx, storage.Lock{Table: rule.TableName(), Server: id})
	if err != nil {
		return result, err
	}
	defer tx.Close()
	defer r.forgetAll(server, rule.Name)
	whole, stored, err := r.read(ctx, rule, id, []string{""})
	if err != nil {
		return result, err
	}
	run, snapshots := rule.BeginImport(whole[0].Position, now), snapshotSet{}
	sift := run.Sift
	if !rule.Kind.Watermarked() {
		sift = snapshots.sift
	}
	databases := map[string]bool{"": true}
	var tally watermark.Tally
	for {
		b, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Imported{}, err
		}
		if oldest := fillTimes(b, now); b.Len() > 0 && (result.Oldest.IsZero() || oldest.Before(result.Oldest)) {
			result.Oldest = oldest
		}
		for row, c := 0, rule.Index(rule.PerDatabase); c >= 0 && row < b.Len(); row++ {
			if name := b.Vectors[c].Bytes(row); !databases[string(name)] {
				databases[string(name)] = true
			}
		}
		sifted := sift(b)
		if err := write(ctx, tx, rule, []storage.Part{{Sifted: sifted, Server: id}}); err != nil {
			return Imported{}, err
		}
		tally.Add(sifted.Verdicts)
		if !rule.Kind.Watermarked() {
			snapshots.add(sifted)
		}
	}
	result.RowsRead, result.RowsStored = tally.Read(), tally.Stored()

	// The mark is left to rule 1. A new version makes any run under way look again.
	var records []storage.Record
	for _, database := range slices.Sorted(maps.Keys(databases)) {
		cp, ok := stored[database]
		if !ok {
			cp = storage.NewCheckpoint()
		}
		if !rule.SecondWriter { // such a stream looks every row up, and takes what is past Latest as collected
			cp.Position.Latest = max(cp.Position.Latest, run.Latest())
		}
		if rule.Kind.Watermarked() {
			records = append(records, storage.Record{Stream: storage.Stream{Server: id, Collector: rule.Name, Database: database}, Checkpoint: &cp})
		}
	}
	return result, finish(ctx, tx, records)
}

// snapshotSet is the collection times that an import has added. Snapshots have no key, so one
// that the store held before is skipped whole, and the rest of one that the import began is not.
type snapshotSet map[int64]bool

func collectionTimes(b *rows.Batch) *rows.Vector { return &b.Vectors[len(b.Vectors)-1] }

func (added snapshotSet) sift(b *rows.Batch) watermark.Sifted {
	verdicts := make([]watermark.Verdict, b.Len())
	for row := range verdicts {
		if !added[collectionTimes(b).Word(row)] {
			verdicts[row] = watermark.Unsure
		}
	}
	return watermark.Sifted{Batch: b, Verdicts: verdicts}
}

func (added snapshotSet) add(s watermark.Sifted) {
	for row, verdict := range s.Verdicts {
		if verdict.Stored() {
			added[collectionTimes(s.Batch).Word(row)] = true
		}
	}
}

// fillTimes gives the last column a value in every row, and returns the earliest.
func fillTimes(b *rows.Batch, now time.Time) time.Time {
	times := collectionTimes(b)
	filled, oldest := rows.NewVector(times.Column), now.UnixMicro()
	for row := range b.Len() {
		at := now.UnixMicro()
		if !times.IsNull(row) {
			at = times.Word(row)
		}
		filled.AppendWord(at)
		oldest = min(oldest, at)
	}
	*times = filled
	return time.UnixMicro(oldest).UTC()
}

func (r *Runner) forgetAll(server, collector string) {
	for _, s := range r.streamsOf(server, collector) {
		s.mu.Lock()
		s.cache, s.texts = nil, nil
		s.mu.Unlock()
	}
}
