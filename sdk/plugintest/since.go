package plugintest

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// narrowed is a run from a mark, between two that asked for everything.
// What both of those returned was in the source all the while.
type narrowed struct {
	*reading
	before, after *reading
	owed          bool // it had the same state as they, so no bookmark excuses a missing row
}

// askWindows asks for windows whose edges fall on rows that the plugin itself returned.
func (s *stream) askWindows(ctx context.Context, earlier *reading) error {
	before := s.latest()
	var answers []*reading
	for _, p := range s.edges(s.steady(earlier, before)) {
		r, err := s.read(ctx, p, s.pinned)
		if err != nil {
			return err
		}
		answers = append(answers, r)
	}
	if len(answers) == 0 {
		return nil
	}
	after, err := s.readWhole(ctx)
	for _, r := range answers {
		s.narrowed = append(s.narrowed, narrowed{reading: r, before: before, after: after, owed: true})
	}
	return err
}

// edges gives positions that put, in each frame, first since and then the mark on a row; and since_id on a number.
func (s *stream) edges(steady []row) (positions []watermark.Position) {
	overlap, _ := s.Overlap() // checked at load
	numbers := distinct(steady, s.number)
	for _, frame := range slices.Compact([]watermark.Frame{s.ColumnFrame, s.bestFrame()}) {
		stamps := distinct(steady, s.stampColumn(frame))
		if len(stamps) == 0 {
			continue
		}
		at := func(mark, number watermark.Point) {
			p := watermark.Start()
			p.Frame, p.Mark, p.Number = frame, mark, number
			positions = append(positions, p)
		}
		// A ring buffer keeps its newest rows longest.
		newest, middle, unmatched := stamps[len(stamps)-1], stamps[len(stamps)/2], watermark.None
		if len(numbers) > 0 {
			unmatched = numbers[len(numbers)-1] + 1
			at(newest+watermark.Point(overlap)+1e6, numbers[len(numbers)/2])
		}
		at(middle+watermark.Point(overlap), unmatched)
		at(newest+watermark.Point(overlap), unmatched)
		at(newest, unmatched)
	}
	return slices.Compact(positions)
}

// judgeSince checks that each window returned every row that it asked for.
func (s *stream) judgeSince() {
	if s.unstable() {
		s.skip(Since, needsStable)
		return
	}
	judged, reason := false, "no row with a stamp came back in a later run, as when each run takes a new sample"
	for _, n := range s.narrowed {
		if !n.owed {
			continue
		}
		w, column := n.window, s.stampColumn(n.window.Frame)
		wanted := where(s.steady(n.before, n.after), func(r row) bool {
			return r.point(column) != watermark.None && r.point(column) >= w.Since || w.SinceID != watermark.None && r.point(s.number) >= w.SinceID
		})
		if stamps := distinct(n.rows, column); n.trailer.GetCapped() && len(stamps) > 0 { // later rows are for later runs
			wanted = where(wanted, func(r row) bool { return r.point(column) < stamps[len(stamps)-1] })
		}
		switch missing := s.missingFrom(n.reading, wanted); {
		case len(missing) == 0:
			judged = judged || len(wanted) > 0
		case n.cut():
			reason = tooLarge
		default:
			s.failSince(w, missing)
		}
	}
	if judged {
		s.pass(Since)
	} else if s.rowsSeen > 0 {
		s.skip(Since, reason)
	}
}

// missingFrom forgives a row that came back under another identity, which is for judgeOnce to report.
func (s *stream) missingFrom(r *reading, wanted []row) []row {
	missing := where(wanted, s.setOf(r.rows).lacks)
	var renamed []row
	for _, p := range s.copies(where(r.rows, s.setOf(wanted).lacks), missing) {
		if s.stamp(p.first) >= s.stamp(p.then) { // an earlier row is one that it did not filter out
			renamed = append(renamed, p.then)
		}
	}
	return where(missing, s.setOf(renamed).lacks)
}

func (s *stream) failSince(w watermark.Window, missing []row) {
	column := s.stampColumn(w.Frame)
	name, asked := s.Columns[column].Name, fmt.Sprintf("since %s and mark %s", w.Frame.Format(w.Since), w.Frame.Format(w.Mark))
	if s.twin >= 0 {
		asked += fmt.Sprintf(", in the %s frame", w.Frame)
	}
	fix := fmt.Sprintf("return every row whose %s is at or after since: compare with >=, not >, and with since, not the mark; the host drops the repeats", name)
	switch {
	case missing[0].point(column) < w.Since:
		asked += fmt.Sprintf(", and since_id %d", w.SinceID)
		fix = fmt.Sprintf("also return every row whose %s is at or above since_id, whatever its stamp: join the two with OR", s.Watermark.NumericTwin)
	case s.twin >= 0:
		fix += fmt.Sprintf("; in the %s frame since refers to %s alone", w.Frame, name)
	}
	s.fail(Since, fmt.Sprintf("asked with %s, it skipped rows that it returns otherwise, so they could be lost", asked), fix, s.showAll(missing)...)
}
