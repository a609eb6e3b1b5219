package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

const positionSQL = "mark, frame, numeric_mark, seal, seal_twin, latest, flags"

// flagsOf lists a position's flags by their bit in the flags column.
func flagsOf(p *watermark.Position) [4]*bool {
	return [...]*bool{&p.Started, &p.Settled, &p.Pinned, &p.Reseeded}
}

// positionScanner scans the columns of positionSQL.
type positionScanner struct {
	p     watermark.Position
	frame string
	flags int64
}

func (s *positionScanner) targets() []any {
	p := &s.p
	return []any{(*point)(&p.Mark), &s.frame, (*point)(&p.Number), (*point)(&p.Seal), (*point)(&p.SealTwin), (*point)(&p.Latest), &s.flags}
}

func (s *positionScanner) position() watermark.Position {
	s.p.Frame = watermark.Frame(s.frame)
	for bit, flag := range flagsOf(&s.p) {
		*flag = s.flags&(1<<bit) != 0
	}
	return s.p
}

func (s *store) Checkpoints(ctx context.Context, server int64, collector string) (map[string]Checkpoint, error) {
	return s.checkpointReads.ask(ctx, collector, server, func(ctx context.Context, servers []int64) (found []map[string]Checkpoint, err error) {
		err = s.with(ctx, func(c session) error {
			all, err := c.CheckpointsOf(ctx, servers, collector)
			for _, server := range servers {
				found = append(found, all[server])
			}
			return err
		})
		return found, err
	})
}

func (c session) CheckpointsOf(ctx context.Context, servers []int64, collector string) (map[int64]map[string]Checkpoint, error) {
	sql := fmt.Sprintf("SELECT server_id, database_name, version, state, baseline_base, baseline_changes, committed_at, failing, %s FROM checkpoints WHERE %s AND collector = %s",
		positionSQL, serversIn(servers), nameLiteral(collector))
	found := map[int64]map[string]Checkpoint{}
	for _, server := range servers {
		found[server] = map[string]Checkpoint{}
	}
	var (
		server    int64
		database  string
		cp        Checkpoint
		committed point
		position  positionScanner
	)
	into := append([]any{&server, &database, &cp.Version, &cp.State, &cp.Baselines.Base, &cp.Baselines.Changes, &committed, &cp.Failing}, position.targets()...)
	return found, c.scan(ctx, Statement{SQL: sql}, into, func() error {
		cp.Position, cp.Committed = position.position(), committed.time()
		found[server][database] = cp
		return nil
	})
}

func (s *store) Statuses(ctx context.Context) (statuses []Status, err error) {
	const sql = `SELECT server_id, collector, database_name, last_run, last_success, status, failing, rows_read, rows_stored, rows_dropped, message, report, ` +
		positionSQL + ` FROM checkpoints ORDER BY 1, 2, 3`
	var (
		status           Status
		lastRun, success point
		class            string
		position         positionScanner
	)
	last := &status.Last
	into := append([]any{&status.Server, &status.Collector, &status.Database, &lastRun, &success, &class, &last.Failed,
		&last.RowsRead, &last.RowsStored, &last.RowsDropped, &last.Message, &last.Report}, position.targets()...)
	err = s.with(ctx, func(c session) error {
		return c.scan(ctx, Statement{SQL: sql}, into, func() error {
			status.Position, status.LastSuccess, last.At, last.Status = position.position(), success.time(), lastRun.time(), schemas.Class(class)
			statuses = append(statuses, status)
			return nil
		})
	})
	return statuses, err
}

var (
	streamColumns = columns("server_id int64", "collector text", "database_name text")
	placeColumns  = columns("mark int64", "frame text", "numeric_mark int64", "seal int64", "seal_twin int64", "latest int64", "flags int64",
		"state bytes", "baseline_changes bytes", "committed_at timestamptz")
	runColumns = columns("last_run timestamptz", "last_success timestamptz", "status text", "failing bool",
		"rows_read int64", "rows_stored int64", "message text", "report text")
	recordColumns = slices.Concat(streamColumns, columns("version int64"), placeColumns, runColumns, columns("rows_dropped int64"))
	baseColumns   = slices.Concat(streamColumns, columns("baseline_base bytes"))
	logColumns    = slices.Concat(streamColumns, columns("collection_time timestamptz", "duration_ms float64", "status text", "rows_read int64", "rows_stored int64", "message text"))
)

const sameStream = "c.server_id = s.server_id AND c.collector = s.collector AND c.database_name = s.database_name"

const addStreamsSQL = "INSERT INTO checkpoints (server_id, collector, database_name) SELECT * FROM " + Incoming + " ON CONFLICT DO NOTHING"

const rebaseSQL = "UPDATE checkpoints c SET baseline_base = s.baseline_base FROM " + Incoming + " s WHERE " + sameStream

// saveSQL takes NULL to mean "leave it": a record without a checkpoint has no version.
// It has no condition that the records do not need, since planning this statement costs more than running it.
func saveSQL(changes *rows.Batch) string {
	hasNulls, set := nullsIn(changes), "version = coalesce(s.version + 1, c.version), rows_dropped = c.rows_dropped + coalesce(s.rows_dropped, 0)"
	assign := func(name, value string) { set += ", " + strings.ReplaceAll("? = "+value, "?", name) }
	for _, c := range placeColumns {
		if hasNulls("version") {
			assign(c.Name, "CASE WHEN s.version IS NULL THEN c.? ELSE s.? END")
		} else {
			assign(c.Name, "s.?")
		}
	}
	for _, c := range runColumns {
		if hasNulls(c.Name) {
			assign(c.Name, "coalesce(s.?, c.?)")
		} else {
			assign(c.Name, "s.?")
		}
	}
	return "UPDATE checkpoints c SET " + set + " FROM " + Incoming + " s WHERE " + sameStream + " AND coalesce(s.version, c.version) = c.version"
}

func (c session) Save(ctx context.Context, records []Record) error {
	changes, log := rowWriter{Batch: rows.NewBatch(recordColumns)}, rowWriter{Batch: rows.NewBatch(logColumns)}
	bases, anyNew := rowWriter{Batch: rows.NewBatch(baseColumns)}, false
	for i := range records {
		r := &records[i]
		anyNew = anyNew || r.Checkpoint == nil || r.Checkpoint.Version == 0
		changes.stream(r.Stream)
		changes.checkpoint(r.Checkpoint)
		changes.lastRun(r.Run)
		if r.Checkpoint != nil && r.Checkpoint.Rebased {
			bases.stream(r.Stream)
			bases.next().AppendBytes(r.Checkpoint.Baselines.Base)
		}
		if r.Run != nil {
			log.stream(r.Stream)
			log.logLine(r.Run)
		}
	}
	if anyNew {
		if _, err := c.exec(ctx, Statement{SQL: addStreamsSQL, Incoming: &rows.Batch{Vectors: changes.Vectors[:len(streamColumns)]}}); err != nil {
			return err
		}
	}
	switch saved, err := c.exec(ctx, Statement{SQL: saveSQL(changes.Batch), Incoming: changes.Batch}); {
	case err != nil:
		return err
	case saved != int64(len(records)):
		return ErrStale
	}
	if bases.Len() > 0 {
		if _, err := c.exec(ctx, Statement{SQL: rebaseSQL, Incoming: bases.Batch}); err != nil {
			return err
		}
	}
	if log.Len() == 0 {
		return nil
	}
	if err := c.markLate(ctx, records); err != nil {
		return err
	}
	return c.append(ctx, LogTable, Segment{Batch: log.Batch})
}

// rowWriter fills a batch value by value, row after row.
type rowWriter struct {
	*rows.Batch
	written int
}

func (w *rowWriter) next() *rows.Vector {
	w.written++
	return &w.Vectors[(w.written-1)%len(w.Vectors)]
}

func (w *rowWriter) nulls(n int) {
	for range n {
		w.next().AppendNull()
	}
}

func (w *rowWriter) point(p watermark.Point) {
	if v := w.next(); p == watermark.None {
		v.AppendNull()
	} else {
		v.AppendWord(int64(p))
	}
}

func (w *rowWriter) time(t time.Time) {
	if v := w.next(); t.IsZero() {
		v.AppendNull()
	} else {
		v.AppendWord(t.UnixMicro())
	}
}

func (w *rowWriter) stream(s Stream) {
	w.next().AppendWord(s.Server)
	w.next().AppendString(s.Collector)
	w.next().AppendString(s.Database)
}

func (w *rowWriter) checkpoint(cp *Checkpoint) {
	if cp == nil {
		w.nulls(1 + len(placeColumns))
		return
	}
	p := &cp.Position
	var flags int64
	for bit, flag := range flagsOf(p) {
		if *flag {
			flags |= 1 << bit
		}
	}
	w.next().AppendWord(cp.Version)
	w.point(p.Mark)
	w.next().AppendString(string(p.Frame))
	for _, value := range []watermark.Point{p.Number, p.Seal, p.SealTwin, p.Latest} {
		w.point(value)
	}
	w.next().AppendWord(flags)
	w.next().AppendBytes(cp.State)
	w.next().AppendBytes(cp.Baselines.Changes)
	w.time(cp.Committed)
}

func (w *rowWriter) lastRun(run *Run) {
	if run == nil {
		w.nulls(len(runColumns) + 1)
		return
	}
	if w.time(run.At); run.Status == schemas.OK {
		w.time(run.At)
	} else {
		w.nulls(1)
	}
	w.next().AppendString(string(run.Status))
	_ = w.next().ConvertBool(run.Failed) // the column is a bool
	w.outcome(run)
	if run.Report != "" {
		w.next().AppendString(run.Report)
	} else {
		w.nulls(1)
	}
	w.next().AppendWord(run.RowsDropped)
}

func (w *rowWriter) logLine(run *Run) {
	w.time(run.At)
	w.next().AppendFloat(float64(run.Duration.Microseconds()) / 1000)
	w.next().AppendString(string(run.Status))
	w.outcome(run)
}

func (w *rowWriter) outcome(run *Run) {
	w.next().AppendWord(run.RowsRead)
	w.next().AppendWord(run.RowsStored)
	w.next().AppendString(run.Message)
}
