package plugintest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// stories is what the kit plays to a source that it can feed.
var stories = []struct {
	rule         Rule
	tell         func(*play, context.Context)
	summary, fix string
}{
	{Resume, (*play).kill, "rows arrived around a kill", keepPlace},
	{Ties, (*play).ties, "rows that share a stamp arrived over several runs",
		"return every row at or after since, even at a stamp already seen, and give tied rows different keys"},
	{Late, (*play).late, "a row arrived after later ones, within the overlap or with a higher numeric twin",
		"read from since, which lags on purpose, and not from the mark or the newest row seen"},
	{Autumn, (*play).autumn, "the source's clock went back from 02:00 to 01:00 in New York",
		"take the instant from the source: the wall clock alone cannot tell the two passes of that hour apart"},
	{Upgrade, (*play).upgrade, "the table held an earlier version's rows, with no twin and no state, in a zone east of UTC",
		"read from since when there is no state, and compare it with the local column when the frame is local (run.Local, @since_local)"},
	{Reseed, (*play).reseed, "the source was emptied and its ids started again at 1",
		"do not keep the highest id as a bookmark: read from since, and let the host tell a reused id by its stamp"},
}

// New York's two offsets, and Tokyo's.
var (
	westSummer = time.FixedZone("EDT", -4*3600)
	west       = time.FixedZone("EST", -5*3600)
	east       = time.FixedZone("JST", 9*3600)
)

// recently is a time whose wall clock is in the past on every server, so that no horizon holds the mark back.
func recently(zone *time.Location) time.Time {
	_, offset := time.Now().In(zone).Zone()
	return time.Now().Add(-13*time.Hour - time.Duration(offset)*time.Second).Truncate(time.Minute).In(zone)
}

func series(id int64, at time.Time, n int, step time.Duration) []Event {
	events := make([]Event, n)
	for i := range events {
		events[i] = Event{ID: id + int64(i), At: at.Add(time.Duration(i) * step)}
	}
	return events
}

func (p *play) kill(ctx context.Context) {
	events := series(1, recently(west), 6, time.Minute)
	p.add(ctx, events[:2]...)
	if p.write(events[2:4]...); p.err == nil {
		_, p.err = p.read(ctx, p.table.position, p.table.state) // and no commit
	}
	p.kit.kill()
	p.add(ctx, events[4:]...)
}

func (p *play) ties(ctx context.Context) {
	events := series(1, recently(west), 5, 0)
	p.add(ctx, events[:2]...)
	p.add(ctx, events[2])
	p.add(ctx, events[3:]...)
}

// leastLateness is the overlap that has room for a row between since and the mark: two seconds or two ids.
func (s *shape) leastLateness() int64 {
	if s.ColumnFrame == watermark.NoFrame {
		return 2
	}
	return 2e6
}

func (p *play) late(ctx context.Context) {
	at := recently(west)
	if p.ColumnFrame == watermark.NoFrame {
		p.add(ctx, Event{1, at}, Event{3, at.Add(2 * time.Second)})
		p.add(ctx, Event{2, at.Add(time.Second)})
		return
	}
	micros, _ := p.Overlap() // checked at load
	overlap := time.Duration(micros) * time.Microsecond
	p.add(ctx, Event{1, at.Add(-time.Hour)}, Event{2, at})
	if micros >= p.leastLateness() {
		p.add(ctx, Event{3, at.Add(-min(overlap/2, 30*time.Minute).Truncate(time.Second))})
	}
	if p.number >= 0 { // as a long job is logged at its end, with the time of its start
		p.add(ctx, Event{4, at.Add(-overlap - 10*time.Minute).Truncate(time.Second)})
	}
}

// lastFallBack is when New York's clocks last went back, at least a day ago: November's first Sunday.
func lastFallBack(now time.Time) time.Time {
	for year := now.Year(); ; year-- {
		first := time.Date(year, time.November, 1, 6, 0, 0, 0, time.UTC)
		if change := first.AddDate(0, 0, (7-int(first.Weekday()))%7); now.Sub(change) > 24*time.Hour {
			return change
		}
	}
}

// errTooOld excuses a collector that reads only recent history.
var errTooOld = fmt.Errorf("%w: a first run does not reach back to last November", errors.ErrUnsupported)

func (p *play) autumn(ctx context.Context) {
	change := lastFallBack(time.Now())
	const step = 20 * time.Minute
	p.add(ctx, series(1, change.Add(-4*step).In(westSummer), 4, step)...)
	if p.err == nil && len(p.table.written) == 0 {
		p.err = errTooOld
	}
	for _, e := range series(5, change.In(west), 4, step) {
		p.add(ctx, e)
	}
}

func (p *play) upgrade(ctx context.Context) {
	events := series(1, recently(east), 8, time.Minute)
	if p.write(events[:4]...); p.err != nil {
		return
	}
	var history *reading
	if history, p.err = p.read(ctx, watermark.Start(), nil); p.err != nil {
		return
	}
	p.table.inherit(history)
	p.kit.kill()
	p.add(ctx, events[4:6]...)
	p.add(ctx, events[6:]...)
}

func (p *play) reseed(ctx context.Context) {
	at, first := recently(west), int64(1)
	if p.ColumnFrame == watermark.NoFrame { // a row may hold nothing but its id to tell it from the old one
		overlap, _ := p.Overlap()
		first = overlap + 100
	}
	p.add(ctx, series(first, at, 6, time.Minute)...)
	p.held = nil
	p.add(ctx, series(1, at.Add(10*time.Minute), 3, time.Minute)...)
}
