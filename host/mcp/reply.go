package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tidemark/tidemark/host/report"
)

// The bounds of a reply. Texts are measured in characters.
const (
	// MaxBytes is about 15,000 tokens, which clients take whole.
	MaxBytes = 48_000
	// MaxRows is the most that a limit may ask for.
	MaxRows = 500

	defaultRows  = 20
	longestCell  = 400
	longestError = 2000
	// pageLength fits in MaxBytes even if each character takes JSON's longest escape.
	pageLength = 7000
)

type reply struct {
	Server string   `json:"server,omitempty"`
	Engine string   `json:"engine,omitempty"`
	From   string   `json:"from,omitempty"`
	To     string   `json:"to,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Tables []*table `json:"tables,omitempty"`
	// Text is a page of one long text.
	Text string `json:"text,omitempty"`
}

type table struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	Columns     []string `json:"columns,omitempty"`
	Rows        [][]any  `json:"rows"`

	// more says that rows were left out, and whole how to get the texts that were cut.
	more  bool
	whole string
	// longest is the characters that a text keeps, if not longestCell.
	longest int
}

func (r *reply) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *reply) table(name, description string, columns ...string) *table {
	t := &table{Name: name, Description: description, Columns: columns, Rows: [][]any{}}
	r.Tables = append(r.Tables, t)
	return t
}

func (t *table) add(limit int, row ...any) {
	if len(t.Rows) == limit {
		t.more = true
		return
	}
	t.Rows = append(t.Rows, row)
}

// exact adds a section as it is.
func (r *reply) exact(section report.Section) *table {
	t := r.table(section.Name, section.Description)
	for _, column := range section.Columns {
		t.Columns = append(t.Columns, column.Name)
	}
	t.Rows, t.Notes, t.more = append(t.Rows, section.Rows...), section.Notes, section.Truncated
	return t
}

// section adds measurements, without the digits that only cost tokens.
func (r *reply) section(section report.Section) *table {
	for _, row := range section.Rows {
		for c := range row {
			row[c] = rounded(row[c])
		}
	}
	return r.exact(section)
}

func rounded(value any) any {
	number, ok := value.(float64)
	switch {
	case !ok:
		return value
	case math.Abs(number) >= 1000:
		return math.Round(number)
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 4, 64), 64) // it was just written
	return number
}

// page gives the part of a long text that starts at an offset.
func (r *reply) page(text string, offset int) error {
	all := []rune(text)
	if offset < 0 || offset > len(all) {
		return fmt.Errorf("the text has %d characters; give an offset from 0 to that", len(all))
	}
	end := min(offset+pageLength, len(all))
	if r.Text = string(all[offset:end]); end < len(all) {
		r.note("The text is cut at character %d of %d. For the next part, call again with offset %[1]d.", end, len(all))
	}
	return nil
}

func shorten(text string, longest int) (string, bool) {
	if length := utf8.RuneCountInString(text); length > longest {
		return fmt.Sprintf("%.*s…[%d more characters]", longest, text, length-longest), true
	}
	return text, false
}

func (t *table) shortenTexts() {
	longest, cut := max(t.longest, longestCell), false
	for _, row := range t.Rows {
		for c, value := range row {
			if text, ok := value.(string); ok {
				short, shortened := shorten(text, longest)
				row[c], cut = short, cut || shortened
			}
		}
	}
	if cut {
		t.Notes = append(t.Notes, fmt.Sprintf("Long texts are cut at %d characters. %s", longest, t.whole))
	}
}

func shortenNotes(notes []string) []string {
	for i := range notes {
		notes[i], _ = shorten(notes[i], 2*longestCell)
	}
	return notes
}

func marshal(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is plain data
	return bytes.TrimSpace(encoded.Bytes())
}

// encode drops the last rows of the largest table until the reply fits.
func (r *reply) encode() string {
	const roomForNotes = 2000
	r.Notes = shortenNotes(r.Notes)
	sizes := map[*table]int{}
	for _, t := range r.Tables {
		t.Notes = shortenNotes(t.Notes)
		t.shortenTexts()
		sizes[t] = len(marshal(t.Rows))
	}
	full := map[*table]bool{}
	for size := len(marshal(r)); size > MaxBytes-roomForNotes; {
		withRows := slices.DeleteFunc(slices.Clone(r.Tables), func(t *table) bool { return len(t.Rows) == 0 })
		if len(withRows) == 0 {
			return string(marshal(reply{Notes: []string{fmt.Sprintf("Even without rows the reply is over %d bytes. Ask for fewer columns.", MaxBytes)}}))
		}
		t := slices.MaxFunc(withRows, func(a, b *table) int { return sizes[a] - sizes[b] })
		last := len(marshal(t.Rows[len(t.Rows)-1]))
		t.Rows, sizes[t], size, full[t] = t.Rows[:len(t.Rows)-1], sizes[t]-last, size-last, true
	}
	for _, t := range r.Tables {
		if full[t] {
			t.Notes = append(t.Notes, fmt.Sprintf("Cut after %d rows, to keep the reply under %d bytes. Narrow the request for the rest.", len(t.Rows), MaxBytes))
		} else if t.more {
			t.Notes = append(t.Notes, fmt.Sprintf("Cut after %d rows; there are more. Raise limit (at most %d) or narrow the request.", len(t.Rows), MaxRows))
		}
	}
	return string(marshal(r))
}
