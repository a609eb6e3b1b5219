package output

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// csvWriter writes NULL as nothing and the empty string as "", which encoding/csv cannot.
type csvWriter struct{ buffer }

func (w *csvWriter) Start(columns []schemas.Column) error {
	for i, column := range columns {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		w.text = appendCSVText(w.text, []byte(column.Name))
	}
	w.text = append(w.text, '\n')
	return nil
}

func (w *csvWriter) Write(b *rows.Batch) error {
	for row := range b.Len() {
		for i := range b.Vectors {
			if i > 0 {
				w.text = append(w.text, ',')
			}
			switch v := &b.Vectors[i]; {
			case v.IsNull(row):
			case v.Kind == rows.Text:
				w.text = appendCSVText(w.text, v.Bytes(row))
			default:
				w.text = appendValue(w.text, v, row)
			}
		}
		w.text = append(w.text, '\n')
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter) Close() error { return w.flush() }

func appendCSVText(text, value []byte) []byte {
	guard := isFormula(value)
	if !guard && !needsQuotes(value) {
		return append(text, value...)
	}
	text = append(text, '"')
	if guard {
		text = append(text, '\'')
	}
	for piece := range bytes.SplitAfterSeq(value, []byte(`"`)) {
		if text = append(text, piece...); bytes.HasSuffix(piece, []byte(`"`)) {
			text = append(text, '"')
		}
	}
	return append(text, '"')
}

// needsQuotes also covers text that a reader could trim, or take for NULL or for the end of the data.
func needsQuotes(value []byte) bool {
	return len(value) == 0 || len(bytes.TrimSpace(value)) < len(value) || value[0] == '\\' ||
		bytes.EqualFold(value, []byte("NULL")) || bytes.ContainsAny(value, "\",;\t\r\n")
}

var signedNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// isFormula reports whether a spreadsheet could run the text. It looks past
// apostrophes, so that text which already seems guarded gains one too.
func isFormula(value []byte) bool {
	value = bytes.TrimLeft(value, "' \n")
	return len(value) > 0 && strings.IndexByte("=+-@\t\r", value[0]) >= 0 && !signedNumber.Match(value)
}

// Unguard drops the apostrophe that the csv format puts before a formula.
// The format always quotes such a field; call this on quoted fields alone.
func Unguard(field string) string {
	if text, ok := strings.CutPrefix(field, "'"); ok && isFormula([]byte(text)) {
		return text
	}
	return field
}
