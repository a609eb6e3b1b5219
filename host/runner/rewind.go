package runner

import (
	"context"

	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Rewind moves one stream's mark back, and returns its position before and after.
// To gives the new mark in the frame of the old.
func (r *Runner) Rewind(ctx context.Context, server string, rule *watermark.Rule, database string, to func(watermark.Frame) (watermark.Point, error)) (before, after watermark.Position, err error) {
	id := r.serverID(server)
	tx, err := r.beginLarge(ctx, storage.Lock{Table: rule.TableName(), Server: id})
	if err != nil {
		return before, after, err
	}
	defer tx.Close()
	defer r.forgetAll(server, rule.Name)
	checkpoints, _, err := r.read(ctx, rule, id, []string{database})
	if err != nil {
		return before, after, err
	}
	cp := &checkpoints[0]
	before = cp.Position
	mark, err := to(rule.FrameOf(before))
	if err != nil {
		return before, after, err
	}
	if cp.Position, err = rule.Rewind(before, mark); err != nil {
		return before, after, err
	}
	stream := storage.Stream{Server: id, Collector: rule.Name, Database: database}
	return before, cp.Position, finish(ctx, tx, []storage.Record{{Stream: stream, Checkpoint: cp}})
}
