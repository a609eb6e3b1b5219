// Package watermark is the rules that store each row exactly once, as pure functions.
//
// A [Rule] belongs to one declaration and a [Position] to one stream. A run goes:
// [Rule.Resume] if [Rule.NeedsMaxima], [Rule.Begin], [Run.Sift] for each batch, [Run.Finish].
// The new position commits with the rows or not at all. A mark that lags only
// re-reads rows and a mark that leads loses them, so every doubt is settled by lagging.
package watermark

import (
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Point is a time in microseconds, or an id.
type Point int64

const (
	// None is an absent point, or a NULL. It is below every other, so max ignores it.
	None Point = math.MinInt64
	// Every is the numeric mark after a reseed: it admits every number.
	Every = None + 1
)

// At is the point of a time. For a local time, pass its wall clock in UTC.
func At(t time.Time) Point { return Point(t.UnixMicro()) }

// Time is the inverse of [At].
func (p Point) Time() time.Time { return time.UnixMicro(int64(p)).UTC() }

// minus stops at [Every] where it would wrap.
func (p Point) minus(n int64) Point {
	if p == None {
		return None
	}
	return max(p, Every+Point(n)) - Point(n)
}

// Frame says which clock a mark is on.
type Frame string

// The frames. An int64 watermark has none.
const (
	NoFrame Frame = ""
	UTC     Frame = "utc"
	Local   Frame = "local"
)

// Format writes a point of this frame for a user. It is empty for [None].
func (f Frame) Format(p Point) string {
	switch {
	case p == None:
		return ""
	case p == Every:
		return "any"
	case f == UTC:
		return p.Time().Format(rows.UTCLayout)
	case f == Local:
		return p.Time().Format(rows.LocalLayout)
	}
	return strconv.FormatInt(int64(p), 10)
}

// Position is a stream's place. Start from [Start], not from the zero value.
type Position struct {
	Mark   Point // in Frame, or an id
	Frame  Frame
	Number Point // the numeric twin's mark

	Seal     Point // no row whose column is at or below it is admitted,
	SealTwin Point // unless its UTC twin is past this
	Latest   Point // no stored row has a later column

	Started  bool // a run has committed, so first_run is spent
	Settled  bool // a run has admitted a row, so the table's maxima may be past a horizon
	Pinned   bool // the mark is behind the table on purpose, so a second writer must not raise it
	Reseeded bool // ids have been reused, so a repeat must agree in every column
}

// Start is the position of a stream that has never run.
func Start() Position {
	return Position{Mark: None, Number: None, Seal: None, SealTwin: None, Latest: None}
}

// Clock is one moment in both frames. Either may be [None].
type Clock struct{ UTC, Local Point }

// NoClock is a source that did not say.
var NoClock = Clock{None, None}

// The ends of the world's time zones.
const furthestEast, furthestWest = 14 * time.Hour, -12 * time.Hour

// HostHorizon is the latest that any source's clock can be, by the host's.
func HostHorizon(now time.Time) Clock { return Clock{At(now), At(now.Add(furthestEast))} }

// ClockOf takes a clock off the wire.
func ClockOf(x *protocol.Clock) Clock {
	c := NoClock
	if x != nil && x.Utc != nil {
		c.UTC = Point(max(*x.Utc, rows.MinTime))
	}
	if x != nil && x.Local != nil {
		c.Local = Point(max(*x.Local, rows.MinTime))
	}
	return c
}

// In is the clock's reading in a frame. Ids have no horizon.
func (c Clock) In(f Frame) Point {
	switch f {
	case UTC:
		return c.UTC
	case Local:
		return c.Local
	}
	return math.MaxInt64
}

// orEarlier lowers c to the readings that other has.
func (c Clock) orEarlier(other Clock) Clock {
	if other.UTC != None {
		c.UTC = min(c.UTC, other.UTC)
	}
	if other.Local != None {
		c.Local = min(c.Local, other.Local)
	}
	return c
}

// Rule is the rules as they apply to one collector.
type Rule struct {
	*schemas.Declaration
	// ColumnFrame is the frame of the watermark column, and so of the seal.
	ColumnFrame Frame

	column, twin, number int   // positions in a batch, or -1
	key                  []int // as declared
	identity             []int // what tells rows apart in the table
	all                  []int // but for texts that are stored once, which a row may leave out
	counters             []int
	decoders             *sync.Pool
	counterNames         []string // with their types, since a baseline of another type is no baseline
	added                []schemas.Column
	overlap              int64
}

// NewRule prepares the rules for a declaration that has passed [schemas.Check].
func NewRule(d *schemas.Declaration) *Rule {
	w := d.Watermark
	r := &Rule{Declaration: d, column: d.Index(w.Column), twin: d.Index(w.UTCTwin), number: d.Index(w.NumericTwin)}
	r.overlap, _ = d.Overlap() // checked at load
	r.ColumnFrame = map[schemas.Type]Frame{schemas.Timestamp: Local, schemas.TimestampTZ: UTC}[d.TypeOf(w.Column)]
	for _, name := range d.Key {
		r.key = append(r.key, d.Index(name))
	}
	r.identity = append(r.identity, r.key...)
	if d.Kind == schemas.Events {
		r.identity = append(r.identity, r.column)
	}
	if d.PerDatabase != "" {
		r.identity = append(r.identity, d.Index(d.PerDatabase))
	}
	for i, column := range d.Columns {
		if column.OncePer == "" {
			r.all = append(r.all, i)
		}
		if column.Counter {
			r.counters, r.counterNames = append(r.counters, i), append(r.counterNames, column.Name+" "+string(column.Type.Canonical()))
		}
	}
	r.added, r.decoders = d.AddedColumns(), &sync.Pool{New: func() any { return new(rows.Decoder) }}
	return r
}

// Decode is [rows.Decode] for the collector. Its streams share a few decoders, each of which keeps the schema.
func (r *Rule) Decode(database string, stream []byte) ([]*rows.Batch, error) {
	decoder := r.decoders.Get().(*rows.Decoder)
	defer r.decoders.Put(decoder)
	return decoder.Decode(r.Declaration, database, stream)
}

// FrameOf is the frame of a position's mark.
func (r *Rule) FrameOf(p Position) Frame {
	if r.twin >= 0 && p.Frame == UTC {
		return UTC
	}
	return r.ColumnFrame
}

// Maxima is what a stream's stored rows show. All but Latest leave out rows past the host's horizon.
type Maxima struct {
	Column, Twin, Number Point
	Keyless              Point // the newest column of a row with a NULL in its key
	Latest               Point
}

// NeedsMaxima reports whether the checkpoint alone is not enough for a run.
func (r *Rule) NeedsMaxima(p Position) bool {
	return r.SecondWriter || p.unmarked()
}

func (p Position) unmarked() bool { return p.Mark == None && !p.Settled }

// Resume takes the stored rows as collected (rule 1).
func (r *Rule) Resume(p Position, found Maxima) Position {
	// Beside a second writer, only a row later than all that the stream knew is sure to be the other's.
	// Its own must move nothing: one may have been stored ahead of the clock, or have ties yet to come.
	known := p.Latest
	if p.unmarked() {
		known = None
	}
	p.Frame, p.Latest = r.FrameOf(p), max(p.Latest, found.Latest)
	if p.Pinned || known != None && found.Column <= known {
		return p
	}
	// Once the frame has turned, a row without its twin is kept by look-up, not sealed.
	if found.Keyless > max(p.Seal, known) && (r.twin < 0 || p.Frame != UTC) {
		p.Seal, p.SealTwin = found.Keyless, None
	}
	switch {
	case found.Twin != None:
		p = p.turn(found.Twin)
		p.Mark = max(p.Mark, found.Twin)
	case p.Frame == r.ColumnFrame && !p.Reseeded:
		p.Mark = max(p.Mark, found.Column)
	}
	if p.Number == None { // after a reseed the table's highest number is an old one
		p.Number = found.Number
	}
	return p
}

// turn moves the mark to the UTC frame for good. The local mark is dropped, never converted.
func (p Position) turn(twin Point) Position {
	if p.Frame != UTC {
		p.Frame, p.Mark = UTC, twin
		if p.SealTwin == None {
			p.SealTwin = twin
		}
	}
	return p
}

// NeedsClock reports whether first_run is yet to set the seal, by [Rule.SealHistory].
func (r *Rule) NeedsClock(p Position) bool {
	_, limited, _ := r.FirstRun()
	return limited && !p.Started && p.Mark == None && p.Seal == None
}

// SealHistory seals what is older than first_run by the source's clock. Where the
// source did not say, it takes the earliest that the clock can be.
func (r *Rule) SealHistory(p Position, source Clock, now time.Time) Position {
	history, _, _ := r.FirstRun()
	if source.UTC == None {
		source.UTC = At(now)
	}
	if source.Local == None {
		source.Local = source.UTC.minus(-furthestWest.Microseconds())
	}
	p.Seal = max(source.In(r.ColumnFrame).minus(history.Microseconds()), rows.MinTime)
	if r.twin >= 0 {
		p.SealTwin = max(source.UTC.minus(history.Microseconds()), rows.MinTime)
	}
	return p
}

// PurgeLimit is what a purged row must not be past to raise the seal: the mark and the
// horizon, or an id. A seal past either would keep out rows that have yet to arrive.
func (r *Rule) PurgeLimit(p Position, now time.Time) (limit Clock, id Point, ok bool) {
	mark := NoClock
	switch r.FrameOf(p) {
	case UTC:
		mark.UTC = p.Mark
	case Local:
		mark.Local = p.Mark
	}
	return HostHorizon(now).orEarlier(mark), p.Mark, p.Mark != None
}

// Purged seals the rows that a purge removed (rule 5). Newest is the latest column
// among those that were past neither the mark nor the horizon, or [None].
func (r *Rule) Purged(p Position, newest Point) Position {
	if newest == None {
		return p
	}
	if p.Seal = max(p.Seal, newest); r.twin >= 0 && p.Frame == UTC {
		p.SealTwin = max(p.SealTwin, p.Mark) // the mark may have moved back past rows purged before
	} else {
		p.SealTwin = None
	}
	return p
}

// Rewind moves the mark back to a point in its own frame. The seal stays: purged rows do not return.
func (r *Rule) Rewind(p Position, to Point) (Position, error) {
	frame := r.FrameOf(p)
	switch {
	case p.Mark == None:
		return p, schemas.Errorf(schemas.Data, "it has no mark yet, so its next run reads everything anyway")
	case to > p.Mark:
		return p, schemas.Errorf(schemas.Data, "%s is past the mark %s, and would skip rows; give an earlier value", frame.Format(to), frame.Format(p.Mark))
	}
	p.Mark, p.Pinned = to, true
	return p, nil
}

// Window is what a run asks its source for (rule 3).
type Window struct {
	Frame                Frame
	Mark, Since, SinceID Point
	Seal, SealTwin       Point
}

// Ask gives the window of a run that starts from p.
func (r *Rule) Ask(p Position) Window {
	w := Window{Frame: r.FrameOf(p), Mark: p.Mark, Since: p.Mark.minus(r.overlap), SinceID: None, Seal: p.Seal, SealTwin: p.SealTwin}
	if r.number >= 0 {
		w.SinceID = p.Number
	}
	switch {
	case p.Mark != None:
	case p.SealTwin != None: // rows of a repeated hour pass the seal by their twin, so ask for them
		w.Since = p.Seal.minus(schemas.AutumnOverlap.Microseconds())
	default:
		w.Since = p.Seal
	}
	if w.Since == Every || w.Frame != NoFrame && w.Since < rows.MinTime {
		w.Since = None
	}
	return w
}

// Fill puts the window in a request.
func (w Window) Fill(request *protocol.CollectRequest) {
	optional := func(p Point) *int64 {
		if p == None {
			return nil
		}
		return new(int64(p))
	}
	request.Frame = map[Frame]protocol.Frame{UTC: protocol.Frame_FRAME_UTC, Local: protocol.Frame_FRAME_LOCAL}[w.Frame]
	request.Mark, request.Since, request.SinceId, request.Seal = optional(w.Mark), optional(w.Since), optional(w.SinceID), optional(w.Seal)
}
