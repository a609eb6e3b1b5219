package plugintest

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// The kit keeps its runs in memory, so it cuts one short past these limits.
const (
	maxRows  = 100_000
	maxBytes = 32 << 20
	tooLarge = "a run returns over 100,000 rows or 32 MiB; use a smaller source, or set first_run"

	// longestRun, or twice the timeout, is how long the kit waits for a run whose rows keep coming.
	longestRun = time.Minute
)

// reading is what one run returned.
type reading struct {
	window       watermark.Window
	batches      []*rows.Batch
	rows         []row
	trailer      *protocol.Trailer // nil if the kit cut the run short
	began, ended time.Time
}

// cut reports whether the reading is partial, so that a row's absence from it proves nothing.
func (r *reading) cut() bool { return r.trailer == nil }

type decodeError struct{ error }

var (
	errCut     = errors.New(tooLarge)
	errEndless = errors.New("a run was still returning rows when the kit stopped waiting; use a smaller source, or set first_run")
)

func (s *stream) patience() time.Duration { return max(longestRun, 2*s.timeout()) }

func (s *stream) request(p watermark.Position, state []byte) *protocol.CollectRequest {
	request := &protocol.CollectRequest{
		Handle: s.server.Name, Collector: s.Name, Database: s.database, State: state,
		TimeoutMs: s.timeout().Milliseconds(), DeadlineMs: 2 * s.patience().Milliseconds(),
	}
	if s.Kind.Watermarked() {
		s.Ask(p).Fill(request)
	}
	return request
}

// read makes one run from a position, and applies the rules that every run must keep.
func (s *stream) read(ctx context.Context, p watermark.Position, state []byte) (*reading, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.patience(), errEndless)
	defer cancel()
	r, size := &reading{window: s.Ask(p), began: time.Now()}, 0
	var err error
	r.trailer, err = s.kit.plugin.Collect(ctx, s.request(p, state), func(arrow []byte) error {
		if len(r.rows) > maxRows || size > maxBytes {
			return errCut
		}
		batches, err := rows.Decode(s.Declaration, s.database, arrow)
		if err != nil {
			return decodeError{err}
		}
		r.batches, r.rows, size = append(r.batches, batches...), append(r.rows, rowsOf(batches)...), size+len(arrow)
		return nil
	})
	if r.ended = time.Now(); err != nil && !errors.Is(err, errCut) {
		return nil, err
	}
	took := r.ended.Sub(r.began)
	if s.slowest = max(s.slowest, took); p == s.start && state == nil && (s.fastest == 0 || took < s.fastest) {
		s.fastest = took
	}
	s.kit.secrets.scan("its state, which the store keeps", string(r.trailer.GetState()))
	for _, warning := range r.trailer.GetWarnings() {
		s.kit.secrets.scan("a warning", warning)
	}
	if s.rowsSeen += len(r.rows); len(r.rows) > 0 {
		s.pass(Fit)
		s.judgeKeys(r)
		s.judgeTwins(r)
	}
	return r, nil
}

// run is one run as the host makes it: from the table's checkpoint, and committed to it.
func (s *stream) run(ctx context.Context, t *table) (*reading, error) {
	r, err := s.read(ctx, t.position, t.state)
	if err != nil {
		return nil, err
	}
	return r, t.commit(r)
}
