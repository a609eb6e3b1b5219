package history

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tidemark/tidemark/schemas/rows"
)

// mostDigits is the widest decimal that writers make. A larger scale is damage, and would be spelt out in zeros.
const mostDigits = 1000

type parquetSource struct {
	layout      *layout
	columns     []*parquetColumn // one for each of the layout's pairs
	groups      []parquet.RowGroup
	done, total int64
	groupEnd    int64
}

// parquetColumn reads one column of the current row group.
type parquetColumn struct {
	index   int
	logical format.LogicalTypeValue
	reader  parquet.ColumnChunkValueReader
	buffer  [256]parquet.Value
	unread  []parquet.Value // they point into the reader's current page
}

func openParquet(content *io.SectionReader, l *layout) (_ source, err error) {
	defer recoverDamage(&err)
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	fields := file.Root().Columns()
	headings := make([]string, len(fields))
	for i, field := range fields {
		headings[i] = field.Name()
	}
	if err := l.match(headings); err != nil {
		return nil, err
	}
	p := &parquetSource{layout: l, groups: file.RowGroups()}
	for _, group := range p.groups {
		p.total += max(group.NumRows(), 0)
	}
	if p.total != file.NumRows() {
		return nil, damaged("its row counts disagree")
	}
	for _, pair := range l.pairs {
		field := fields[pair.field]
		if !field.Leaf() || field.Repeated() {
			return nil, fmt.Errorf("column %q is a struct, list or map; export it as %s", field.Name(), l.columns[pair.column].Type)
		}
		column := &parquetColumn{index: field.Index()}
		if logical := field.Type().LogicalType(); logical != nil {
			column.logical = logical.Value
		}
		if decimal, ok := column.logical.(*format.DecimalType); ok && (decimal.Scale < 0 || decimal.Scale > mostDigits) {
			return nil, damaged(decimal)
		}
		p.columns = append(p.columns, column)
	}
	return p, nil
}

func damaged(cause any) error {
	return fmt.Errorf("the Parquet file is damaged or cut short (%.200v); export or copy it again", fmt.Sprint(cause))
}

// recoverDamage is needed because the library trusts the lengths in a file.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

func (p *parquetSource) appendRow(b *rows.Batch) (err error) {
	defer recoverDamage(&err)
	if p.done == p.total {
		return io.EOF
	}
	for ; p.done >= p.groupEnd; p.groups = p.groups[1:] {
		p.groupEnd += p.groups[0].NumRows()
		for _, column := range p.columns {
			column.reader, column.unread = parquet.NewColumnChunkValueReader(p.groups[0].ColumnChunks()[column.index]), nil
		}
	}
	for i, column := range p.columns {
		value, err := column.next()
		if err != nil {
			return damaged(err)
		}
		v := &b.Vectors[p.layout.pairs[i].column]
		if err := appendParquet(v, value, column.logical); err != nil {
			return fmt.Errorf("row %d, column %q: %w", p.done+1, v.Name, err)
		}
	}
	p.done++
	return nil
}

func (c *parquetColumn) next() (value parquet.Value, err error) {
	if len(c.unread) == 0 {
		n, err := c.reader.ReadValues(c.buffer[:])
		if errors.Is(err, io.EOF) {
			return value, errors.New("a column has fewer rows than the file")
		} else if err != nil {
			return value, err
		}
		c.unread = c.buffer[:n]
	}
	value, c.unread = c.unread[0], c.unread[1:]
	return value, nil
}

func (p *parquetSource) progress() (done, total int64) { return p.done, p.total }

func (p *parquetSource) notes() []string { return nil }
