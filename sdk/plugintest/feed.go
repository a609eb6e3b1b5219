package plugintest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Event is one row for a source to hold. Its other values are the feed's to choose.
type Event struct {
	// ID goes in the row's key, and in its numeric twin or int64 watermark if it has one.
	ID int64
	// At is the row's time, a whole second, in the source's zone. A local column takes its wall clock.
	At time.Time
}

// Feed makes a collector's source hold exactly these events, written in this order.
// It returns [errors.ErrUnsupported] for events that such a source could never hold.
type Feed func(events []Event) error

type feedError struct{ error }

func (e feedError) Unwrap() error { return e.error }

func (s *stream) fill(events []Event) error {
	if err := s.feed(slices.Clone(events)); err != nil {
		return feedError{fmt.Errorf("the feed failed: %w", err)}
	}
	return nil
}

// seed gives a fed source rows for the checks that any source gets.
func (s *stream) seed() error {
	if s.feed == nil {
		return nil
	}
	return s.fill(series(1, recently(west), 6, 3*time.Minute))
}

// play is one story told to a collector, from an empty table.
type play struct {
	*stream
	table *table
	held  []Event // by the source now
	fed   []Event // ever
	err   error   // the first; later steps do nothing
}

// add writes more events to the source, and runs the collector.
func (p *play) add(ctx context.Context, events ...Event) {
	p.write(events...)
	for range 2 { // a reseed takes one run to notice and one to recover
		if p.err == nil {
			_, p.err = p.run(ctx, p.table)
		}
	}
}

func (p *play) write(events ...Event) {
	if p.held, p.fed = append(p.held, events...), append(p.fed, events...); p.err == nil {
		p.err = p.fill(p.held)
	}
}

// label is the stamp that the collector must give an event.
func (p *play) label(e Event) watermark.Point {
	switch p.bestFrame() {
	case watermark.UTC:
		return watermark.At(e.At)
	case watermark.Local:
		return watermark.At(rows.WallClock(e.At))
	}
	return watermark.Point(e.ID)
}

// mistakes lists the events that were not stored, and the stored rows that no event accounts for.
func (p *play) mistakes() (lines []string) {
	stored := map[watermark.Point][]row{}
	for _, r := range p.table.written {
		stored[p.stamp(r)] = append(stored[p.stamp(r)], r)
	}
	for _, e := range p.fed {
		if label := p.label(e); len(stored[label]) > 0 {
			stored[label] = stored[label][1:]
		} else {
			lines = append(lines, fmt.Sprintf("lost: the event with ID %d at %s", e.ID, e.At.Format(time.RFC3339)))
		}
	}
	for _, r := range p.table.written {
		if slices.Contains(stored[p.stamp(r)], r) && (p.Kind == schemas.Events || !p.wasFed(r)) {
			lines = append(lines, "stored twice, or at the wrong time: "+p.show(r))
		}
	}
	return lines
}

func (p *play) wasFed(r row) bool {
	return slices.ContainsFunc(p.fed, func(e Event) bool { return p.label(e) == p.stamp(r) })
}

func (s *stream) playAll(ctx context.Context) error {
	for _, story := range stories {
		if reason := s.cannotPlay(story.rule); reason != "" {
			if _, judged := s.results[story.rule]; !judged {
				s.skip(story.rule, reason)
			}
			continue
		}
		p := &play{stream: s, table: newTable(s.shape, watermark.Start())}
		s.kit.kill() // the story starts with a plugin that has seen nothing
		story.tell(p, ctx)
		switch mistakes := p.mistakes(); {
		case errors.Is(p.err, errors.ErrUnsupported):
			s.skip(story.rule, p.err.Error())
		case p.err != nil:
			return fmt.Errorf("while playing %q: %w", story.rule, p.err)
		case len(mistakes) > 0:
			s.fail(story.rule, story.summary+", and the table does not hold each event once", story.fix, mistakes...)
		default:
			s.pass(story.rule)
		}
	}
	return nil
}

func (s *stream) cannotPlay(rule Rule) string {
	overlap, _ := s.Overlap() // checked at load
	switch {
	case s.feed == nil:
		return "it needs a source that the kit can feed (plugintest.Feed)"
	case s.unstable() || s.results[Once].Status == Failed:
		return needsStable
	case s.ColumnFrame == watermark.NoFrame && (rule == Ties || rule == Autumn):
		return "its watermark is an id"
	case rule == Ties && len(s.names) == 0:
		return "its key is its stamp, so no two rows share one"
	case rule == Late && s.number < 0 && overlap < s.leastLateness():
		return "its overlap leaves no room for a late row"
	}
	return ""
}
