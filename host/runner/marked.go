package runner

import (
	"context"
	"slices"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// runMarked is the run of an events or upserts stream that has been loaded.
func (a *attempt) runMarked(ctx context.Context) (Result, error) {
	defer a.closeTx()
	// The entry leaves the cache for the run, and only a commit puts one back: so any fault drops it.
	from := a.stream.cached(a.Rule)
	if a.stream.forget(); from == nil { // a purge, an import or a rewind has just moved the checkpoint
		return Result{}, storage.ErrStale
	}
	a.from = from
	run := a.Begin(from.Position, from.recent, a.at)
	a.sift = func(b *rows.Batch) (watermark.Sifted, error) { return run.Sift(b), nil }
	request := &protocol.CollectRequest{State: from.State}
	run.Fill(request)

	trailer, err := a.collect(ctx, request)
	if err != nil {
		return Result{}, err
	}
	last, err := a.part()
	if err != nil {
		return Result{}, err
	}
	outcome := run.Finish(trailer, a.now(), from.Committed)
	next := storage.Checkpoint{Version: from.Version, Position: outcome.Position, State: trailer.State, Committed: a.at}
	result, err := a.commit(ctx, last, ending{
		checkpoint: next, notes: slices.Concat(outcome.Notes, trailer.Warnings), err: outcome.Stuck,
		report: newReport(a, run.Window, outcome, from.warm),
	})
	if err == nil && a.Watermark.Cacheable {
		next.Version++
		a.stream.keep(&entry{rule: a.Rule, Checkpoint: next, recent: outcome.Recent, warm: true})
	}
	return result, err
}
