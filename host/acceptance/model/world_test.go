package model_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// world is a history under way.
type world struct {
	shape
	t      rapid.TB
	server *server
	clock  time.Time // the hosts'

	// The subject has the caches and the faults. Whatever it commits is done again
	// at the control, by a host that has just started, on the store in memory.
	subject, control *site
	contents         // of the subject, after the last step

	promises map[string]*promise
	ledger   map[int64]*fate // of every row that has been stored
	// What the cache of the subject's first host is known to be.
	warm, cold bool
	totals
}

// fate is what became of a row that was stored.
type fate struct {
	foreign bool // no run stored it
	// A purged row must not land again, unless no seal could cover it.
	purged, mayReturn bool
	// One that was purged under a local mark cannot be told from a row of the repeated hour.
	underLocalMark bool
}

func play(t rapid.TB, open vacancy, h history) totals {
	w := newWorld(t, open, h)
	defer w.close()
	for _, step := range h.Steps {
		step.play(w)
	}
	w.checkNotStuck()
	w.histories, w.steps = 1, len(h.Steps)
	return w.totals
}

func newWorld(t rapid.TB, open vacancy, h history) *world {
	w := &world{shape: h.Shape, t: t, promises: map[string]*promise{}, ledger: map[int64]*fate{}}
	zone, err := time.LoadLocation(cmp.Or(h.Zone, "America/New_York"))
	w.must(err)
	_, change := time.Date(2026, time.January, 1, 0, 0, 0, 0, zone).ZoneBounds()
	if h.Second {
		_, change = change.ZoneBounds()
	}
	w.clock = change.Add(-h.Before)
	w.server = &server{shape: h.Shape, zone: zone, clock: w.clock, noTwins: h.NoTwins, silent: h.Silent, tables: map[string]*table{}, before: map[int64]row{}}
	for _, database := range w.databases() {
		w.server.tables[database], w.promises[database] = &table{}, newPromise(h.Shape)
	}
	options := runner.Options{Now: func() time.Time { return w.clock }}
	if h.Large {
		options.SmallRun = 1
	}
	w.control, err = newSite(inMemory, h.Shape, options)
	w.must(err)
	w.subject, err = newSite(open, h.Shape, options)
	w.must(err)
	return w
}

func (w *world) close() {
	w.subject.close()
	w.control.stop()
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatalf("%v", err)
	}
}

func (restart) play(w *world) {
	w.subject.stop()
	w.warm = false
}

var errInjected = errors.New("an injected fault")

// withFault does something at the subject, and reports whether the fault struck.
func (w *world) withFault(f fault, do func()) bool {
	var struck atomic.Bool
	w.subject.spy.Hook(func(step hosttest.Step) error {
		if step == f.At && struck.CompareAndSwap(false, true) {
			if step == hosttest.Committed { // an answer is lost only with its connection
				return storage.ErrUnavailable
			}
			return errInjected
		}
		return nil
	})
	do()
	w.subject.spy.Hook(nil)
	return struck.Load()
}

// chore does an import, a purge or a rewind at both sites. It reports whether that committed.
func (w *world) chore(f fault, do func(*site) error) (done bool) {
	var err error
	struck := w.withFault(f, func() { err = do(w.subject) })
	if w.warm = false; f.Crash {
		restart{}.play(w)
	}
	if struck != (err != nil) {
		w.t.Fatalf("a fault struck: %t; the error was: %v", struck, err)
	}
	if done = !struck || f.At == hosttest.Committed; done {
		w.must(do(w.control))
	}
	return done
}

// observe reads the subject's store, and checks what holds after every step. It gives the rows that came and went.
func (w *world) observe() (added, removed []stored) {
	now, err := w.subject.read()
	w.must(err)
	for i, r := range now.rows {
		written := w.server.written[r.serial]
		for on, at := range r.at {
			if at != null && at != written.at[on] || r.database != written.database {
				w.t.Fatalf("changed: %v was stored as %v", written, r.row)
			}
		}
		for _, other := range now.rows[:i] {
			if other.serial == r.serial || w.Upserts && other.sameKey(r.row) {
				w.t.Fatalf("twice: the table holds %v and %v", other.row, r.row)
			}
		}
	}
	control, err := w.control.read()
	w.must(err)
	if !slices.Equal(now.rows, control.rows) {
		w.t.Fatalf("warm and cold differ: only the subject has %v, and only the control has %v", without(now.rows, control.rows), without(control.rows, now.rows))
	}
	for _, database := range w.databases() {
		got, want := now.checkpoint(database).Position, control.checkpoint(database).Position
		got.Frame, want.Frame = w.subject.rule.FrameOf(got), w.subject.rule.FrameOf(want)
		if w.Scope == perDatabase { // an import into one database raises it for the others, but only when they next read it
			got.Latest = want.Latest
		}
		if got != want {
			w.t.Fatalf("warm and cold differ: the subject is at %+v, and the control at %+v", got, want)
		}
	}
	added, removed = without(now.rows, w.rows), without(w.rows, now.rows)
	w.contents = now
	return added, removed
}

func without(list, others []stored) []stored {
	return slices.DeleteFunc(slices.Clone(list), func(r stored) bool { return slices.Contains(others, r) })
}

// held lists a database's stored rows, or only those that no run stored.
func (w *world) held(database string, onlyForeign bool) (list []row) {
	for _, r := range w.rows {
		if r.database == database && (!onlyForeign || w.ledger[r.serial].foreign) {
			list = append(list, r.row)
		}
	}
	return list
}

func (w *world) holds(r row) bool {
	return slices.ContainsFunc(w.rows, func(held stored) bool { return held.serial == r.serial })
}

// mark is a stream's mark as `status` shows it.
func (w *world) mark(database string) (axis, point) {
	p := w.checkpoint(database).Position
	if p.Frame == watermark.UTC {
		return utc, p.Mark
	}
	return w.column(), p.Mark
}

// adopt is what a run, a purge or a rewind does first.
func (w *world) adopt(database string) {
	p := w.checkpoint(database).Position
	w.promises[database].adopt(w.held(database, true), w.held(database, false), p.Mark == null && !p.Settled, w.clock)
}

// idIsTaken reports whether a row looks like a stored one, because its id came round again unnoticed.
func (w *world) idIsTaken(r row) bool {
	return w.Mark == idColumn && slices.ContainsFunc(w.rows, func(held stored) bool { return held.sameKey(r) })
}

func (step load) play(w *world) {
	var list []stored
	for _, database := range w.databases() {
		visible := w.server.visible(database)
		visible = visible[min(step.Skip, len(visible)):]
		for _, r := range visible[:min(step.Rows, len(visible))] {
			if step.AsWriter && (w.ledger[r.serial] != nil || w.idIsTaken(r) || w.Upserts && slices.ContainsFunc(w.held(database, false), r.sameKey)) {
				continue // a second writer is trusted to store each row once
			}
			if step.Bare && w.Mark != idColumn && !w.Upserts {
				r.at[w.key()] = null
			}
			if step.Bare && w.hasTwin() {
				r.at[utc] = null
			}
			list = append(list, stored{r, point(w.clock.UnixMicro())})
		}
	}
	done := len(list) > 0 && w.chore(step.Fault, func(s *site) error {
		if step.AsWriter {
			return s.insert(list)
		}
		return s.importRows(step.Elsewhere, list)
	})
	added, removed := w.observe()
	if len(removed) > 0 || !done && len(added) > 0 {
		w.t.Fatalf("an import (committed: %t) added %v and removed %v", done, added, removed)
	}
	for _, r := range added {
		w.ledger[r.serial] = &fate{foreign: true}
	}
	for _, r := range list {
		if done && !w.holds(r.row) && !w.idIsTaken(r.row) && (!w.Upserts || !slices.ContainsFunc(w.held(r.database, false), r.sameKey)) {
			w.t.Fatalf("lost: an import left out %v", r.row)
		}
	}
}

func (step purge) play(w *world) {
	before := w.clock.Add(time.Microsecond - step.Keep)
	expired := slices.DeleteFunc(slices.Clone(w.rows), func(r stored) bool { return r.collected >= point(before.UnixMicro()) })
	if !w.chore(step.Fault, func(s *site) error {
		return s.purge(step.Elsewhere, before, s.rule)
	}) {
		expired = nil
	}
	for i := 0; len(expired) > 0 && i < len(w.databases()); i++ {
		w.adopt(w.databases()[i])
	}
	if added, removed := w.observe(); len(added) > 0 || !slices.Equal(removed, expired) {
		w.t.Fatalf("a purge added %v and removed %v, not %v", added, removed, expired)
	}
	for _, database := range w.databases() {
		w.checkMarkNotAhead(database)
	}
	for _, r := range expired {
		limit, written := hostHorizon(w.clock), w.server.written[r.serial]
		on, mark := w.mark(r.database)
		if limit[on] = min(limit[on], mark); mark != null {
			w.promises[r.database].purge(r.row, limit)
		}
		w.ledger[r.serial] = &fate{purged: true, mayReturn: written.at[w.column()] == null || mark == null || w.past(written, limit), underLocalMark: on == local}
		w.purged++
	}
}

func (step rewind) play(w *world) {
	database := w.databases()[step.Database%len(w.databases())]
	on, mark := w.mark(database)
	mayTurn := w.Scope == secondWriter && w.hasTwin() && on == local // and then the mark is not the one that `status` showed
	if mark <= watermark.Every || mayTurn {
		return
	}
	to := mark - span(step.By)
	if on == id {
		to = mark - point(step.By/minute)
	}
	if w.chore(step.Fault, func(s *site) error {
		_, _, err := s.host(step.Elsewhere).Rewind(context.Background(), s.server, s.rule, database, func(watermark.Frame) (point, error) { return to, nil })
		return err
	}) {
		w.adopt(database)
		w.promises[database].newest[on], w.promises[database].rewound = to, true
	}
	if added, removed := w.observe(); len(added)+len(removed) > 0 {
		w.t.Fatalf("a rewind added %v and removed %v", added, removed)
	}
	w.checkMarkNotAhead(database)
}

func (w *world) checkMarkNotAhead(database string) {
	on, mark := w.mark(database)
	w.checkMark(database, on, mark)
}

func (w *world) checkMark(database string, on axis, mark point) {
	p := w.promises[database]
	if p.mustBeInUTC && on != utc {
		w.t.Fatalf("frame: the mark is local, though a row with a UTC twin was collected")
	}
	if p.useFrame(on, mark); mark > max(p.newest[on], watermark.Every) {
		at := nowhere
		at[on] = mark
		w.t.Fatalf("ahead: the mark is at %v, past %v", at, p.newest)
	}
}

// checkNotStuck ends every history: once the clocks are past all the confusion, a new row lands.
func (w *world) checkNotStuck() {
	commit{}.play(w)
	wait{100 * hour}.play(w)
	for i, database := range w.databases() {
		w.server.tables[database].lastID += 1000
		write{Database: i}.play(w)
	}
	collect{}.play(w)
	for _, database := range w.databases() {
		if visible := w.server.visible(database); !w.holds(visible[len(visible)-1]) {
			w.t.Fatalf("stuck: %v did not land", visible[len(visible)-1])
		}
	}
}
