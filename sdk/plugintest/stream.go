package plugintest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
)

const earlierFailure = "an earlier check failed"

// stream is one collector on one server and database, and what the kit has seen of it.
type stream struct {
	*shape
	results
	kit  *kit
	feed Feed

	server    Server
	madeUp    bool // the author gave no server
	database  string
	connected *client.Plugin
	probe     *protocol.ProbeResponse

	start watermark.Position // of a first run
	// whole holds, in order, the answers of runs that asked for everything.
	whole []*reading
	// pinned is the state that later runs of the kit's own carry, if it leaves them every row. It may fix their stamps.
	pinned []byte
	// bookmarked says that the state keeps the plugin from returning a row twice.
	bookmarked bool
	narrowed   []narrowed
	table      *table

	rowsSeen         int
	fastest, slowest time.Duration
	testing          Rule   // the rule that a failed run would break
	halted           string // why the remaining checks cannot run
}

func newStream(k *kit, d *schemas.Declaration) *stream {
	s := &stream{shape: newShape(d), results: results{}, kit: k, feed: k.Feeds[d.Name], start: watermark.Start(), testing: Runs}
	if !s.chooseServer() {
		s.halted = fmt.Sprintf("it needs a %s server; %s", d.Engine, giveServer)
	}
	return s
}

func (s *stream) timeout() time.Duration {
	return cmp.Or(s.kit.Timeouts[s.Name], s.Timeout, schemas.DefaultTimeout)
}

// firstRound makes first runs that never commit, kills the plugin, and then runs the stream as the host would.
func (s *stream) firstRound(ctx context.Context) error {
	if !s.Kind.Watermarked() {
		s.feed = nil
		for _, rule := range append([]Rule{Once, Stable, Twin, Since}, fedRules...) {
			s.skip(rule, fmt.Sprintf("kind %s keeps no mark", s.Kind))
		}
	}
	if err := errors.Join(s.settleSecret(), s.seed()); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if s.feed == nil && s.NeedsClock(s.start) {
		s.start = s.SealHistory(s.start, watermark.ClockOf(s.probe.Clock), time.Now())
	}
	first, err := s.firstRun(ctx)
	if err != nil {
		return err
	}
	s.whole, s.table = []*reading{first}, newTable(s.shape, s.start)
	if s.feed != nil && len(first.rows) == 0 {
		return feedError{errors.New("the source was fed, and a first run returned no rows")}
	}
	if s.pass(Runs); s.fastest > grace { // spares the author a dozen slow runs before this failure
		if _, err := s.checkDeadline(ctx); err != nil || s.results[Cancel].Status == Failed {
			s.halted = earlierFailure
			return err
		}
	}
	return s.killAndResume(ctx)
}

// firstRun settles, where the collector fans out, on the first database that has rows.
func (s *stream) firstRun(ctx context.Context) (first *reading, err error) {
	plan := s.probe.Plans[s.Name]
	if !plan.GetFansOut() {
		return s.read(ctx, s.start, nil)
	}
	database := ""
	err = schemas.Errorf(schemas.NotApplicable, "it fans out over no database")
	for _, s.database = range plan.Databases {
		var r *reading
		if r, err = s.read(ctx, s.start, nil); schemas.IsFailure(err) {
			return nil, fmt.Errorf("database %q: %w", s.database, err)
		} else if err != nil {
			continue
		}
		if first, database = r, s.database; len(r.rows) > 0 {
			break
		}
	}
	if s.database = database; first == nil {
		return nil, err
	}
	return first, nil
}

// secondRound asks for everything again, and then for narrower windows.
func (s *stream) secondRound(ctx context.Context) error {
	if !s.Kind.Watermarked() {
		return nil
	}
	committed := s.latest()
	s.waitOutPause(ctx)
	s.pinned = committed.trailer.GetState()
	rewound, err := s.read(ctx, s.start, s.pinned)
	if err != nil {
		return err
	}
	switch repeated := len(s.steady(committed, rewound)); {
	case len(s.pinned) == 0:
		s.whole = append(s.whole, rewound)
	case 2*repeated > len(committed.rows) || len(committed.rows) == 0:
		s.whole = []*reading{committed, rewound} // what never committed fixed no stamp
	default:
		s.pinned, s.bookmarked = nil, 2*len(rewound.rows) <= len(committed.rows)
		if _, err := s.readWhole(ctx); err != nil {
			return err
		}
	}
	return s.askWindows(ctx, committed)
}

// lastRound judges what the runs returned, and plays what needs a source that changes.
func (s *stream) lastRound(ctx context.Context) error {
	if s.Kind.Watermarked() {
		if err := s.runAgain(ctx); err != nil {
			return err
		}
		s.judgeStable()
		s.judgeOnce()
		s.judgeSince()
	}
	if err := s.interrupt(ctx); err != nil {
		return err
	}
	if err := s.playAll(ctx); err != nil {
		return err
	}
	s.halted = "no run returned a row to judge by"
	return nil
}

func (s *stream) readWhole(ctx context.Context) (*reading, error) {
	r, err := s.read(ctx, s.start, s.pinned)
	if err == nil {
		s.whole = append(s.whole, r)
	}
	return r, err
}

func (s *stream) latest() *reading { return s.whole[len(s.whole)-1] }

func (s *stream) waitOutPause(ctx context.Context) {
	sleep(ctx, time.Until(s.latest().ended.Add(pause)))
}

// A plugin reports these itself, with the class of any other fault in its data.
var (
	misfitPattern = regexp.MustCompile(`cannot hold|a row has \d+ values for|the result has (no column|two columns)`)
	crashPattern  = regexp.MustCompile(`the plugin panicked|^plugin ".*" (exited|closed its connection|ended the run without|sent a message)`)
)

// halt ends a stream's checks after an error, and blames the rule that the error breaks, if any.
func (s *stream) halt(ctx context.Context, err error) {
	if err == nil {
		return
	}
	s.kit.secrets.scan("an error", err.Error())
	defer s.kit.kill() // the next stream must not inherit a process that is stuck
	s.halted = earlierFailure
	_, undecodable := errors.AsType[decodeError](err)
	_, unfed := errors.AsType[feedError](err)
	switch {
	case ctx.Err() != nil:
		s.fail(Runs, fmt.Sprintf("the kit was stopped: %v", context.Cause(ctx)), "run it again")
	case unfed:
		s.fail(Runs, err.Error(), "make the feed fill the source that the collector reads, with one row for each event")
	case undecodable || misfitPattern.MatchString(err.Error()):
		s.fail(Fit, err.Error(), "return each declared column, with values that its type holds exactly")
	case s.testing != Runs:
		s.fail(s.testing, fmt.Sprintf("%s: %v", afterwards[s.testing].detail, err), afterwards[s.testing].fix)
	case errors.Is(err, errEndless):
		s.halted = err.Error()
	case !schemas.IsFailure(err):
		s.halted = fmt.Sprintf("it does not apply to server %q: %v", s.server.Name, err)
	case s.mayLackServer(err):
		s.halted = fmt.Sprintf("it needs a server; %s (without one: %v)", giveServer, err)
	default:
		s.fail(Runs, fmt.Sprintf("on server %q: %v", s.server.Name, err), "remove that cause; the plugin's log lines and any panic trace are above")
	}
	if errors.Is(err, client.ErrSilent) || errors.Is(err, errEndless) {
		s.kit.kill()
		_, _ = s.checkDeadline(ctx) // a run that does not end may be deaf to its deadline too
	}
}

// mayLackServer reports whether a first error could be for want of an address or options.
func (s *stream) mayLackServer(err error) bool {
	if !s.madeUp || len(s.whole) > 0 || crashPattern.MatchString(err.Error()) {
		return false
	}
	class := schemas.ClassOf(err)
	return s.Engine != sdk.Local || class != schemas.Internal && class != schemas.Timeout
}
