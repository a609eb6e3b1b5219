package rows

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/ipc"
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
	errCounts     = errors.New("the plugin sent a malformed Arrow batch: its counts exceed its length")
	errCompressed = errors.New("the plugin sent a compressed Arrow batch; send it uncompressed")
)

// vet checks the counts by which Arrow's reader allocates. A false one would exhaust memory,
// which ends the whole process. What it cannot frame it leaves for the reader to refuse.
func vet(stream []byte) error {
	for len(stream) >= 8 {
		if flatbuffers.GetInt32(stream) == -1 { // the continuation marker
			stream = stream[4:]
		}
		size := int(flatbuffers.GetInt32(stream))
		if stream = stream[4:]; size < 4 || size > len(stream) {
			break
		}
		message := flatbuffers.Table{Bytes: stream[:size:size], Pos: flatbuffers.GetUOffsetT(stream)}
		if err := vetMessage(message); err != nil {
			return err
		}
		body := message.GetInt64Slot(messageBodyLength, 0)
		if body < 0 || body > int64(len(stream)-size) {
			break
		}
		stream = stream[size+int(body):]
	}
	return nil
}

func vetMessage(message flatbuffers.Table) error {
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
