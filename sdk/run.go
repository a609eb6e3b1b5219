package sdk

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/zeebo/xxh3"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Run is one run of one stream. It is not safe for concurrent use.
type Run struct {
	Server *Server
	// Database is set in a run that fans out.
	Database string
	// Options is the collector's options. The server's are in Server.
	Options Options

	// Since is where to read from, inclusive. It is the zero time when every row is wanted.
	// Returning earlier rows too is harmless: the host drops them.
	Since time.Time
	// Mark is the stream's mark, or the zero time. Since is the mark less the overlap.
	Mark time.Time
	// Local says that Since and Mark are the source's wall clock, written as if it were UTC.
	Local bool
	// SinceID is where to read from, inclusive, for an int64 watermark. With a numeric
	// twin, return the rows from SinceID on as well as those from Since on.
	SinceID int64

	// State is what the last committed run left here. Change it to keep a bookmark: it commits with the rows.
	State []byte
	// EngineState is the same for the engine's own use.
	EngineState []byte

	// Timeout is the longest silence that the host allows. Deadline limits the whole run.
	Timeout, Deadline time.Duration

	declaration *Declaration
	held        map[string]*protocol.Hashes
	log         hclog.Logger
	trailer     protocol.Trailer
	writer
}

func newRun(request *protocol.CollectRequest, d *Declaration) *Run {
	r := &Run{
		Database: request.Database, Local: request.Frame == protocol.Frame_FRAME_LOCAL, SinceID: math.MaxInt64, declaration: d, held: request.Held,
		Timeout: time.Duration(request.TimeoutMs) * time.Millisecond, Deadline: time.Duration(request.DeadlineMs) * time.Millisecond,
	}
	if d.TypeOf(d.Watermark.Column) == schemas.Int64 {
		if r.SinceID = math.MinInt64; request.Since != nil {
			r.SinceID = *request.Since
		}
	} else {
		r.Since, r.Mark = timeOf(request.Since), timeOf(request.Mark)
	}
	if request.SinceId != nil {
		r.SinceID = *request.SinceId
	}
	if size, n := binary.Uvarint(request.State); n > 0 && size <= uint64(len(request.State)-n) {
		end := n + int(size)
		r.EngineState, r.State = request.State[n:end:end], request.State[end:]
	}
	return r
}

func (r *Run) joinedState() []byte {
	if len(r.State)+len(r.EngineState) == 0 {
		return nil
	}
	return append(append(binary.AppendUvarint(nil, uint64(len(r.EngineState))), r.EngineState...), r.State...)
}

func timeOf(micros *int64) time.Time {
	if micros == nil {
		return time.Time{}
	}
	return time.UnixMicro(*micros).UTC()
}

func clockOf(utc, local time.Time) *protocol.Clock {
	clock := &protocol.Clock{}
	if !utc.IsZero() {
		clock.Utc = new(utc.UnixMicro())
	}
	if !local.IsZero() {
		clock.Local = new(rows.WallClock(local).UnixMicro())
	}
	return clock
}

// Declaration is the running collector's declaration.
func (r *Run) Declaration() *Declaration { return r.declaration }

// Log writes to the host's log.
func (r *Run) Log() hclog.Logger {
	return r.log.With("server", r.Server.Name, "collector", r.declaration.Name)
}

// Holds reports whether the store has a once_per column's text for a hash, so that the row may leave it NULL.
// Sending a text again is harmless.
func (r *Run) Holds(column string, hash int64) bool {
	_, found := slices.BinarySearch(r.held[column].GetHashes(), hash)
	return found
}

// Hash is a once_per hash for a text whose source gives none. It never changes between releases.
func Hash(text string) int64 { return int64(xxh3.HashString(text)) }

// SinceUTC is Since if the mark is in UTC, and otherwise a time that admits every row.
func (r *Run) SinceUTC() time.Time {
	if r.Local {
		return time.Time{}
	}
	return r.Since
}

// SinceLocal is Since if the mark is local, and otherwise a time that admits every row.
func (r *Run) SinceLocal() time.Time {
	if r.Local {
		return r.Since
	}
	return time.Time{}
}

// Parameter is the value of one of the declaration's [Declaration.Parameters]: a time.Time, an int64 or a bool.
func (r *Run) Parameter(p Column) any {
	switch {
	case p.Type == schemas.Int64:
		return r.SinceID
	case p.Name == schemas.ParamSinceIsUTC:
		return !r.Local
	case p.Type == schemas.Timestamp:
		return r.SinceLocal()
	}
	return r.SinceUTC()
}

// SetHorizon reports the source's clock as it was before the query, or the start of its oldest
// open transaction. The mark does not pass it. A zero time is unknown; local counts by its wall clock.
func (r *Run) SetHorizon(utc, local time.Time) { r.trailer.Horizon = clockOf(utc, local) }

// SetCapped says that the rows stopped at a cap, oldest first, so that the host can tell when the stream is stuck.
func (r *Run) SetCapped() { r.trailer.Capped = true }

// Warnf adds a warning to the run's line in collection_log.
func (r *Run) Warnf(format string, args ...any) {
	const most = 20
	if len(r.trailer.Warnings) < most {
		r.trailer.Warnings = append(r.trailer.Warnings, protocol.ValidText(fmt.Sprintf(format, args...)))
	}
}
