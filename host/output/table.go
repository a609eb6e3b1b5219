package output

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

const (
	// pageRows is how many rows are aligned together, and so held in memory.
	pageRows = 10_000
	// widestCell keeps one query plan from padding every other row to its width.
	widestCell = 200
)

// tableWriter writes a result for people. A long one comes in pages, each with the header.
type tableWriter struct {
	out     io.Writer
	page    *grid
	first   *rows.Batch // held back: a result of one row pads no other, so it is shown whole
	several bool
	cut     bool
	scratch []byte
}

func (w *tableWriter) Start(columns []schemas.Column) error {
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = column.Name
	}
	w.page, w.first = newGrid(header), rows.NewBatch(columns)
	for i, v := range w.first.Vectors {
		w.page.right[i] = v.Kind == rows.Int64 || v.Kind == rows.Float64 || v.Kind == rows.Decimal
	}
	return nil
}

func (w *tableWriter) Write(b *rows.Batch) error {
	for row := range b.Len() {
		switch {
		case w.first.Len() == 0:
			for i := range b.Vectors {
				w.first.Vectors[i].AppendFrom(&b.Vectors[i], row)
			}
			continue
		case !w.several:
			w.several = true
			w.add(w.first, 0)
		case w.page.count() == pageRows:
			if err := w.page.render(w.out); err != nil {
				return err
			}
		}
		w.add(b, row)
	}
	return nil
}

func (w *tableWriter) add(b *rows.Batch, row int) {
	for i := range b.Vectors {
		if v := &b.Vectors[i]; v.IsNull(row) {
			w.scratch = append(w.scratch[:0], "NULL"...)
		} else {
			w.scratch = appendValue(w.scratch[:0], v, row)
		}
		if w.several && len(w.scratch) > widestCell && utf8.RuneCount(w.scratch) > widestCell {
			w.scratch, w.cut = fmt.Appendf(nil, "%.*s…", widestCell-1, w.scratch), true
		}
		w.page.add(w.scratch)
	}
	w.page.endRow()
}

func (w *tableWriter) Close() error {
	if w.page == nil {
		return nil
	}
	if !w.several && w.first.Len() > 0 {
		w.add(w.first, 0)
	}
	err := w.page.render(w.out)
	if err == nil && w.cut {
		_, err = fmt.Fprintf(w.out, "\nValues are cut at %d characters (…). To see one whole, select its row alone or use --format csv.\n", widestCell)
	}
	return err
}
