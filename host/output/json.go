package output

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// jsonWriter writes one array, with an object on each line.
type jsonWriter struct {
	buffer
	keys    [][]byte // each with the punctuation around it
	hasRows bool
}

func (w *jsonWriter) Start(columns []schemas.Column) error {
	before := "\n{"
	for _, name := range distinctNames(columns) {
		w.keys = append(w.keys, append(appendJSONText([]byte(before), []byte(name)), ':'))
		before = ","
	}
	w.text = append(w.text, '[')
	return nil
}

func (w *jsonWriter) Write(b *rows.Batch) error {
	for row := range b.Len() {
		if w.hasRows {
			w.text = append(w.text, ',')
		}
		for i, key := range w.keys {
			w.text = appendJSONValue(append(w.text, key...), &b.Vectors[i], row)
		}
		w.text, w.hasRows = append(w.text, '}'), true
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) Close() error {
	if w.hasRows {
		w.text = append(w.text, '\n')
	}
	if w.keys != nil {
		w.text = append(w.text, "]\n"...)
	}
	return w.flush()
}

func appendJSONValue(text []byte, v *rows.Vector, i int) []byte {
	switch {
	case v.IsNull(i):
		return append(text, "null"...)
	case v.Kind == rows.Text:
		return appendJSONText(text, v.Bytes(i))
	case v.Kind == rows.Bytes:
		return appendJSONText(text, appendValue(nil, v, i))
	case v.Kind == rows.Bool, v.Kind == rows.Int64, v.Kind == rows.Float64 && math.Abs(v.Float(i)) <= math.MaxFloat64:
		return appendValue(text, v, i)
	}
	return append(appendValue(append(text, '"'), v, i), '"')
}

// appendJSONText escapes more than JSON asks: the output often goes to a terminal.
func appendJSONText(text, value []byte) []byte {
	text = append(text, '"')
	for len(value) > 0 {
		r, size := utf8.DecodeRune(value)
		switch value = value[size:]; {
		case r == '"', r == '\\':
			text = append(text, '\\', byte(r))
		case r == '\n':
			text = append(text, `\n`...)
		case r == '\r':
			text = append(text, `\r`...)
		case r == '\t':
			text = append(text, `\t`...)
		case isControl(r):
			text = fmt.Appendf(text, `\u%04x`, r)
		default:
			text = utf8.AppendRune(text, r)
		}
	}
	return append(text, '"')
}
