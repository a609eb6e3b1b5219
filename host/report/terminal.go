package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas"
)

// widestText keeps a row on one line of a wide terminal. CSV and JSON have more.
const widestText = 100

// WriteHeading names the server, the range and the zone.
func (i *Inquiry) WriteHeading(w io.Writer) error {
	_, err := fmt.Fprintln(w, output.Safe(fmt.Sprintf("%s (%s) from %s to %s, in %s", i.Server, i.Engine, stamp(i.Zone, i.From), stamp(i.Zone, i.To), i.Zone.Name)))
	return err
}

// WriteTable writes a section for a person at a terminal.
func (i *Inquiry) WriteTable(w io.Writer, part Part, section Section) error {
	notes := slices.Clone(section.Notes)
	if section.Truncated {
		notes = append(notes, "There are more; raise --limit to see them.")
	} else if len(section.Rows)+len(notes) == 0 {
		notes = []string{part.None}
	}
	_, err := fmt.Fprintf(w, "\n%s\n", strings.ToUpper(part.Title))
	if err == nil && len(section.Rows) > 0 {
		header, cells := i.cells(part, section)
		err = output.Table(w, header, cells)
	}
	for _, note := range notes {
		if err == nil {
			_, err = fmt.Fprintln(w, output.Safe(note))
		}
	}
	return err
}

var headings = strings.NewReplacer("_ms", "", "_seconds", "", "_percent", "", "_name", "", "_text", "", "_", " ")

// cells leaves out the columns that hold nothing.
func (i *Inquiry) cells(part Part, section Section) (header []string, cells [][]string) {
	cells = make([][]string, len(section.Rows))
	for _, name := range part.Shown {
		c := slices.IndexFunc(section.Columns, func(column schemas.Column) bool { return column.Name == name })
		if c < 0 || !slices.ContainsFunc(section.Rows, func(row []any) bool { return row[c] != nil && row[c] != "" }) {
			continue
		}
		header = append(header, headings.Replace(name))
		for r, row := range section.Rows {
			cells[r] = append(cells[r], i.spell(section.Columns[c], row[c]))
		}
	}
	return header, cells
}

func (i *Inquiry) spell(column schemas.Column, value any) string {
	number, isNumber := value.(float64)
	switch {
	case value == nil:
		return "-"
	case column.Type == schemas.TimestampTZ:
		return i.clock(instantOf(value))
	case !isNumber:
		text := strings.Join(strings.Fields(fmt.Sprint(value)), " ")
		if column.Name != "cause" && utf8.RuneCountInString(text) > widestText { // a cause ends with its fix
			return fmt.Sprintf("%.*s…", widestText-1, text)
		}
		return text
	case strings.HasSuffix(column.Name, "_ms"):
		return duration(number)
	case strings.HasSuffix(column.Name, "_seconds"):
		return duration(1000 * number)
	case strings.HasSuffix(column.Name, "_percent"):
		return fmt.Sprintf("%.1f%%", number)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// clock adds the date and the offset only where the heading leaves them in doubt.
func (i *Inquiry) clock(t time.Time) string {
	layout := time.TimeOnly
	differs := func(part string) bool {
		return i.Zone.In(t).Format(part) != i.Zone.In(i.From).Format(part) || i.Zone.In(t).Format(part) != i.Zone.In(i.To).Format(part)
	}
	if differs(time.DateOnly) {
		layout = time.DateTime
	}
	if differs("Z07:00") {
		layout += "Z07:00"
	}
	return i.Zone.In(t).Format(layout)
}

func duration(ms float64) string {
	switch {
	case ms < 10:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	case ms < 120e3:
		return fmt.Sprintf("%.1f s", ms/1000)
	case ms < 7200e3:
		return fmt.Sprintf("%.1f min", ms/60e3)
	}
	return fmt.Sprintf("%.1f h", ms/3600e3)
}
