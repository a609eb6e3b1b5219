package runner

import "github.com/tidemark/tidemark/schemas/rows"

// heldRows is a run's rows that are not written yet. They are one batch, since a look-up sees only what was written before it.
type heldRows struct {
	batch *rows.Batch
	size  int
	// joined is the run's own memory. Most runs are one message, and need none; a large one fills it again and again.
	joined *rows.Batch
}

func (h *heldRows) add(b *rows.Batch) {
	if h.size += b.Size(); h.batch == nil && h.joined == nil {
		h.batch = b
		return
	}
	if h.joined == nil {
		h.joined = rows.NewBatch(b.Columns())
		h.joined.Extend(h.batch)
	}
	h.joined.Extend(b)
	h.batch = h.joined
}

// borrows reports whether the rows are still in the memory of their message.
func (h *heldRows) borrows() bool { return h.batch != nil && h.batch != h.joined }

// empty keeps no more memory than a large run's usual write needs.
func (h *heldRows) empty() {
	if h.size > 3*rows.BatchSize/2 {
		h.joined = nil
	} else if h.joined != nil {
		h.joined.Reset()
	}
	h.batch, h.size = nil, 0
}
