package rows

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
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
