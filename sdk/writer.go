package sdk

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// MaxValueSize is the longest text or bytes value. A longer one is cut, with a warning.
const MaxValueSize = 64 << 20

// messageSize is the bytes of rows that are sent at a time. Each side holds several messages, and larger ones are no quicker.
const messageSize = rows.BatchSize / 4

// buffer is the memory that a collector's runs reuse.
type buffer struct {
	batch   *rows.Batch
	encoder rows.Encoder
}

// writer sends a run's rows in batches.
type writer struct {
	// buffer is taken from the pool at the first row, so that runs that wait for their servers hold none.
	*buffer
	buffers      *sync.Pool
	rowCount     atomic.Int64
	misfit       error // the first in the current row
	misfitColumn int
	failed       error // fails the run even if the collector ignores it

	mu     sync.Mutex // the heartbeat sends too
	stream interface {
		Send(*protocol.CollectResponse) error
	}
}

// Vectors lets a driver write without boxing values: append one to each, then call [Run.EndRow].
func (r *Run) Vectors() []rows.Vector {
	if r.buffer == nil {
		if r.buffer, _ = r.buffers.Get().(*buffer); r.buffer == nil {
			r.buffer = &buffer{batch: rows.NewBatch(r.declaration.Columns)}
		}
	}
	return r.batch.Vectors
}

func (w *writer) returnBuffer() {
	if w.buffer != nil {
		w.batch.Reset()
		w.buffers.Put(w.buffer)
	}
}

// Misfit stands in for a value that its column cannot hold. [Run.EndRow] then fails and names the row's key.
func (r *Run) Misfit(column int, cause error) {
	r.Vectors()[column].AppendNull()
	if r.misfit == nil {
		r.misfit, r.misfitColumn = cause, column
	}
}

// RowCount is the number of rows so far.
func (r *Run) RowCount() int { return int(r.rowCount.Load()) }

// EndRow finishes a row. After an error the run has failed: return it.
func (r *Run) EndRow() error {
	r.rowCount.Add(1)
	switch {
	case r.failed != nil:
		r.batch.Reset()
	case r.misfit != nil:
		r.failed = r.batch.Misfit(r.declaration, r.batch.Len()-1, r.misfitColumn, r.misfit)
	case r.batch.Size() >= messageSize:
		r.failed = r.flush(nil)
	}
	return r.failed
}

// flush sends the rows so far, and the trailer if there is one, in one message.
func (r *Run) flush(trailer *protocol.Trailer) (err error) {
	response := &protocol.CollectResponse{Trailer: trailer}
	if r.buffer != nil && r.batch.Len() > 0 {
		if r.batch.Size() > MaxValueSize {
			r.cutLongValues()
		}
		if response.Batch, err = r.encoder.Encode(r.batch); err != nil {
			return err
		}
		r.batch.Reset()
	}
	return r.send(response)
}

func (r *Run) cutLongValues() {
	for c := range r.batch.Vectors {
		v := &r.batch.Vectors[c]
		if v.Size() <= MaxValueSize {
			continue
		}
		cut := rows.NewVector(v.Column)
		for row := range v.Len() {
			if size := len(v.Bytes(row)); size > MaxValueSize {
				r.Warnf("a value of column %q was cut from %d bytes to %d MiB", v.Name, size, MaxValueSize>>20)
				cut.AppendBytes(v.Bytes(row)[:MaxValueSize])
			} else {
				cut.AppendFrom(v, row)
			}
		}
		*v = cut
	}
}

func (w *writer) send(response *protocol.CollectResponse) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stream.Send(response)
}

// heartbeat tells the host that rows are arriving, though too slowly to fill a batch, until stop is called.
func (w *writer) heartbeat(every time.Duration) (stop func()) {
	var timer *time.Timer
	var seen int64
	w.mu.Lock()
	defer w.mu.Unlock()
	timer = time.AfterFunc(every, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if timer == nil {
			return
		}
		if count := w.rowCount.Load(); count != seen {
			seen = count
			_ = w.stream.Send(&protocol.CollectResponse{}) // the run's own next send reports a broken stream
		}
		timer.Reset(every)
	})
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		timer.Stop()
		timer = nil
	}
}
