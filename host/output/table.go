package output

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Table writes a header and one line for each row, in aligned columns. Every cell goes through [Safe].
func Table(w io.Writer, header []string, rows [][]string) error {
	return render(w, header, rows, nil)
}

func render(w io.Writer, header []string, cells [][]string, columns []table.ColumnConfig) error {
	t := table.NewWriter()
	t.SetStyle(table.Style{
		Box:     table.BoxStyle{MiddleHorizontal: "-", MiddleSeparator: "  ", MiddleVertical: "  "},
		Options: table.Options{SeparateColumns: true, SeparateHeader: true},
	})
	t.SuppressTrailingSpaces()
	t.SetColumnConfigs(columns)
	t.AppendHeader(safeRow(header))
	for _, row := range cells {
		t.AppendRow(safeRow(row))
	}
	_, err := fmt.Fprintln(w, t.Render())
	return err
}

func safeRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = Safe(cell)
	}
	return row
}

// Safe spells out what a terminal would act on, line breaks included, as \n, \x1b or \u202e.
// Invalid UTF-8 becomes U+FFFD.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// isControl reports whether r moves the cursor, starts an escape or reorders the text around it.
func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

const (
	// pageRows is how many rows are aligned together, and so held in memory.
	pageRows = 10_000
	// widestCell keeps one query plan from padding every other row to its width.
	widestCell = 200
)

// tableWriter writes a result for people. A long one comes in pages, each with the header.
type tableWriter struct {
	out     io.Writer
	header  []string
	columns []table.ColumnConfig
	page    [][]string
	paged   bool
	cut     bool
}

func (w *tableWriter) Start(columns []schemas.Column) error {
	for i, column := range columns {
		w.header = append(w.header, column.Name)
		if base := column.Type.Base(); base == schemas.Int64 || base == schemas.Float64 || base == schemas.Decimal {
			w.columns = append(w.columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	return nil
}

func (w *tableWriter) Write(b *rows.Batch) error {
	for row := range b.Len() {
		if len(w.page) == pageRows {
			if err := w.flush(); err != nil {
				return err
			}
		}
		cells := make([]string, len(b.Vectors))
		for i := range cells {
			if v := &b.Vectors[i]; v.IsNull(row) {
				cells[i] = "NULL"
			} else {
				cells[i] = string(appendValue(nil, v, row))
			}
		}
		// A result of one row pads no other, so it is shown whole.
		if w.page = append(w.page, cells); len(w.page) > 1 || w.paged {
			w.shorten(w.page[0])
			w.shorten(cells)
		}
	}
	return nil
}

func (w *tableWriter) shorten(cells []string) {
	for i, cell := range cells {
		if len(cell) > widestCell && utf8.RuneCountInString(cell) > widestCell {
			cells[i], w.cut = fmt.Sprintf("%.*s…", widestCell-1, cell), true
		}
	}
}

func (w *tableWriter) flush() error {
	err := render(w.out, w.header, w.page, w.columns)
	w.page, w.paged = w.page[:0], true
	return err
}

func (w *tableWriter) Close() error {
	if w.header == nil {
		return nil
	}
	err := w.flush()
	if err == nil && w.cut {
		_, err = fmt.Fprintf(w.out, "\nValues are cut at %d characters (…). To see one whole, select its row alone or use --format csv.\n", widestCell)
	}
	return err
}
