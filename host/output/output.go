// Package output writes query results, and the tables of the other commands.
//
// Start at [New] for a result and [Table] for anything else. Text from a server
// stays text: it can neither drive a terminal nor run in a spreadsheet.
package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Formats lists what [New] takes.
var Formats = []string{"table", "csv", "json", "parquet"}

// Writer writes one result: Start, a Write for each batch, then Close.
// It keeps no batch, so the caller may reuse them.
type Writer interface {
	Start(columns []schemas.Column) error
	Write(*rows.Batch) error
	// Close completes the result and leaves the destination open. Without a Start it writes nothing.
	Close() error
}

// New makes a Writer of one of the [Formats].
func New(format string, w io.Writer) (Writer, error) {
	switch strings.ToLower(format) {
	case "table":
		return &tableWriter{out: w}, nil
	case "csv":
		return &csvWriter{buffer: buffer{out: w}}, nil
	case "json":
		return &jsonWriter{buffer: buffer{out: w}}, nil
	case "parquet":
		return &parquetWriter{out: w}, nil
	}
	return nil, fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(Formats, ", "))
}

// distinctNames numbers the repeats of a name, as in id and id_2, without taking another column's name.
func distinctNames(columns []schemas.Column) []string {
	written := map[string]bool{}
	for _, column := range columns {
		written[column.Name] = true
	}
	names, repeats := make([]string, len(columns)), map[string]int{}
	for i, column := range columns {
		name := column.Name
		for repeats[column.Name]++; repeats[column.Name] > 1; repeats[column.Name]++ {
			if name = fmt.Sprintf("%s_%d", column.Name, repeats[column.Name]); !written[name] {
				break
			}
		}
		names[i] = name
	}
	return names
}

// buffer gathers small pieces into large writes.
type buffer struct {
	out  io.Writer
	text []byte
}

func (b *buffer) flushIfFull() error {
	if len(b.text) < 64<<10 {
		return nil
	}
	return b.flush()
}

func (b *buffer) flush() error {
	_, err := b.out.Write(b.text)
	b.text = b.text[:0]
	return err
}
