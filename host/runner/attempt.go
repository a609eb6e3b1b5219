package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/storage"
)

const (
	defaultSmallRun = 2 * rows.BatchSize

	// A backlog that keeps arriving has a day to finish. A snapshot is stale long before.
	backlogDeadline  = 24 * time.Hour
	snapshotTimeouts = 20

	maxMessage = 2000
)

// attempt is one run of one stream, from the request to its log line.
type attempt struct {
	*call
	stream  *stream
	from    *entry // of a run that keeps a mark
	texts   textLog
	at      time.Time // the collection time
	started time.Time
	took    time.Duration // until the trailer

	// sift judges a batch. For a small run it is first called when the run commits.
	sift     func(*rows.Batch) (watermark.Sifted, error)
	overflow func(context.Context) error // if set, stands in for spill
	held     heldRows
	rowsRead int64
	tx       storage.Tx // of a large run
	written  findings   // in tx
}

func (c *call) begin(s *stream) *attempt {
	return &attempt{call: c, stream: s, at: c.now(), started: time.Now()}
}

func (a *attempt) lock() storage.Lock {
	return storage.Lock{Table: a.TableName(), Server: a.stream.Server}
}

// collect makes the plugin's run. It holds a small run's rows, and writes a large one's as they arrive.
func (a *attempt) collect(ctx context.Context, request *protocol.CollectRequest) (*protocol.Trailer, error) {
	if err := a.group.brake.wait(ctx); err != nil {
		return nil, err
	}
	request.Collector, request.Database = a.Name, a.stream.Database
	request.TimeoutMs, request.DeadlineMs = a.Timeout.Milliseconds(), max(backlogDeadline, a.Timeout).Milliseconds()
	if !a.Kind.Watermarked() {
		request.DeadlineMs = snapshotTimeouts * request.TimeoutMs
	}
	hasTexts := a.HasTexts()
	if hasTexts {
		request.Held = a.heldTexts(ctx)
	}
	overflow := a.spill
	if a.overflow != nil {
		overflow = a.overflow
	}
	a.group.expect()
	defer a.group.arrive()
	trailer, err := a.Source.Collect(ctx, request, a.onTurn, func(stream []byte) error {
		batches, err := a.Decode(a.stream.Database, stream)
		for _, b := range batches {
			if a.tx == nil && a.held.size > 0 && a.held.size+b.Size() > a.options.SmallRun {
				if err := overflow(ctx); err != nil {
					return err
				}
			}
			a.held.add(b)
			a.rowsRead += int64(b.Len())
			if a.received.Add(int64(b.Len())); hasTexts {
				a.texts.note(a.Declaration, b)
			}
			if a.held.size > a.options.SmallRun || a.tx != nil && a.held.size >= a.options.SmallRun*2/5 {
				if err := overflow(ctx); err != nil {
					return err
				}
			}
		}
		if !a.held.borrows() {
			client.Recycle(stream)
		}
		return err
	})
	a.took = time.Since(a.started)
	return trailer, err
}

// onTurn dates a level by the moment at which it is read, which may be long after the run was due.
func (a *attempt) onTurn() {
	growStack()
	if !a.Kind.Watermarked() {
		a.at, a.started = a.now(), time.Now()
	}
}

// growStack sizes a run's stack while that is cheap, but not while it waits. Growing it deep inside gRPC copies every frame, twice over.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// part sifts the rows that are held. It is nil if there are none.
func (a *attempt) part() (*storage.Part, error) {
	if a.held.batch == nil {
		return nil, nil
	}
	sifted, err := a.sift(a.held.batch)
	return &storage.Part{Sifted: sifted, Server: a.stream.Server, At: a.at}, err
}

// spill writes the rows that are held to the run's own transaction.
func (a *attempt) spill(ctx context.Context) error {
	part, err := a.part()
	if err != nil || part == nil {
		return err
	}
	if a.tx == nil {
		if a.tx, err = a.beginLarge(ctx, a.lock()); err != nil {
			return err
		}
	}
	defer a.held.empty()
	if err := write(ctx, a.tx, a.Rule, []storage.Part{*part}); err != nil {
		return err
	}
	a.observe(&a.written, part.Sifted)
	return nil
}

// largeTx gives its slot back when it closes.
type largeTx struct {
	storage.Tx
	slots chan struct{}
}

func (tx largeTx) Close() {
	tx.Tx.Close()
	<-tx.slots
}

func (r *Runner) beginLarge(ctx context.Context, lock storage.Lock) (storage.Tx, error) {
	select {
	case r.large <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	tx, err := storage.BeginLocked(ctx, r.store, lock)
	if err != nil {
		<-r.large
		return nil, err
	}
	return largeTx{tx, r.large}, nil
}

func (a *attempt) closeTx() {
	if a.tx != nil {
		a.tx.Close()
		a.tx = nil
	}
}

func write(ctx context.Context, tx storage.Tx, rule *watermark.Rule, parts []storage.Part) error {
	if err := tx.Resolve(ctx, rule, parts); err != nil {
		return fmt.Errorf("looking rows up in the store: %w", err)
	}
	if err := tx.Write(ctx, rule, parts); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	return nil
}

// ending is what a run commits beside its rows.
type ending struct {
	checkpoint storage.Checkpoint
	notes      []string
	err        error // reported, though the run commits
	dropped    int64
	report     *Report
}

// commit stores the last rows, the checkpoint and the log line together (rule 8).
func (a *attempt) commit(ctx context.Context, last *storage.Part, end ending) (Result, error) {
	var run *storage.Run
	var resolved *watermark.Sifted
	c := &commit{rule: a.Rule, lock: a.lock(), part: last, record: func(last *watermark.Sifted) storage.Record {
		found := a.written.clone()
		if resolved = last; last != nil {
			found.add(a.Rule, *last)
		}
		notes := end.notes
		if n := found.tally[watermark.Repeated]; n > 0 && a.Kind != schemas.Upserts {
			notes = append(notes[:len(notes):len(notes)], fmt.Sprintf("%d of the rows repeated a key within the run and were dropped, such as %s", n, found.examples[watermark.Repeated][0]))
		}
		run = a.logLine(end.err, notes)
		run.RowsRead, run.RowsStored, run.RowsDropped, run.Report = found.tally.Read(), found.tally.Stored(), end.dropped, end.report.encode(&found)
		return storage.Record{Stream: a.stream.Stream, Checkpoint: &end.checkpoint, Run: run}
	}}
	var err error
	if a.tx != nil {
		began := time.Now()
		err = commitAll(ctx, a.tx, []*commit{c})
		a.counts.committed(began, err)
	} else {
		err = a.group.submit(ctx, c)
	}
	if err != nil {
		return Result{}, err
	}
	a.stream.mu.Lock()
	a.stream.texts, a.stream.committed = a.texts.after(end.checkpoint.Version), a.at
	a.stream.mu.Unlock()
	if resolved != nil && a.options.Preview != nil {
		a.options.Preview(a.Job, a.stream.Database, *resolved)
	}
	return a.conclude(run, true), nil
}

func (a *attempt) observe(found *findings, sifted watermark.Sifted) {
	if found.add(a.Rule, sifted); a.options.Preview != nil {
		a.options.Preview(a.Job, a.stream.Database, sifted)
	}
}

func (a *attempt) logLine(err error, notes []string) *storage.Run {
	if err != nil {
		notes = append([]string{err.Error()}, notes...)
	}
	message := strings.Join(notes, "; ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	if a.took == 0 {
		a.took = time.Since(a.started)
	}
	return &storage.Run{At: a.at, Duration: a.took, Status: schemas.ClassOf(err), Failed: schemas.IsFailure(err), RowsRead: a.rowsRead, Message: protocol.ValidText(message)}
}

// fail ends a run that stores nothing, and records why where the store allows.
func (a *attempt) fail(ctx context.Context, err error) Result {
	a.closeTx()
	a.stream.forget()
	run := a.logLine(err, nil)
	if ctx.Err() != nil { // the host is stopping: no failure of the stream's
		return a.result(run, false)
	}
	last := a.stream.latest()
	recorded := a.scheduled() && !run.Failed && last.Recorded && last.Status == run.Status // saying it once is enough
	if !recorded && !errors.Is(err, storage.ErrUnavailable) {
		record := func(*watermark.Sifted) storage.Record { return storage.Record{Stream: a.stream.Stream, Run: run} }
		recorded = a.group.submit(ctx, &commit{lock: a.lock(), record: record}) == nil
	}
	return a.conclude(run, recorded)
}

func (a *attempt) result(run *storage.Run, recorded bool) Result {
	return Result{
		Server: a.Server, Collector: a.Name, Database: a.stream.Database, At: run.At.UTC(), Status: run.Status, Failed: run.Failed,
		DurationMS: float64(run.Duration.Microseconds()) / 1000, RowsRead: run.RowsRead, RowsStored: run.RowsStored, Message: run.Message, Recorded: recorded,
	}
}

// conclude keeps a result as the stream's latest. The log gets changes, not every run.
func (a *attempt) conclude(run *storage.Run, recorded bool) Result {
	result := a.result(run, recorded)
	a.stream.mu.Lock()
	last := a.stream.last
	if result.LastSuccess = last.LastSuccess; result.Status == schemas.OK {
		result.LastSuccess = result.At
	}
	result.Totals = last.Totals.with(result)
	a.stream.last = result
	a.stream.mu.Unlock()

	log, say, what := a.options.Log, a.options.Log.Debug, "run"
	switch {
	case !a.scheduled():
	case result.Failed && result.Status != last.Status:
		say, what = log.Error, "run failed"
	case !result.Failed && last.Failed:
		say, what = log.Info, "collecting again"
	case result.Status == schemas.OK && result.Message != "" && result.Message != last.Message:
		say, what = log.Warn, "run has a warning"
	}
	if what != "run" || log.IsDebug() {
		fields := []any{"server", result.Server, "collector", result.Collector}
		if result.Database != "" {
			fields = append(fields, "database", result.Database)
		}
		say(what, append(fields, "status", result.Status, "rows_stored", result.RowsStored, "message", result.Message)...)
	}
	return result
}
