package plugintest

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// judgeKeys looks for rows of one run that the host would take for repeats, though they differ.
func (s *stream) judgeKeys(r *reading) {
	const fix = "add to the key a column that tells these rows apart"
	switch s.Kind {
	case schemas.Events:
		if clashes := s.clashingEvents(r); len(clashes) > 0 {
			s.fail(Keys, "different rows have the same key and stamp, so only the first would be stored", fix, s.showPairs(clashes)...)
		}
	case schemas.Counters:
		if repeats := s.repeatedCounters(r); len(repeats) > 0 {
			s.fail(Keys, "these rows repeat an earlier row's key, so they would be dropped", fix+", or sum them", s.showAll(repeats)...)
		}
	default:
		s.skip(Keys, fmt.Sprintf("kind %s may repeat a key", s.Kind))
		return
	}
	s.pass(Keys)
}

func (s *stream) clashingEvents(r *reading) (clashes []pair) {
	seen := s.setOf(nil)
	for _, event := range r.rows {
		if first := seen.find(watermark.Match{}, event); first == nil {
			seen.add(event)
		} else if !s.keyless(event) && !s.keyless(*first) && s.differ(*first, event) {
			clashes = append(clashes, pair{*first, event})
		}
	}
	return clashes
}

func (s *stream) repeatedCounters(r *reading) (repeats []row) {
	deltas, _ := s.BeginDeltas(watermark.Baselines{}, r.began) // only stored baselines can be unreadable
	for _, b := range r.batches {
		for i, verdict := range deltas.Sift(b).Verdicts {
			if verdict == watermark.Repeated {
				repeats = append(repeats, row{b, i})
			}
		}
	}
	return repeats
}

// Zones settled on quarter hours by 1980. Sources use earlier dates for "never".
var modernZones = watermark.At(time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC))

// judgeTwins checks that some time zone turns each twin into its local stamp.
func (s *stream) judgeTwins(r *reading) {
	if s.twin < 0 {
		if s.Kind.Watermarked() {
			s.skip(Twin, "it declares no utc_twin")
		}
		return
	}
	both := where(r.rows, func(r row) bool { return r.point(s.column) > modernZones && r.point(s.twin) > modernZones })
	wrong := where(both, func(r row) bool {
		offset := r.point(s.column).Time().Sub(r.point(s.twin).Time())
		zone := offset.Round(15 * time.Minute)
		return zone < -12*time.Hour || zone > 14*time.Hour || (offset-zone).Abs() > time.Second // each may be rounded
	})
	if w := s.Watermark; len(wrong) > 0 {
		s.fail(Twin, fmt.Sprintf("no time zone makes %s and %s the same instant", w.Column, w.UTCTwin),
			"take both from one reading of the row's own time, or leave the twin NULL where the source does not know it", s.showAll(wrong)...)
	} else if len(both) > 0 {
		s.pass(Twin)
	}
}
