package rows

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageType, messageHeader, messageBodyLength, messageMetadata = 6, 8, 10, 12
	schemaFields, schemaMetadata                                   = 6, 8
	fieldChildren, fieldMetadata                                   = 14, 16
	dictionaryBatch                                                = 6
	batchCompression, batchBufferCounts                            = 10, 12
)

var (
	errCounts     = errors.New("its counts exceed its length")
	errCompressed = errors.New("it is compressed; send it uncompressed")
)

// messages frames an IPC stream in place, where Arrow's own reader would copy every batch.
type messages struct{ rest []byte }

func (m *messages) Retain()  {}
func (m *messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	if len(m.rest) >= 8 && flatbuffers.GetInt32(m.rest) == -1 { // the continuation marker
		m.rest = m.rest[4:]
	}
	if len(m.rest) == 0 {
		return nil, io.EOF
	}
	prefix, err := m.next(4)
	if err != nil {
		return nil, err
	}
	size := flatbuffers.GetInt32(prefix)
	if size == 0 {
		return nil, io.EOF
	}
	metadata, err := m.next(int64(size))
	if err != nil {
		return nil, err
	}
	message := flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}
	if err := vet(message); err != nil {
		return nil, err
	}
	body, err := m.next(message.GetInt64Slot(messageBodyLength, 0))
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

func (m *messages) next(size int64) (part []byte, err error) {
	if size < 0 || size > int64(len(m.rest)) {
		return nil, errCounts
	}
	part, m.rest = m.rest[:size:size], m.rest[size:]
	return part, nil
}

// vet checks the counts by which Arrow's reader allocates. A false one would exhaust memory, which ends the whole process.
func vet(message flatbuffers.Table) error {
	left := budget(len(message.Bytes) / 4) // each entry of a list takes 4 bytes at least
	left.spend(message, messageMetadata)
	switch header := child(message, messageHeader); ipc.MessageType(message.GetByteSlot(messageType, 0)) {
	case ipc.MessageSchema:
		left.spend(header, schemaMetadata)
		left.spendOnFields(header, schemaFields, 0)
	case ipc.MessageDictionaryBatch:
		header = child(header, dictionaryBatch)
		fallthrough
	case ipc.MessageRecordBatch:
		if header.Offset(batchCompression) != 0 {
			return errCompressed
		}
		first, n := left.spend(header, batchBufferCounts)
		for i := 0; i < n && left >= 0; i++ {
			left -= budget(min(header.GetUint64(first+8*flatbuffers.UOffsetT(i)), uint64(left)+1))
		}
	}
	if left < 0 {
		return errCounts
	}
	return nil
}

func child(t flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.Table {
	t.Pos = t.Indirect(t.Pos + flatbuffers.UOffsetT(t.Offset(slot)))
	return t
}

// budget is how many more list entries a message can hold.
type budget int64

func (b *budget) spend(t flatbuffers.Table, slot flatbuffers.VOffsetT) (first flatbuffers.UOffsetT, n int) {
	if at := flatbuffers.UOffsetT(t.Offset(slot)); at != 0 {
		first, n = t.Vector(at), t.VectorLen(at)
	}
	*b -= budget(n)
	return first, n
}

func (b *budget) spendOnFields(t flatbuffers.Table, slot flatbuffers.VOffsetT, depth int) {
	const deepest = 64
	first, n := b.spend(t, slot)
	if depth > deepest {
		*b = -1
	}
	for i := 0; i < n && *b >= 0; i++ {
		field := flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(first + 4*flatbuffers.UOffsetT(i))}
		b.spend(field, fieldMetadata)
		b.spendOnFields(field, fieldChildren, depth+1)
	}
}
