package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tidemark/tidemark/schemas"
)

func (v *Vector) arrowType() arrow.DataType {
	switch v.Kind {
	case Bool:
		return arrow.FixedWidthTypes.Boolean
	case Int64:
		return arrow.PrimitiveTypes.Int64
	case Float64:
		return arrow.PrimitiveTypes.Float64
	case Decimal:
		return &arrow.Decimal128Type{Precision: v.Precision, Scale: v.Scale}
	case Text:
		return arrow.BinaryTypes.String
	case Bytes:
		return arrow.BinaryTypes.Binary
	case Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	return arrow.FixedWidthTypes.Timestamp_us
}

// Encoder writes batches that have the same columns. The zero value is ready.
type Encoder struct {
	schema *arrow.Schema
	out    bytes.Buffer // starts with the schema message
	prefix int
}

// Encode writes b as one Arrow IPC stream. The bytes are good until the next call.
func (e *Encoder) Encode(b *Batch) ([]byte, error) {
	if e.schema == nil {
		fields := make([]arrow.Field, len(b.Vectors))
		for i := range b.Vectors {
			fields[i] = arrow.Field{Name: b.Vectors[i].Name, Type: b.Vectors[i].arrowType(), Nullable: true}
		}
		e.schema = arrow.NewSchema(fields, nil)
		payload := ipc.GetSchemaPayload(e.schema, memory.DefaultAllocator)
		if _, err := payload.WritePayload(&e.out); err != nil {
			return nil, err
		}
		e.prefix = e.out.Len()
	}
	arrays := make([]arrow.Array, len(b.Vectors))
	for i := range b.Vectors {
		arrays[i] = b.Vectors[i].array(e.schema.Field(i).Type)
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(e.schema, arrays, int64(b.Len())))
	if err != nil {
		return nil, err
	}
	e.out.Truncate(e.prefix)
	_, err = payload.WritePayload(&e.out)
	return e.out.Bytes(), err
}

// array wraps the vector's memory without copying it.
func (v *Vector) array(dataType arrow.DataType) arrow.Array {
	n, nulls := v.Len(), 0
	buffers := make([]*memory.Buffer, 2, 3)
	if v.HasNulls() {
		buffers[0] = bitmap(n, func(i int) bool { return !v.IsNull(i) })
		nulls = n - bitutil.CountSetBits(buffers[0].Bytes(), 0, n)
	}
	switch {
	case v.variable():
		buffers[1] = memory.NewBufferBytes(arrow.GetBytes(v.offsets))
		buffers = append(buffers, memory.NewBufferBytes(v.data))
	case v.Kind == Bool:
		buffers[1] = bitmap(n, func(i int) bool { return v.words[i] != 0 })
	default:
		buffers[1] = memory.NewBufferBytes(arrow.GetBytes(v.words))
	}
	return array.MakeFromData(array.NewData(dataType, n, buffers, nil, nulls, 0))
}

func bitmap(n int, set func(int) bool) *memory.Buffer {
	bits := make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		bitutil.SetBitTo(bits, i, set(i))
	}
	return memory.NewBufferBytes(bits)
}

// Decode reads an Arrow IPC stream from a plugin as batches of d's columns, fit to store:
// times are floored to microseconds, and NUL and invalid UTF-8 have become U+FFFD.
// In a run that fans out, database fills the per_database column. Errors have class data.
// The batches take over the stream's memory.
func Decode(d *schemas.Declaration, database string, stream []byte) (batches []*Batch, err error) {
	defer func() {
		if r := recover(); r != nil { // Arrow trusts the lengths in a stream
			err = fmt.Errorf("the plugin sent a malformed Arrow batch: %v", r)
		}
		if err != nil {
			batches, err = nil, &schemas.Error{Class: schemas.Data, Err: err}
		}
	}()
	limit := int64(len(stream))
	reader, err := ipc.NewReaderFromMessageReader(&messages{stream})
	if err != nil {
		return nil, fmt.Errorf("the plugin sent a batch that is no Arrow IPC stream: %w", err)
	}
	names := make([]string, reader.Schema().NumFields())
	for i := range names {
		names[i] = reader.Schema().Field(i).Name
	}
	sources, err := Match(d, database, names)
	for err == nil && reader.Next() {
		record := reader.RecordBatch()
		if n := record.NumRows(); n < 0 || n > 8*limit {
			return nil, errors.New("the plugin sent a batch with more rows than bytes")
		} else if n > 0 {
			var b *Batch
			b, err = adopt(d, database, record, sources)
			batches = append(batches, b)
		}
	}
	if err == nil && reader.Err() != nil {
		err = fmt.Errorf("the plugin sent a malformed Arrow batch: %w", reader.Err())
	}
	return batches, err
}

// Match finds each declared column among a result's names, in any letter case.
// It gives -1 for the per_database column of a run that fans out, which the host fills.
func Match(d *schemas.Declaration, database string, names []string) ([]int, error) {
	sources := make([]int, len(d.Columns))
	for i, column := range d.Columns {
		same := func(name string) bool { return strings.EqualFold(name, column.Name) }
		switch sources[i] = slices.IndexFunc(names, same); {
		case database != "" && column.Name == d.PerDatabase:
			sources[i] = -1
		case sources[i] < 0:
			return nil, schemas.Errorf(schemas.Data, "the result has no column %q, only %s; select it, or name it with AS", column.Name, strings.Join(names, ", "))
		case slices.ContainsFunc(names[sources[i]+1:], same):
			return nil, schemas.Errorf(schemas.Data, "the result has two columns named %q; rename one with AS", column.Name)
		}
	}
	return sources, nil
}

func adopt(d *schemas.Declaration, database string, record arrow.RecordBatch, sources []int) (*Batch, error) {
	b, n := NewBatch(d.Columns), int(record.NumRows())
	for i, source := range sources {
		if v := &b.Vectors[i]; source < 0 {
			for range n {
				v.AppendString(database)
			}
		} else if err := v.adopt(record.Column(source), n); err != nil {
			return nil, err
		}
	}
	for i := range b.Vectors {
		if row := b.Vectors[i].firstOutOfRange(); row >= 0 {
			v := &b.Vectors[i]
			return nil, b.Misfit(d, row, i, v.misfit(v.Format(row)))
		}
	}
	return b, nil
}

// Misfit is the error for a value that its column cannot hold. It names the column and the row's key.
func (b *Batch) Misfit(d *schemas.Declaration, row, column int, cause error) error {
	var key []int
	for _, name := range d.Key {
		key = append(key, d.Index(name))
	}
	if key == nil {
		key = []int{0}
	}
	return schemas.Errorf(schemas.Data, "column %q of the row with %s: %w; widen the column's type, or convert the value at the source",
		b.Vectors[column].Name, b.Describe(row, key), cause)
}

// adopt takes over an array's memory where its layout is the vector's own.
func (v *Vector) adopt(a arrow.Array, n int) error {
	stamps, isTime := a.DataType().(*arrow.TimestampType)
	if want := v.arrowType(); !arrow.TypeEqual(a.DataType(), want) && (!isTime || want.ID() != arrow.TIMESTAMP) {
		return fmt.Errorf("column %q is declared %s, but the plugin sent Arrow type %s; send %s", v.Name, v.Type, a.DataType(), want)
	}
	for i := 0; i < n && a.NullN() != 0; i++ {
		if a.IsNull(i) {
			v.setNull(i)
		}
	}
	buffers := a.Data().Buffers()
	switch {
	case v.Kind == Bool:
		for i := range n {
			v.AppendWord(int64(buffers[1].Bytes()[i/8] >> (i % 8) & 1))
		}
	case v.Kind == Decimal:
		v.words = arrow.GetData[int64](buffers[1].Bytes())[: 2*n : 2*n]
	case v.variable():
		v.offsets = arrow.GetData[int32](buffers[1].Bytes())[: n+1 : n+1]
		if buffers[2] != nil {
			v.data = slices.Clip(buffers[2].Bytes())
		}
		if v.offsets[0] < 0 || int(v.offsets[n]) > len(v.data) || !slices.IsSorted(v.offsets) {
			return fmt.Errorf("the plugin sent malformed offsets for column %q", v.Name)
		}
		v.Clean()
	default:
		v.words = arrow.GetData[int64](buffers[1].Bytes())[:n:n]
	}
	if isTime && stamps.Unit != arrow.Microsecond {
		for i, word := range v.words {
			t := arrow.Timestamp(word).ToTime(stamps.Unit)
			if v.words[i] = t.UnixMicro(); t.Year() < 1 || t.Year() > 9999 {
				v.words[i] = MaxTime + 1 // UnixMicro may have wrapped into range
			}
		}
	}
	return nil
}

func (v *Vector) firstOutOfRange() int {
	switch v.Kind {
	case Timestamp, TimestampTZ:
		for i, word := range v.words {
			if (word < MinTime || word > MaxTime) && !v.IsNull(i) {
				return i
			}
		}
	case Decimal:
		for i := range v.Len() {
			if !v.IsNull(i) && !v.Decimal(i).FitsInPrecision(v.Precision) {
				return i
			}
		}
	}
	return -1
}

// Clean turns each NUL and each invalid byte of a text vector into U+FFFD. Neither store can keep them.
func (v *Vector) Clean() {
	if v.Kind != Text || v.isClean() {
		return
	}
	clean := NewVector(v.Column)
	for i := range v.Len() {
		clean.AppendBytes(bytes.Map(func(r rune) rune {
			if r == 0 {
				return utf8.RuneError
			}
			return r
		}, v.Bytes(i)))
	}
	v.offsets, v.data = clean.offsets, clean.data
}

func (v *Vector) isClean() bool {
	// Two broken values can join into one valid character, so each must also start on one.
	for _, offset := range v.offsets {
		if int(offset) < len(v.data) && !utf8.RuneStart(v.data[offset]) {
			return false
		}
	}
	return utf8.Valid(v.data) && bytes.IndexByte(v.data, 0) < 0
}
