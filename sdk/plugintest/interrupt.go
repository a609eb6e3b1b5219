package plugintest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/watermark"
)

const (
	// grace is how long a run may go on once it has been told to stop.
	grace = 2 * time.Second
	// A run shorter than this may be over before a cancel reaches it.
	interruptible = 20 * time.Millisecond

	keepPlace = "keep the collector's place in since or run.State alone, which commit with the rows; nothing in memory or in a file of its own may move it on"
	heedCtx   = "pass ctx to everything that can block, return when it ends, and release locks with defer"
)

// afterwards explains a run that fails because of what the kit did just before.
var afterwards = map[Rule]struct{ detail, fix string }{
	Resume: {"after a kill, a new process could not carry on", "make a new process need nothing of the old one but run.State: no lock file, and no handle to its memory"},
	Cancel: {"after a run was cancelled, the plugin did not recover", heedCtx},
}

// abandon starts a first run, calls stop about halfway through, and reports whether that cut the run short.
func (s *stream) abandon(ctx context.Context, stop func()) bool {
	timer := time.AfterFunc(s.fastest/2, stop)
	defer timer.Stop()
	_, err := s.kit.plugin.Collect(ctx, s.request(s.start, nil), func([]byte) error { return nil })
	if err != nil {
		s.kit.secrets.scan("an error", err.Error())
	}
	return err != nil
}

// killAndResume kills the plugin before a commit and again after one. A new process must carry on each time.
func (s *stream) killAndResume(ctx context.Context) error {
	again, err := s.readWhole(ctx)
	if err != nil {
		return err
	}
	s.abandon(ctx, s.kit.plugin.Kill)
	s.kit.kill()
	s.testing = Resume
	reborn, err := s.readWhole(ctx)
	if err != nil {
		return err
	}
	stuck := s.table.commit(reborn)
	s.kit.kill()
	next, err := s.read(ctx, s.table.position, s.table.state)
	if err != nil {
		return err
	}
	s.testing = Runs
	if s.pass(Resume); s.Kind.Watermarked() {
		s.judgeReplay(s.whole[0], again, reborn)
	}
	if stuck != nil {
		return stuck
	}
	return s.table.commit(next)
}

// judgeReplay checks that the rows of a run that never committed are offered again. Again is from
// the same process and reborn from a new one. A sample is exempt: it cannot be taken twice.
func (s *stream) judgeReplay(first, again, reborn *reading) {
	stamps := distinct(first.rows, s.stampColumn(s.bestFrame()))
	history := len(stamps) > 1 && (s.ColumnFrame == watermark.NoFrame || stamps[len(stamps)-1]-stamps[0] >= 1e6)
	if !history || again.cut() {
		return
	}
	if held := s.steady(first, reborn); len(held) > max(len(again.rows), 1) && !slices.ContainsFunc(held, s.setOf(again.rows).has) {
		s.fail(Resume, "a run did not commit, and only a new process returned its rows again, so a failed write would lose them", keepPlace, s.showAll(held)...)
	} else if len(again.rows)+len(reborn.rows) == 0 {
		s.fail(Resume, "a run did not commit, and no later run returned its rows again, so a kill would lose them", keepPlace, s.showAll(first.rows)...)
	}
}

// interrupt cancels one run and lets another reach its deadline. The stream must be free after each.
func (s *stream) interrupt(ctx context.Context) error {
	s.testing = Cancel
	if err := s.connect(ctx); err != nil {
		return err
	}
	cancellable, cancel := context.WithCancel(ctx)
	cancelled := s.abandon(cancellable, cancel)
	cancel()
	if err := s.recover(ctx); err != nil {
		return err
	}
	expired, err := s.checkDeadline(ctx)
	if err == nil && s.results[Cancel].Status != Failed {
		err = s.recover(ctx)
	}
	if err != nil {
		return err
	}
	if s.testing = Runs; (cancelled || expired) && s.fastest >= interruptible {
		s.pass(Cancel)
	} else {
		s.skip(Cancel, "its runs end before a cancel can land")
	}
	return nil
}

// recover makes a run that must not take much longer than the others did.
func (s *stream) recover(ctx context.Context) error {
	patience := 4*s.slowest + 3*grace
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the next run had not ended after %s", patience.Round(time.Second)))
	defer cancel()
	_, err := s.read(ctx, s.start, nil)
	return err
}

// checkDeadline reports whether a deadline ended a run. One late run could be a busy machine; two are a fault.
func (s *stream) checkDeadline(ctx context.Context) (expired bool, err error) {
	deadline := min(cmp.Or(s.fastest, time.Second)/4, 50*time.Millisecond)
	var late time.Duration
	for range 2 {
		if expired, late, err = s.outlast(ctx, deadline); err != nil || late < grace {
			return expired, err
		}
		s.kit.kill()
	}
	s.fail(Cancel, fmt.Sprintf("a run was still going %s after its deadline, and holds up the stream meanwhile", late.Round(100*time.Millisecond)), heedCtx)
	return expired, nil
}

// outlast gives a run a deadline and, unlike the host, keeps listening, to see how late the run ends.
func (s *stream) outlast(ctx context.Context, deadline time.Duration) (expired bool, late time.Duration, err error) {
	if err := s.connect(ctx); err != nil {
		return false, 0, err
	}
	request := s.request(s.start, nil)
	request.DeadlineMs = max(deadline.Milliseconds(), 1)
	ctx, cancel := context.WithTimeout(ctx, deadline+4*s.slowest+2*grace)
	defer cancel()
	due := time.Now().Add(deadline)
	answers, err := s.kit.plugin.RPC.Collect(ctx, request)
	var response *protocol.CollectResponse
	for err == nil && response.GetTrailer() == nil {
		response, err = answers.Recv()
	}
	failure := response.GetTrailer().GetError()
	s.kit.secrets.scan("an error", failure.GetMessage())
	if failure == nil && ctx.Err() == nil {
		return false, 0, nil // it leaves the deadline to the host's cancel, which the protocol allows
	}
	return failure != nil, time.Since(due), nil
}
