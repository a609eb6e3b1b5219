package rows

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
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
//
// Vectors are in Arrow's layout already, so it only describes their buffers. Building Arrow's own
// arrays and messages around them would cost a small run more than reading its rows does.
type Encoder struct {
	out    []byte // starts with the schema message
	prefix int

	header  flatbuffers.Builder
	body    [][]byte
	nodes   [][2]int // each column's length and NULLs
	buffers [][2]int // each part of body's offset and length
}

// Encode writes b as one Arrow IPC stream. The bytes are good until the next call.
func (e *Encoder) Encode(b *Batch) ([]byte, error) {
	if e.prefix == 0 {
		fields := make([]arrow.Field, len(b.Vectors))
		for i := range b.Vectors {
			fields[i] = arrow.Field{Name: b.Vectors[i].Name, Type: b.Vectors[i].arrowType(), Nullable: true}
		}
		var message bytes.Buffer
		schema := ipc.GetSchemaPayload(arrow.NewSchema(fields, nil), memory.DefaultAllocator)
		if _, err := schema.WritePayload(&message); err != nil {
			return nil, err
		}
		e.out, e.prefix = message.Bytes(), message.Len()
	}
	e.body, e.nodes, e.buffers = e.body[:0], e.nodes[:0], e.buffers[:0]
	for i := range b.Vectors {
		e.add(&b.Vectors[i])
	}
	size := 0
	for _, part := range e.body {
		e.buffers, size = append(e.buffers, [2]int{size, len(part)}), size+aligned(len(part))
	}
	header := e.describe(b.Len(), size)
	e.out = append(slices.Grow(e.out[:e.prefix], 8+aligned(len(header))+size), 0xff, 0xff, 0xff, 0xff) // the continuation marker
	e.out = appendAligned(binary.LittleEndian.AppendUint32(e.out, uint32(aligned(len(header)))), header)
	for _, part := range e.body {
		e.out = appendAligned(e.out, part)
	}
	return e.out, nil
}

func (e *Encoder) add(v *Vector) {
	n, nulls := v.Len(), 0
	var valid []byte
	if v.HasNulls() {
		valid = bitmap(n, func(i int) bool { return !v.IsNull(i) })
		nulls = n - bitutil.CountSetBits(valid, 0, n)
	}
	e.nodes = append(e.nodes, [2]int{n, nulls})
	switch {
	case v.variable():
		e.body = append(e.body, valid, arrow.GetBytes(v.offsets), v.data)
	case v.Kind == Bool:
		e.body = append(e.body, valid, bitmap(n, func(i int) bool { return v.words[i] != 0 }))
	default:
		e.body = append(e.body, valid, arrow.GetBytes(v.words))
	}
}

// describe makes a Message that holds a RecordBatch. The fields are numbered as in Arrow's Message.fbs.
func (e *Encoder) describe(rows, bodySize int) []byte {
	h := &e.header
	h.Reset()
	list := func(pairs [][2]int) flatbuffers.UOffsetT {
		h.StartVector(16, len(pairs), 8)
		for _, pair := range slices.Backward(pairs) {
			h.PlaceInt64(int64(pair[1]))
			h.PlaceInt64(int64(pair[0]))
		}
		return h.EndVector(len(pairs))
	}
	nodes, buffers := list(e.nodes), list(e.buffers)
	h.StartObject(3)
	h.PrependInt64Slot(0, int64(rows), 0)
	h.PrependUOffsetTSlot(1, nodes, 0)
	h.PrependUOffsetTSlot(2, buffers, 0)
	batch := h.EndObject()
	h.StartObject(4)
	h.PrependInt16Slot(0, int16(ipc.MetadataV5), 0)
	h.PrependByteSlot(1, byte(ipc.MessageRecordBatch), 0)
	h.PrependUOffsetTSlot(2, batch, 0)
	h.PrependInt64Slot(3, int64(bodySize), 0)
	h.Finish(h.EndObject())
	return h.FinishedBytes()
}

func aligned(size int) int { return (size + 7) &^ 7 }

func appendAligned(out, part []byte) []byte {
	return append(append(out, part...), make([]byte, aligned(len(part))-len(part))...)
}

func bitmap(n int, set func(int) bool) []byte {
	bits := make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		bitutil.SetBitTo(bits, i, set(i))
	}
	return bits
}
