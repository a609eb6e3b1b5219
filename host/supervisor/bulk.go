package supervisor

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// A run that waits for the store holds several MB, in its own memory and in gRPC's. So that a backlog on
// every server at once cannot fill the host, only a few of a plugin's runs at a time may be bulky.
const bulkyRun, maxBulkyRuns = rows.BatchSize, 32

// A stream that was bulky and quick waits for room before it asks again. A slow one would keep others out while its query runs.
const quickRun = 2 * time.Second

var errNoRoom = errors.New("too many bulky runs are under way")

// bulk is one run's claim on its plugin's room for bulky runs.
type bulk struct {
	room    gate
	entered bool
	size    int
}

// collect makes a run. If that proves bulky when there is no room, it is made again when there is.
// OnBatch sees nothing of the first try. A run that is expected to be bulky waits for room first.
func (b *bulk) collect(ctx context.Context, expected bool, try func(onBatch func([]byte) error) (*protocol.Trailer, error), onBatch func([]byte) error) (*protocol.Trailer, error) {
	defer func() {
		if b.entered {
			b.room.leave()
		}
	}()
	if !expected {
		const overhead = 64 // of a batch that is held, however short
		var held [][]byte
		pass := func() (err error) {
			for ; len(held) > 0 && err == nil; held[0], held = nil, held[1:] {
				err = onBatch(held[0])
			}
			return err
		}
		trailer, err := try(func(batch []byte) error {
			if held, b.size = append(held, batch), b.size+len(batch)+overhead; b.size < bulkyRun {
				return nil
			}
			if b.entered = b.entered || b.room.tryEnter(); !b.entered {
				return errNoRoom
			}
			return pass()
		})
		if err == nil {
			err = pass()
		}
		if err == nil {
			return trailer, nil
		} else if held, b.size = nil, 0; !errors.Is(err, errNoRoom) {
			return nil, err
		}
	}
	if err := b.room.enter(ctx); err != nil {
		return nil, err
	}
	b.entered = true
	return try(func(batch []byte) error { b.size += len(batch); return onBatch(batch) })
}
