package model_test

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas/protocol"
)

// visit is one call of the runner, as the source sees it.
type visit struct {
	*world
	collect
	state  string // tells this visit's commits from all others
	cancel context.CancelFunc

	mu     sync.Mutex
	runs   map[string]*run // by database
	struck bool
}

// visit makes a run of some databases. The runner gets a goroutine of its own, so that what happens meanwhile may fail the test.
func (w *world) visit(s *site, step collect, databases []string) (*visit, []runner.Result) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	v := &visit{world: w, collect: step, state: strconv.Itoa(w.runs), cancel: cancel, runs: map[string]*run{}}
	arrived, proceed, done := make(chan struct{}, len(databases)), make(chan struct{}), make(chan []runner.Result, 1)
	job := &runner.Job{Server: s.server, Rule: s.rule, Source: source{w.server.placeOf(w.server.clock), databases,
		func(request *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
			select {
			case arrived <- struct{}{}:
			default:
			}
			select {
			case <-proceed:
				return v.serve(request, onBatch)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}}}
	host := s.host(step.Elsewhere)
	go func() { done <- host.Run(ctx, job) }()
	if step.Meanwhile != nil {
		for range databases {
			<-arrived
		}
		step.Meanwhile.play(w)
	}
	close(proceed)
	return v, <-done
}

func (v *visit) serve(request *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
	database, horizon := request.Database, v.server.horizon(request.Database)
	r := &run{asked: windowOf(request), visible: v.server.visible(database), horizon: hostHorizon(v.clock), hostClock: v.clock}
	trailer := &protocol.Trailer{State: []byte(v.state)}
	if r.sourceClock = r.horizon; !v.server.silent {
		r.sourceClock, trailer.Horizon = v.server.placeOf(v.server.clock), clockOf(horizon)
		r.horizon[local], r.horizon[utc] = min(r.horizon[local], horizon[local]), min(r.horizon[utc], horizon[utc])
	}
	r.returned = v.server.answer(database, r.asked, v.collect)
	fails := v.Fault.At == cancelled || v.Fault.At == sourceFails && database == v.databases()[0]
	v.mu.Lock()
	v.runs[database], v.struck = r, v.struck || fails
	v.mu.Unlock()

	sent, size := r.returned, cmp.Or(v.Batch, 1000)
	if fails {
		sent = sent[:min(size, len(sent))]
	}
	if err := send(sent, size, onBatch); err != nil {
		return nil, err
	}
	if v.Fault.At == cancelled {
		v.cancel()
	}
	if fails {
		return nil, errInjected
	}
	return trailer, nil
}

func (step collect) play(w *world) {
	w.runs++
	w.subject.spy.Take()
	var v *visit
	var results []runner.Result
	struck := w.withFault(step.Fault, func() { v, results = w.visit(w.subject, step, w.databases()) })
	struck = struck || v.struck
	if i := slices.IndexFunc(results, func(r runner.Result) bool { return r.Failed }); i >= 0 && !struck {
		w.t.Fatalf("stuck: a run failed by itself: %s", results[i].Message)
	}
	checkpoints, err := w.subject.store.Checkpoints(context.Background(), w.subject.serverID, w.subject.rule.Name)
	w.must(err)
	committed := slices.DeleteFunc(w.databases(), func(database string) bool { return string(checkpoints[database].State) != v.state })
	for _, result := range results {
		if result.Status == "ok" && !slices.Contains(committed, result.Database) {
			w.t.Fatalf("lost: a run that did not commit reported success")
		}
	}
	for _, database := range committed {
		w.prepare(database, v.runs[database])
	}
	if w.control.stop(); len(committed) > 0 {
		w.visit(w.control, collect{Everything: step.Everything, Echo: step.Echo, Order: step.Order, Batch: step.Batch}, committed)
	}
	w.account(committed)
	for _, database := range committed {
		w.settle(database, v.runs[database])
	}
	w.checkCache(v, struck)
	if step.Fault.Crash {
		restart{}.play(w)
	}
}

// prepare brings a promise up to the moment at which its run asked.
func (w *world) prepare(database string, r *run) {
	p := w.promises[database]
	if w.adopt(database); w.FirstRun && p.lastRun.IsZero() && r.asked.mark == null {
		p.limitHistory(w.server.placeOf(w.server.clock))
	}
	w.checkMark(database, r.asked.axis, r.asked.mark)
}

// account enters what a run changed in the ledger.
func (w *world) account(committed []string) {
	added, removed := w.observe()
	for _, r := range added {
		if was := w.ledger[r.serial]; was != nil && was.purged && !was.mayReturn {
			if p := w.promises[r.database]; !was.underLocalMark || !p.inUTC || r.at[utc] <= p.turnedAt {
				w.t.Fatalf("twice: %v was purged, and landed again", r.row)
			}
		}
		if !slices.Contains(committed, r.database) {
			w.t.Fatalf("%v landed without its checkpoint", r.row)
		}
		w.ledger[r.serial] = &fate{}
	}
	for _, r := range removed {
		if !w.Upserts || !slices.ContainsFunc(added, func(next stored) bool { return next.sameKey(r.row) }) {
			w.t.Fatalf("lost: a run removed %v", r.row)
		}
	}
}

// settle checks that a run kept its promise, and makes the next.
func (w *world) settle(database string, r *run) {
	p, on := w.promises[database], r.asked.axis
	promised := slices.DeleteFunc(slices.Clone(r.visible), func(v row) bool { return !p.covers(v, on) })
	for _, v := range promised {
		if was := w.ledger[v.serial]; !w.holds(v) && (was == nil || !was.purged) && (p.idsRestarted || !w.idIsTaken(v)) {
			w.t.Fatalf("lost: %v did not land; the run asked %+v", v, r.asked)
		}
	}
	w.promised += len(promised)
	if p.advance(r, promised) { // the seal was of the old ids
		for serial, was := range w.ledger {
			was.mayReturn = was.mayReturn || w.server.written[serial].database == database
		}
		return
	}
	w.checkMarkNotAhead(database)
	now, mark := w.mark(database)
	for _, v := range promised {
		if r.asked.mark <= r.horizon[on] && v.at[now] <= r.horizon[now] && v.at[now] > mark {
			w.t.Fatalf("stuck: the mark did not reach %v", v)
		}
	}
}

// checkCache holds a warm run to reading nothing, a run after a fault to reading again, and the cache to its size.
func (w *world) checkCache(v *visit, struck bool) {
	if struck {
		w.faults++
	}
	steps := w.subject.spy.Take()
	if v.Elsewhere {
		w.warm = false
		return
	}
	switch reads := steps[hosttest.ReadCheckpoints] + steps[hosttest.ReadMaxima]; {
	case w.warm && reads > 0:
		w.t.Fatalf("cache: a warm run did %v", steps)
	case w.warm:
		w.warmRuns++
	case w.cold && reads == 0:
		w.t.Fatalf("cache: a run trusted a cache that it should not have had")
	}
	w.warm = w.Scope == cacheable && !struck
	w.cold = !w.warm

	needed := 0
	if on, mark := w.mark(""); w.warm {
		next := window{axis: on, since: max(mark, null+w.overlap()) - w.overlap(), sinceID: w.checkpoint("").Position.Number}
		needed = len(slices.DeleteFunc(v.runs[""].returned, func(r row) bool { return !next.holds(r) }))
	}
	if held := w.subject.host(false).Remembered(); held > needed {
		w.t.Fatalf("cache: it holds %d rows, and the next run can see only %d again", held, needed)
	}
}
