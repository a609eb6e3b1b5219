package output

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// rowGroupSize is how many bytes of rows make a row group, which is held in memory until it is whole.
const rowGroupSize = 32 << 20

type parquetWriter struct {
	out    io.Writer
	file   *parquet.GenericWriter[any]
	values []parquet.Value
	held   int
}

// orderedGroup keeps a result's order of columns. The library's own group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (w *parquetWriter) Start(columns []schemas.Column) error {
	group := orderedGroup{Group: parquet.Group{}}
	for i, name := range distinctNames(columns) {
		group.Group[name] = parquet.Optional(parquetType(rows.NewVector(columns[i])))
		group.fields = append(group.fields, parquet.Group{name: group.Group[name]}.Fields()...)
	}
	// Version 1 pages with plain or dictionary values are what every reader takes.
	w.file = parquet.NewGenericWriter[any](w.out, parquet.NewSchema("schema", group), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary), parquet.DictionaryMaxBytes(1<<20), parquet.DataPageStatistics(false))
	return nil
}

func parquetType(v rows.Vector) parquet.Node {
	switch v.Kind {
	case rows.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case rows.Int64:
		return parquet.Int(64)
	case rows.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case rows.Decimal:
		return parquet.Decimal(int(v.Scale), int(v.Precision), parquet.FixedLenByteArrayType(16))
	case rows.Text:
		return parquet.String()
	case rows.Bytes:
		return parquet.Leaf(parquet.ByteArrayType)
	}
	return parquet.TimestampAdjusted(parquet.Microsecond, v.Kind == rows.TimestampTZ)
}

func parquetValue(v *rows.Vector, row int) parquet.Value {
	switch v.Kind {
	case rows.Bool:
		return parquet.BooleanValue(v.Word(row) != 0)
	case rows.Float64:
		return parquet.DoubleValue(v.Float(row))
	case rows.Decimal:
		n, be := v.Decimal(row), binary.BigEndian
		return parquet.FixedLenByteArrayValue(be.AppendUint64(be.AppendUint64(make([]byte, 0, 16), uint64(n.HighBits())), n.LowBits()))
	case rows.Text, rows.Bytes:
		return parquet.ByteArrayValue(v.Bytes(row))
	}
	return parquet.Int64Value(v.Word(row))
}

func (w *parquetWriter) Write(b *rows.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	if w.held >= rowGroupSize {
		if err := w.file.Flush(); err != nil {
			return err
		}
		w.held = 0
	}
	w.held += b.Size()
	w.values = slices.Grow(w.values[:0], b.Len())[:b.Len()]
	for c, column := range w.file.ColumnWriters() {
		v := &b.Vectors[c]
		for row := range w.values {
			if v.IsNull(row) {
				w.values[row] = parquet.NullValue().Level(0, 0, c)
			} else {
				w.values[row] = parquetValue(v, row).Level(0, 1, c)
			}
		}
		if _, err := column.WriteRowValues(w.values); err != nil {
			return err
		}
	}
	return nil
}

func (w *parquetWriter) Close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
