package history

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidemark/tidemark/schemas"
)

// layout matches a file's fields to a collector's columns.
type layout struct {
	declaration *schemas.Declaration
	columns     []schemas.Column
	pairs       []pair   // in the file's order
	absent      []int    // columns that the file lacks
	ignored     []string // fields that are no column
}

// pair is the position of one field in the file, and of its column in a batch.
type pair struct{ field, column int }

func newLayout(d *schemas.Declaration) *layout {
	collected := schemas.Column{Name: schemas.CollectionTimeColumn, Type: schemas.TimestampTZ}
	return &layout{declaration: d, columns: slices.Concat(d.Columns, d.AddedColumns(), []schemas.Column{collected})}
}

// find gives the column that a heading names, or -1. "Sample Time" and "SampleTime" both name sample_time.
func (l *layout) find(heading string) int {
	name := strings.TrimSpace(heading)
	if i := slices.IndexFunc(l.columns, func(c schemas.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return i
	}
	name = withoutGaps(name)
	return slices.IndexFunc(l.columns, func(c schemas.Column) bool { return strings.EqualFold(withoutGaps(c.Name), name) })
}

func withoutGaps(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '\ufeff' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, name)
}

// declared counts the collector's own columns that the headings name.
func (l *layout) declared(headings []string) int {
	named := map[int]bool{}
	for _, heading := range headings {
		if column := l.find(heading); column >= 0 && column < len(l.declaration.Columns) {
			named[column] = true
		}
	}
	return len(named)
}

func (l *layout) match(headings []string) error {
	d := l.declaration
	if l.declared(headings) == 0 {
		return fmt.Errorf("the header (%.200q) names no column of collector %q; check --collector, or start the file with a row of names from: %s",
			strings.Join(headings, ", "), d.Name, names(d.Columns))
	}
	present := make([]bool, len(l.columns))
	for field, heading := range headings {
		switch column := l.find(heading); {
		case column >= 0 && present[column]:
			return fmt.Errorf("the header names column %q twice; remove or rename one", l.columns[column].Name)
		case column >= 0:
			present[column] = true
			l.pairs = append(l.pairs, pair{field, column})
		case strings.TrimSpace(heading) != "":
			l.ignored = append(l.ignored, fmt.Sprintf("%.60q", heading))
		}
	}
	if mark := d.Watermark.Column; mark != "" && !present[d.Index(mark)] {
		return fmt.Errorf("the header lacks %q, the watermark column of collector %q, without which rows cannot be told apart; add it, or rename its heading", mark, d.Name)
	}
	for column := range l.columns {
		if !present[column] {
			l.absent = append(l.absent, column)
		}
	}
	return nil
}

func (l *layout) notes() []string {
	var notes []string
	if l.ignored != nil {
		notes = append(notes, fmt.Sprintf("ignored columns that collector %q does not declare: %s", l.declaration.Name, strings.Join(l.ignored, ", ")))
	}
	var absent []schemas.Column
	for _, column := range l.absent {
		if column < len(l.columns)-1 { // collection_time is the host's to fill
			absent = append(absent, l.columns[column])
		}
	}
	if absent != nil {
		notes = append(notes, "columns that the file lacks are NULL: "+names(absent))
	}
	return notes
}

func names(columns []schemas.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
