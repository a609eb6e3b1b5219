package model_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// The model borrows these words from the rules, and none of their logic.
type point = watermark.Point

const null = watermark.None

func span(d time.Duration) point { return point(d.Microseconds()) }

// axis is a column by which rows are in order.
type axis int

const (
	id axis = iota
	local
	utc
)

// place is a point on each axis.
type place [3]point

var nowhere = place{null, null, null}

func (p place) String() string {
	return fmt.Sprintf("(id %s, local %s, utc %s)", watermark.NoFrame.Format(p[id]), watermark.Local.Format(p[local]), watermark.UTC.Format(p[utc]))
}

// row is an event, or one version of an upsert. No two have the same serial.
type row struct {
	serial   int64
	database string
	at       place
}

func (r row) String() string { return fmt.Sprintf("row %s%d %s", r.database, r.serial, r.at) }

// table is the source's table in one database.
type table struct {
	rows, trimmed, uncommitted []row
	opened                     point // the start of the oldest open transaction
	lastID                     point
}

// server is the monitored server.
type server struct {
	shape
	zone    *time.Location
	clock   time.Time
	noTwins bool
	silent  bool
	tables  map[string]*table
	written []row         // by serial
	before  map[int64]row // the version that an upsert replaced
}

func (s *server) placeOf(t time.Time) place {
	return place{null, point(rows.WallClock(t.In(s.zone)).UnixMicro()), point(t.UnixMicro())}
}

// horizon is what the source reports before its query.
func (s *server) horizon(database string) place {
	if t := s.tables[database]; len(t.uncommitted) > 0 {
		return s.placeOf(min(t.opened, point(s.clock.UnixMicro())).Time())
	}
	return s.placeOf(s.clock)
}

// newRow refuses a row that has the key and stamp of an earlier one, since by definition it would be the same event.
func (s *server) newRow(database string, at place) (row, bool) {
	r := row{int64(len(s.written)), database, at}
	if s.Mark != idColumn && at[s.key()] != null && slices.ContainsFunc(s.written, func(old row) bool {
		return old.database == database && old.at[s.key()] == at[s.key()] && old.at[s.column()] == at[s.column()]
	}) {
		return r, false
	}
	s.written = append(s.written, r)
	return r, true
}

// shown gives rows as a query sees them.
func (s *server) shown(list []row) []row {
	list = slices.Clone(list)
	for i := 0; s.noTwins && i < len(list); i++ {
		list[i].at[utc] = null
	}
	return list
}

func (s *server) visible(database string) []row { return s.shown(s.tables[database].rows) }

func (step write) play(w *world) {
	if step.AfterAWhile {
		wait{50 * second}.play(w)
	}
	s, database := w.server, w.databases()[step.Database]
	t := s.tables[database]
	for range 1 + step.Ties {
		at := s.placeOf(s.clock.Add(step.Offset))
		t.lastID++
		if at[id] = t.lastID; step.NoStamp {
			at[local], at[utc], at[s.column()] = null, null, null
		}
		if step.NoKey {
			at[s.key()] = null
		}
		if step.NoTwin {
			at[utc] = null
		}
		switch r, ok := s.newRow(database, at); {
		case !ok:
		case !step.Uncommitted:
			t.rows = append(t.rows, r)
		case len(t.uncommitted) == 0:
			t.uncommitted, t.opened = []row{r}, point(s.clock.UnixMicro())
		default:
			t.uncommitted, t.opened = append(t.uncommitted, r), min(t.opened, point(s.clock.UnixMicro()))
		}
	}
}

func (step update) play(w *world) {
	wait{10 * second}.play(w)
	for _, database := range w.databases() {
		list := w.server.tables[database].rows
		if len(list) == 0 {
			continue
		}
		old, at := &list[step.Row%len(list)], w.server.placeOf(w.server.clock)
		if at[id] = old.at[id]; at[id] == null {
			continue
		}
		if r, ok := w.server.newRow(database, at); ok {
			w.server.before[r.serial], *old = *old, r
		}
	}
}

func (commit) play(w *world) {
	for _, t := range w.server.tables {
		t.rows, t.uncommitted = append(t.rows, t.uncommitted...), nil
	}
}

func (step wait) play(w *world) { setClock{Source: true, Host: true, By: step.For}.play(w) }

func (step setClock) play(w *world) {
	if step.Source {
		w.server.clock = w.server.clock.Add(step.By)
	}
	if step.Host {
		w.clock = w.clock.Add(step.By)
	}
}

func (step trim) play(w *world) {
	for _, t := range w.server.tables {
		if n := min(step.Rows, len(t.rows)); step.Newest {
			t.rows = t.rows[:len(t.rows)-n]
		} else {
			t.trimmed, t.rows = append(t.trimmed, t.rows[:n]...), t.rows[n:]
		}
	}
}

func (step reseed) play(w *world) {
	for _, t := range w.server.tables {
		if t.lastID = 0; step.Truncate || w.Mark == idColumn { // a table has no two rows with one id and no stamp
			t.rows, t.trimmed, t.uncommitted = nil, nil, nil
		}
	}
}

func (step failback) play(w *world) {
	for _, t := range w.server.tables {
		t.rows, t.trimmed, t.uncommitted = slices.Concat(t.trimmed, t.rows[:max(len(t.rows)-step.Lost, 0)]), nil, nil
		if !w.Upserts {
			t.lastID = 0
		}
		for _, r := range t.rows {
			t.lastID = max(t.lastID, r.at[id])
		}
	}
}

func (upgrade) play(w *world) { w.server.noTwins = false }

// window is what a run asked for.
type window struct {
	axis                 axis
	mark, since, sinceID point
}

func windowOf(request *protocol.CollectRequest) window {
	optional := func(p *int64) point {
		if p == nil {
			return null
		}
		return point(*p)
	}
	on := map[protocol.Frame]axis{protocol.Frame_FRAME_LOCAL: local, protocol.Frame_FRAME_UTC: utc}[request.Frame]
	return window{on, optional(request.Mark), optional(request.Since), optional(request.SinceId)}
}

// holds is a careful query's WHERE clause.
func (w window) holds(r row) bool {
	return r.at[w.axis] == null || r.at[w.axis] >= w.since || w.sinceID != null && r.at[id] >= w.sinceID
}

// answer is the result of a run's query.
func (s *server) answer(database string, asked window, how collect) []row {
	result := s.visible(database)
	for i := 0; how.Echo && i < len(s.tables[database].rows); i++ {
		r := result[i]
		if old, ok := s.before[r.serial]; ok && old.at[local] < r.at[local] && old.at[utc] < r.at[utc] {
			r = old // as where a flushed version is listed beside the live one
		}
		result = append(result, r)
	}
	result = slices.DeleteFunc(result, func(r row) bool { return !how.Everything && !asked.holds(r) })
	if how.Order == 1 {
		slices.Reverse(result)
	} else if how.Order > 1 {
		rand.New(rand.NewPCG(uint64(how.Order), 0)).Shuffle(len(result), func(i, j int) { result[i], result[j] = result[j], result[i] })
	}
	return result
}

var wireSchema = arrow.NewSchema([]arrow.Field{
	{Name: "serial", Type: arrow.PrimitiveTypes.Int64}, {Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "local_at", Type: &arrow.TimestampType{Unit: arrow.Nanosecond}, Nullable: true},
	{Name: "utc_at", Type: arrow.FixedWidthTypes.Timestamp_ns, Nullable: true}, {Name: "db", Type: arrow.BinaryTypes.String},
}, nil)

// encode gives every stamp a seventh digit, as SQL Server does.
func encode(list []row) ([]byte, error) {
	b := array.NewRecordBuilder(memory.DefaultAllocator, wireSchema)
	for _, r := range list {
		b.Field(0).(*array.Int64Builder).Append(r.serial)
		b.Field(1).(*array.Int64Builder).AppendValues([]int64{int64(r.at[id])}, []bool{r.at[id] != null})
		for _, on := range []axis{local, utc} {
			b.Field(1+int(on)).(*array.TimestampBuilder).AppendValues([]arrow.Timestamp{arrow.Timestamp(r.at[on]*1000 + 700)}, []bool{r.at[on] != null})
		}
		b.Field(4).(*array.StringBuilder).Append(r.database)
	}
	var out bytes.Buffer
	writer := ipc.NewWriter(&out, ipc.WithSchema(wireSchema))
	err := cmp.Or(writer.Write(b.NewRecordBatch()), writer.Close())
	return out.Bytes(), err
}

func send(list []row, batchSize int, onBatch func([]byte) error) error {
	for batch := range slices.Chunk(list, batchSize) {
		stream, err := encode(batch)
		if err == nil {
			err = onBatch(stream)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// source is a [runner.Source] made of a function.
type source struct {
	clock     place
	databases []string
	collect   func(*protocol.CollectRequest, func([]byte) error) (*protocol.Trailer, error)
}

func clockOf(p place) *protocol.Clock {
	return &protocol.Clock{Utc: new(int64(p[utc])), Local: new(int64(p[local]))}
}

func (s source) Survey(_ context.Context, collector string, _ time.Time) (*protocol.ProbeResponse, error) {
	plan := &protocol.Plan{FansOut: true, Databases: s.databases}
	return &protocol.ProbeResponse{Clock: clockOf(s.clock), Plans: map[string]*protocol.Plan{collector: plan}}, nil
}

func (s source) Collect(_ context.Context, request *protocol.CollectRequest, _ func(), onBatch func([]byte) error) (*protocol.Trailer, error) {
	return s.collect(request, onBatch)
}
