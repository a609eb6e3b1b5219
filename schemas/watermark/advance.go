package watermark

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
)

// progress is what a run's rows mean for its mark.
type progress struct {
	any              bool   // a row was admitted
	earliest, latest Point  // of the admitted columns
	scattered        bool   // one lay deep between those before it
	highest          Point  // the highest number returned, admitted or not
	stamps           stamps // admitted, in the mark's frame
	twins            stamps // of admitted rows with both stamps, while the frame is local
}

func (p *progress) returned(rule *Rule, s *sent) {
	if rule.ColumnFrame == NoFrame {
		p.highest = max(p.highest, s.column)
	} else {
		p.highest = max(p.highest, s.number)
	}
}

func (p *progress) admitted(run *Run, s *sent) {
	if s.column != None {
		margin := run.rule.overlap / 4
		p.scattered = p.scattered || s.column < p.latest.minus(margin) && s.column.minus(margin) > p.earliest
		p.earliest = min(p.earliest, s.column)
	}
	p.any, p.latest = true, max(p.latest, s.column)
	switch {
	case run.Frame == NoFrame:
	case run.Frame != run.rule.ColumnFrame:
		p.stamps.add(s.twin)
	case s.column != None:
		p.stamps.add(s.column)
		p.twins.add(s.twin)
	}
}

// stamps answers "which is the latest before the horizon?", though the horizon arrives after the rows.
type stamps []Point

// A long run keeps its newest stamps and a sample of the rest. An answer from the sample lags, which is safe.
const maxStamps, newestStamps, stampStride = 1 << 16, 1 << 14, 4

func (s *stamps) add(p Point) {
	if p == None {
		return
	}
	if len(*s) == maxStamps {
		all, kept := *s, 0
		slices.Sort(all)
		for i, stamp := range all {
			if i%stampStride == 0 || i >= maxStamps-newestStamps {
				all[kept], kept = stamp, kept+1
			}
		}
		*s = all[:kept]
	}
	*s = append(*s, p)
}

func (s stamps) latestBy(horizon Point) (latest Point, anyPast bool) {
	latest = None
	for _, stamp := range s {
		if stamp <= horizon {
			latest = max(latest, stamp)
		} else {
			anyPast = true
		}
	}
	return latest, anyPast
}

// Outcome is how a run leaves its stream, if it commits.
type Outcome struct {
	Position Position
	Recent   Recent // nil unless the collector is cacheable
	Horizon  Clock
	Notes    []string // for the run's log line
	// Stuck is set if the run's rows may commit, but no later run could get past them.
	Stuck error
}

// Finish advances the mark (rule 7). Now is the host's time, and lastRun that of the last committed run, if any.
func (run *Run) Finish(trailer *protocol.Trailer, now, lastRun time.Time) Outcome {
	rule := run.rule
	// A row that is stamped as it is collected is not past the horizon. Yet a long
	// run must not let the mark pass what the source wrote after the query began.
	slack := min(max(now.Sub(run.began), 0), time.Duration(rule.overlap/2)*time.Microsecond)
	out := Outcome{Position: run.from, Horizon: HostHorizon(run.began.Add(slack)).orEarlier(ClockOf(trailer.GetHorizon()))}
	p := &out.Position
	p.Frame, p.Latest = run.Frame, run.Latest()
	p.Started, p.Settled, p.Pinned = true, p.Settled || run.progress.any, false

	if run.Frame == NoFrame {
		if p.Mark = out.advanceNumber(rule.Watermark.Column, p.Mark, run.progress.highest); p.Mark == Every && run.from.Mark > Every {
			p.Seal, p.Reseeded = None, true
		}
	} else {
		gap := cmp.Or(rule.Interval, schemas.DefaultInterval)
		if !lastRun.IsZero() {
			gap = max(gap, run.began.Sub(lastRun))
		}
		out.advanceTime(run, gap)
	}
	if rule.number >= 0 {
		p.Number = out.advanceNumber(rule.Watermark.NumericTwin, p.Number, run.progress.highest)
	}
	if trailer.GetCapped() && p.Frame == run.Frame && p.Mark <= run.from.Mark && p.Number <= run.from.Number {
		out.Stuck = schemas.Errorf(schemas.Data, "the query stopped at its row cap without getting past the mark, so later rows can never arrive; remove its LIMIT or TOP")
	}
	if rule.Watermark.Cacheable {
		out.Recent = run.readmissible(rule.Ask(*p))
	}
	return out
}

func (out *Outcome) advanceTime(run *Run, sinceLastRun time.Duration) {
	p := &out.Position
	twin, twinPast := run.progress.twins.latestBy(out.Horizon.UTC)
	latest, stampPast := run.progress.stamps.latestBy(out.Horizon.In(p.Frame))
	if p.Mark, p.Pinned = max(p.Mark, latest), twinPast || stampPast; twin != None {
		*p = p.turn(twin)
	}
	if run.Mark > out.Horizon.In(run.Frame) {
		// The clock may have stepped back just after the last run, so rows
		// that this run did not ask for can be that much before the horizon.
		back := min(p.Mark, out.Horizon.In(p.Frame).minus(max(sinceLastRun.Microseconds()-run.rule.overlap/2, 0)))
		out.Notes = append(out.Notes, fmt.Sprintf("the mark %s was in the future, as after a clock change; it moved back to %s", run.Frame.Format(run.Mark), p.Frame.Format(back)))
		p.Mark, p.Pinned = back, true
	}
}

func (out *Outcome) advanceNumber(column string, mark, highest Point) Point {
	switch {
	case highest >= mark:
		return highest
	case mark != Every:
		out.Notes = append(out.Notes, fmt.Sprintf("no %s reached the mark %d, as after a reseed or reset; the next run admits every number", column, mark))
	}
	return Every
}

// readmissible keeps the admitted rows that the next run could see again.
func (run *Run) readmissible(next Window) Recent {
	recent := make(Recent, min(len(run.recent), len(run.sent)))
	if run.match.Replace != Always { // the store may have kept another version of a key
		return recent
	}
	for i := range run.sent {
		if s := &run.sent[i]; next.admit(run.rule, s.column, s.twin, s.number) == New && len(recent) < MaxRecent {
			recent[s.identity] = s.content
		}
	}
	return recent
}
