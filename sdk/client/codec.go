package client

import (
	"encoding/binary"
	"io"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tidemark/tidemark/schemas/protocol"
)

// A large run is many messages that hold a batch and nothing else. Reading each into memory that the last has
// given back leaves no garbage, which would double the host's heap.
const leastPooled, mostPooled = 128 << 10, 1 << 20

// Recycle takes back a batch from [Plugin.Collect] to which nothing refers any more. Calling it is optional.
func Recycle(batch []byte) {
	if len(batch) >= leastPooled && len(batch) <= mostPooled {
		mem.DefaultBufferPool().Put(&batch)
	}
}

type collectCodec struct{ encoding.CodecV2 }

var pooledRows = collectCodec{encoding.GetCodecV2(proto.Name)}

// Name is empty, so that the content type stays the default.
func (collectCodec) Name() string { return "" }

func (c collectCodec) Unmarshal(data mem.BufferSlice, into any) error {
	if data.Len() >= leastPooled && data.Len() <= mostPooled {
		const batchField = 1
		r := data.Reader()
		defer r.Close()
		tag, _ := binary.ReadUvarint(r)
		if size, _ := binary.ReadUvarint(r); tag == protowire.EncodeTag(batchField, protowire.BytesType) && size == uint64(r.Remaining()) {
			response := into.(*protocol.CollectResponse)
			response.Batch = *mem.DefaultBufferPool().Get(int(size))
			_, err := io.ReadFull(r, response.Batch)
			return err
		}
	}
	return c.CodecV2.Unmarshal(data, into)
}
