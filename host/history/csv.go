package history

import (
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas/rows"
)

type csvSource struct {
	*records
	layout    *layout
	habits    *habits
	unguarded int
}

func openCSV(content *io.SectionReader, l *layout) (source, error) {
	h, err := findHeader(decode(fromStart(content)), l)
	if err == nil {
		err = l.match(h.names)
	}
	if err != nil {
		return nil, err
	}
	return &csvSource{records: newRecords(content, h), layout: l, habits: newHabits(newRecords(content, h), l)}, nil
}

func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

func decode(content io.Reader) io.Reader {
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop))
}

func (c *csvSource) appendRow(b *rows.Batch) error {
	if err := c.nextRow(); err != nil {
		return err
	}
	for _, p := range c.layout.pairs {
		v := &b.Vectors[p.column]
		if err := c.appendField(v, c.fields[p.field]); err != nil {
			return fmt.Errorf("line %d, column %q: %w", c.line, v.Name, err)
		}
	}
	return nil
}

func (c *csvSource) appendField(v *rows.Vector, f field) error {
	if v.Kind == rows.Text {
		return c.appendText(v, f)
	}
	text := strings.TrimSpace(f.text)
	if spellsNull(text) {
		v.AppendNull()
		return nil
	}
	switch v.Kind {
	case rows.Bool:
		return appendBool(v, text)
	case rows.Bytes:
		return appendHex(v, text)
	case rows.Timestamp, rows.TimestampTZ:
		return appendTime(v, text, c.habits)
	}
	return appendNumber(v, text, c.separator, c.habits)
}

func (c *csvSource) appendText(v *rows.Vector, f field) error {
	if spellsNull(f.text) {
		if null, err := c.habits.isNull(f); err != nil {
			return err
		} else if null {
			v.AppendNull()
			return nil
		}
	}
	text := f.text
	if f.quoted {
		text = output.Unguard(text)
		c.unguarded += len(f.text) - len(text)
	}
	v.AppendString(text)
	return nil
}

func appendBool(v *rows.Vector, text string) error {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return v.ConvertBool(true)
	case "false", "f", "no", "n", "off", "0":
		return v.ConvertBool(false)
	}
	return fmt.Errorf("%.60q is not a bool; write true or false", text)
}

func appendHex(v *rows.Vector, text string) error {
	if len(text) >= 2 && slices.Contains([]string{`\x`, "0x", "0X"}, text[:2]) {
		if value, err := hex.DecodeString(text[2:]); err == nil {
			v.AppendBytes(value)
			return nil
		}
	}
	return fmt.Errorf(`%.60q is not bytes; write them in hex after \x or 0x`, text)
}

func (c *csvSource) progress() (done, total int64) {
	done, _ = c.content.Seek(0, io.SeekCurrent) // fails only before the start
	return done, c.content.Size()
}

func (c *csvSource) notes() []string {
	var notes []string
	if c.header.line > 0 {
		notes = append(notes, fmt.Sprintf("took line %d as the header, and skipped what is above it", c.header.line+1))
	}
	if c.skipped > 0 {
		notes = append(notes, fmt.Sprintf("lines skipped as empty, a repeated header, a rule or a row count: %d", c.skipped))
	}
	if c.unguarded > 0 {
		notes = append(notes, fmt.Sprintf("values that lost the apostrophe which kept a spreadsheet from running them: %d", c.unguarded))
	}
	return notes
}

// records is the data rows of a CSV file.
type records struct {
	*scanner
	content *io.SectionReader
	header  header
	skipped int
}

func newRecords(content *io.SectionReader, h header) *records {
	content = fromStart(content)
	s := newScanner(decode(content), h.separator)
	s.padded = h.padded
	for range h.line + 1 {
		s.skipLine()
	}
	return &records{scanner: s, content: content, header: h}
}

// nextRow reads a record that has a field for each heading, or returns io.EOF.
func (r *records) nextRow() error {
	for {
		if err := r.next(); err != nil {
			return err
		}
		if !r.isDecoration() {
			break
		}
		r.skipped++
	}
	// A separator at the end of each line makes an empty heading, or an empty field.
	want := len(r.header.names)
	for r.header.names[want-1] == "" && len(r.fields) < want {
		want--
	}
	if len(r.fields) < want || !isEmpty(r.fields[want:]) {
		return fmt.Errorf("line %d has %d fields, but the header has %d; put quotes around values that hold %q or a line break, and remove lines that are not rows",
			r.line, len(r.fields), want, r.separator)
	}
	return nil
}

// psql and sqlcmd end a result with its count, and draw a rule under the header.
var (
	rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)
	rule     = regexp.MustCompile(`^-[-+,;|\t ]*-$`)
)

func (r *records) isDecoration() bool {
	first := r.fields[0].text
	switch {
	case isEmpty(r.fields):
		return len(r.fields) > 1 || !r.fields[0].quoted
	case strings.HasPrefix(first, "("):
		return !r.fields[0].quoted && rowCount.MatchString(first) && isEmpty(r.fields[1:]) && len(r.fields) < len(r.header.names)
	case r.line == r.header.line+2 && !r.fields[0].quoted && rule.MatchString(strings.Join(r.texts(), "")):
		return true
	}
	return len(r.fields) > 1 && strings.TrimPrefix(first, "\ufeff") == r.header.names[0] && slices.Equal(r.texts()[1:], r.header.names[1:])
}
