package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"encoding/xml"
	"math"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed ring_buffer.sql
var ringBufferSQL string

// ticks is one reading of the server's wall clock and its millisecond counter.
type ticks struct {
	Now, StartTime    time.Time
	Ticks, StartTicks int64
}

// origin is when the counter was zero by this reading, in Unix milliseconds.
func (t ticks) origin() int64 { return t.Now.UnixMilli() - t.Ticks }

// instant is when the counter showed tick, by this reading.
func (t ticks) instant(tick int64) time.Time { return time.UnixMilli(t.origin() + tick) }

type ringRecord struct {
	Tick   int64
	Record string
}

// ringState gives a ring-buffer record the same stamp on every read.
//
// A record has only a tick, and ticks drift against the wall clock. So each stretch of ticks
// keeps the origin that it was first stamped by, and that commits with its rows.
type ringState struct {
	Read ticks `json:"read"` // by the last run
	// Stretches are in order. A record before the first is never sent: its stamp is in the store, but not known here.
	Stretches []stretch `json:"stretches"`
	NextTick  int64     `json:"next_tick"` // records from here on have no stamp yet
}

type stretch struct {
	FirstTick int64 `json:"first_tick"`
	Origin    int64 `json:"origin"`
	Offset    int   `json:"offset"` // of the server's zone, in seconds
}

const (
	maxDrift     = time.Second // past this, new records start a new stretch
	maxStretches = 32
)

func (s *ringState) stamp(tick int64) (at time.Time, known bool) {
	for _, stretch := range slices.Backward(s.Stretches) {
		if tick >= stretch.FirstTick {
			return time.UnixMilli(stretch.Origin + tick).In(time.FixedZone("", stretch.Offset)), true
		}
	}
	return at, false
}

// firstTickSince is a tick below which every record is stamped before since.
func (s *ringState) firstTickSince(since time.Time) int64 {
	first := s.NextTick
	for _, stretch := range s.Stretches {
		first = min(first, max(stretch.FirstTick, since.UnixMilli()-stretch.Origin))
	}
	return first
}

// extend fixes the stamps of records that have none. They are in order.
func (s *ringState) extend(unseen []ringRecord, now ticks, offsetAt func(time.Time) int) {
	for _, record := range unseen {
		next := stretch{FirstTick: record.Tick, Origin: now.origin(), Offset: offsetAt(now.instant(record.Tick))}
		if last := len(s.Stretches) - 1; last < 0 || s.Stretches[last].Offset != next.Offset ||
			(time.Duration(next.Origin-s.Stretches[last].Origin)*time.Millisecond).Abs() > maxDrift {
			s.Stretches = append(s.Stretches, next)
		}
		s.NextTick = record.Tick + 1
	}
	s.Read, s.Stretches = now, s.Stretches[max(len(s.Stretches)-maxStretches, 0):]
}

// skipCollected handles a mark that came from stamps computed elsewhere, as in imported history. If a
// record is near the mark but not on it, that record and the earlier ones are stored under other stamps.
func skipCollected(records []ringRecord, run *sdk.Run, now ticks, offsetAt func(time.Time) int) []ringRecord {
	nearest, distance := -1, time.Duration(math.MaxInt64)
	for i, record := range records {
		at := now.instant(record.Tick)
		const worstDrift = 10_000 // one part in
		tolerance := 2*time.Second + now.Now.Sub(at)/worstDrift
		if run.Local {
			at = rows.WallClock(at.In(time.FixedZone("", offsetAt(at))))
		}
		if d := at.Sub(run.Mark).Abs(); d <= min(tolerance, distance) {
			nearest, distance = i, d
		}
	}
	if distance == 0 {
		return records
	}
	return records[nearest+1:]
}

func readRing(ctx context.Context, s server, ringType string, fromTick int64) (now ticks, records []ringRecord, err error) {
	err = s.Query(ctx, ringBufferSQL, func(rows *mssql.Rows) error {
		if now, err = mssql.One[ticks](rows); err != nil {
			return err
		}
		return mssql.Each(rows, func(record ringRecord) error {
			records = append(records, record)
			return nil
		})
	}, sql.Named("ring_buffer_type", ringType), sql.Named("from_tick", fromTick))
	slices.SortFunc(records, func(a, b ringRecord) int { return cmp.Compare(a.Tick, b.Tick) })
	return now, records, err
}

func tryRing(ctx context.Context, s server) error {
	_, _, err := readRing(ctx, s, "", math.MaxInt64)
	return err
}

// eachRingRecord decodes a ring's records from the run's since on, and passes each to use with its stamp.
// The stamp is in the server's offset of that moment if the collector has a local column.
func eachRingRecord[Record any](ctx context.Context, s server, run *sdk.Run, ringType string, use func(time.Time, Record) error) error {
	state := loadState[ringState](run)
	fromTick := state.firstTickSince(run.SinceUTC())
	now, records, err := readRing(ctx, s, ringType, fromTick)
	if err == nil && (now.StartTicks != state.Read.StartTicks || !now.StartTime.Equal(state.Read.StartTime)) {
		if state = (ringState{}); fromTick > 0 { // a restart or a failover: the ticks are another counter's
			now, records, err = readRing(ctx, s, ringType, 0)
		}
	}
	if err != nil {
		return err
	}

	unseen := slices.DeleteFunc(slices.Clone(records), func(r ringRecord) bool { return r.Tick < state.NextTick })
	offsetAt := func(time.Time) int { return 0 }
	if len(unseen) > 0 && run.Declaration().Watermark.UTCTwin != "" {
		if offsetAt, err = zoneOffsets(ctx, s, run, state.Read, now, now.instant(unseen[0].Tick)); err != nil {
			return err
		}
	}
	if state.NextTick == 0 && len(unseen) > 0 && !run.Mark.IsZero() {
		state.NextTick, unseen = unseen[len(unseen)-1].Tick+1, skipCollected(unseen, run, now, offsetAt)
	}
	state.extend(unseen, now, offsetAt)

	for _, record := range records {
		at, known := state.stamp(record.Tick)
		if !known {
			continue
		}
		var decoded Record
		if err := xml.Unmarshal([]byte(record.Record), &decoded); err != nil {
			run.Warnf("the ring-buffer record of %s was skipped: %v", at.Format(time.RFC3339), err)
		} else if err := use(at, decoded); err != nil {
			return err
		}
	}
	return saveState(run, state)
}
