package history

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tidemark/tidemark/schemas/rows"
)

// recordRows is how many rows are decoded at a time. Each may hold a query plan.
const recordRows = 1024

type parquetSource struct {
	layout      *layout
	columns     []*pqarrow.ColumnReader // one for each of the layout's pairs
	arrays      []arrow.Array
	zoneless    []bool // INT96 times, which do not say whether they are instants
	row, length int    // in arrays
	done, total int64
}

func openParquet(content *io.SectionReader, l *layout) (_ source, err error) {
	defer recoverDamage(&err)
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true // or a whole column of a row group is read at once
	raw, err := file.NewParquetReader(content, file.WithReadProps(properties))
	if err != nil {
		return nil, damaged(err)
	}
	reader, err := pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{BatchSize: recordRows}, memory.DefaultAllocator)
	if err != nil {
		return nil, damaged(err)
	}
	fields := reader.Manifest.Fields
	headings := make([]string, len(fields))
	for i, f := range fields {
		headings[i] = f.Field.Name
	}
	if err := l.match(headings); err != nil {
		return nil, err
	}
	p := &parquetSource{layout: l, arrays: make([]arrow.Array, len(l.pairs))}
	groups := make([]int, raw.NumRowGroups())
	for i := range groups {
		groups[i] = i
		p.total += raw.MetaData().RowGroup(i).NumRows()
	}
	if p.total != raw.NumRows() {
		return nil, damaged("its row counts disagree")
	}
	for _, pair := range l.pairs {
		f := fields[pair.field]
		if !f.IsLeaf() {
			return nil, fmt.Errorf("column %q is a %s; export it as %s", f.Field.Name, f.Field.Type.Name(), l.columns[pair.column].Type)
		}
		column, err := reader.GetFieldReader(context.Background(), pair.field, map[int]bool{f.ColIndex: true}, groups)
		if err != nil {
			return nil, damaged(err)
		}
		p.columns = append(p.columns, column)
		p.zoneless = append(p.zoneless, raw.MetaData().Schema.Column(f.ColIndex).PhysicalType() == parquet.Types.Int96)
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
	if p.done >= p.total {
		return io.EOF
	}
	if p.row == p.length {
		if err := p.decode(); err != nil {
			return damaged(err)
		}
	}
	for i, pair := range p.layout.pairs {
		v := &b.Vectors[pair.column]
		if err := appendArrow(v, p.arrays[i], p.row, p.zoneless[i]); err != nil {
			return fmt.Errorf("row %d, column %q: %w", p.done+1, v.Name, err)
		}
	}
	p.row++
	p.done++
	return nil
}

// decode reads the columns itself: the library's record reader does so in goroutines, whose panics nothing can recover.
func (p *parquetSource) decode() error {
	p.row, p.length = 0, int(min(recordRows, p.total-p.done))
	for i, column := range p.columns {
		chunks, err := column.NextBatch(int64(p.length))
		if err != nil {
			return err
		}
		if chunks.Len() != p.length {
			return errors.New("a column has fewer rows than the file")
		}
		if p.arrays[i] = chunks.Chunk(0); len(chunks.Chunks()) > 1 {
			if p.arrays[i], err = array.Concatenate(chunks.Chunks(), memory.DefaultAllocator); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parquetSource) progress() (done, total int64) { return p.done, p.total }

func (p *parquetSource) notes() []string { return nil }
