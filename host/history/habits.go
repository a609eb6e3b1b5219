package history

import (
	"fmt"
	"strings"

	"github.com/tidemark/tidemark/schemas/rows"
)

// habits is what a file's plain values show about how its writer spells the others.
// It makes a pass of its own through the file, only as far as an ambiguous value needs.
type habits struct {
	ahead   *records
	pairs   []pair
	vectors []rows.Vector // empty; they give each column's kind

	// Spellings of NULL in columns that hold no text, where they can mean nothing else, and in those that do.
	sureNulls, textNulls map[field]bool

	dayFirst, monthFirst       bool
	decimalPoint, decimalComma bool
}

func newHabits(ahead *records, l *layout) *habits {
	return &habits{ahead: ahead, pairs: l.pairs, vectors: rows.NewBatch(l.columns).Vectors, sureNulls: map[field]bool{}, textNulls: map[field]bool{}}
}

// readUntil reads on until a question is settled, or to the end. It also
// stops at a fault, which the import reports when it gets there.
func (h *habits) readUntil(settled func() bool) {
	for h.ahead != nil && !settled() {
		if h.ahead.nextRow() != nil {
			h.ahead = nil
			return
		}
		for _, p := range h.pairs {
			h.see(h.vectors[p.column].Kind, h.ahead.fields[p.field])
		}
	}
}

func (h *habits) see(kind rows.Kind, f field) {
	if kind != rows.Text {
		f.text = strings.TrimSpace(f.text)
	}
	switch null := spellsNull(f.text); {
	case null && kind == rows.Text:
		h.textNulls[f] = true
	case null:
		h.sureNulls[f] = true
	case kind == rows.Timestamp, kind == rows.TimestampTZ:
		h.seeDate(f.text)
	case kind == rows.Int64, kind == rows.Float64, kind == rows.Decimal:
		h.seeNumber(f.text)
	}
}

func spellsNull(text string) bool {
	switch text {
	case "", "NULL", "null", "Null", "(null)", `\N`, "NA", "N/A", "n/a", "#N/A", "None":
		return true
	}
	return false
}

// isNull settles a field of a text column that may spell NULL. psql writes NULL
// as nothing and the word as it is; SSMS writes the word, and nothing for "".
func (h *habits) isNull(f field) (bool, error) {
	nothing, emptyString := field{}, field{quoted: true}
	h.readUntil(func() bool { return h.sureNulls[f] })
	words := h.textNulls[field{text: "NULL"}] || h.textNulls[field{text: `\N`}]
	switch {
	case len(h.sureNulls) > 0:
		// A writer that quotes the empty string, or every value, means NULL by nothing.
		return h.sureNulls[f] || f == nothing && (h.textNulls[emptyString] || h.sureNulls[emptyString]), nil
	case f != nothing && f != field{text: "NULL"} && f != field{text: `\N`}:
		return false, nil
	case !words || !h.textNulls[nothing]:
		return true, nil
	case h.textNulls[emptyString]:
		return f == nothing, nil
	}
	return false, fmt.Errorf(`%q is ambiguous: the file's text has both empty fields and NULL spelt out, and either could mean NULL; put quotes around the one that is text, as in "" or "NULL"`, f.text)
}
