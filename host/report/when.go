package report

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
)

const (
	day = 24 * time.Hour
	// around is how far a range reaches to each side of [When.At].
	around = 15 * time.Minute
)

// When is a range of time as someone typed it. With nothing set, it is the last hour.
// At is one time, a date, or both ends, as in "01:00 to 03:00".
type When struct{ At, From, To, Zone string }

// Ambiguous refuses a time in the hour that autumn repeats. Readings are the range by its first turn, and by its second.
type Ambiguous struct {
	error
	Readings []Range
}

var errTwice = errors.New("happened twice")

// Range is From, inclusive, to To, and the clock by which to show its times.
type Range struct {
	From, To time.Time
	Zone     Zone
}

// Range reads the times by a zone's clock. It ends no later than now.
func (w When) Range(zone Zone, now time.Time) (Range, error) {
	only, err := w.read(reader{zone: zone, now: now})
	if !errors.Is(err, errTwice) {
		return only, err
	}
	ambiguous := Ambiguous{error: err}
	for _, turn := range []int{1, 2} {
		if reading, err := w.read(reader{zone: zone, now: now, turn: turn}); err == nil {
			ambiguous.Readings = append(ambiguous.Readings, reading)
		}
	}
	return Range{}, ambiguous
}

func (w When) read(r reader) (Range, error) {
	zone, now := r.zone, r.now
	from, to, err := w.endsBy(r)
	switch {
	case err != nil:
		return Range{}, err
	case !from.Before(now):
		return Range{}, fmt.Errorf("the range starts at %s, which is yet to come; check the date and the zone", stamp(zone, from))
	case !from.Before(to):
		return Range{}, fmt.Errorf("the range ends (%s) no later than it starts (%s); give an earlier start, or a later end", stamp(zone, to), stamp(zone, from))
	case to.After(now):
		to = now
	}
	return Range{from, to, zone}, nil
}

func stamp(zone Zone, t time.Time) string { return zone.In(t).Format("2006-01-02 15:04:05Z07:00") }

func (w When) ends(zone Zone, now time.Time) (from, to time.Time, err error) {
	return w.endsBy(reader{zone: zone, now: now})
}

func (w When) endsBy(r reader) (from, to time.Time, err error) {
	switch both := rangePattern.FindStringSubmatch(tidy(w.At)); {
	case w.At != "" && w.From+w.To != "":
		return from, to, errors.New("give either at, or from and to")
	case both != nil && both[1] != "now": // as in "now - 2h"
		w.From, w.To = both[1], both[2]
	case w.At != "":
		if from, to, err = r.read(w.At); from.Equal(to) {
			from, to = from.Add(-around), to.Add(around)
		}
		return from, to, err
	case w.From == "":
		if from, to, err = r.read(cmp.Or(w.To, "now")); from.Equal(to) {
			from = to.Add(-time.Hour)
		}
		return from, to, err
	}
	if from, _, err = r.read(w.From); err == nil {
		r.after = from
		_, to, err = r.read(cmp.Or(w.To, "now"))
	}
	return from, to, err
}

// reader reads one end of a range. After is the start, when it reads the end.
type reader struct {
	zone       Zone
	now, after time.Time
	// turn, if 1 or 2, says which is meant of a time that the clock shows twice.
	turn int
}

var (
	rangePattern = regexp.MustCompile(`^(?:from )?((?:now - )?.+?)(?: to | - | ?– ?)(.+)$`)
	agoPattern   = regexp.MustCompile(`^(?:(?:now ?)?- ?(\d.*)|(\d.*) ago)$`)
	timePattern  = regexp.MustCompile(`^(today|yesterday|\d{4}-\d\d-\d\d)?(?:(?:^|[ t])(\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?)?) ?([ap]m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?)?$`)
)

func tidy(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// read gives the first and the last instant that a text names. They differ only for a whole day.
func (r reader) read(text string) (first, last time.Time, err error) {
	clean := tidy(text)
	if clean == "now" {
		return r.now, r.now, nil
	}
	if match := agoPattern.FindStringSubmatch(clean); match != nil {
		age, err := schemas.ParseDuration(match[1] + match[2])
		return r.now.Add(-age), r.now.Add(-age), err
	}
	if rest, ok := strings.CutPrefix(clean, "+"); ok && !r.after.IsZero() {
		length, err := schemas.ParseDuration(rest)
		return r.after.Add(length), r.after.Add(length), err
	}
	if match := timePattern.FindStringSubmatch(clean); match != nil && clean != "" {
		if first, last, err = r.onTheClock(match[1], match[2]+match[3], match[4]); !errors.Is(err, errNotATime) {
			return first, last, err
		}
	}
	return first, last, fmt.Errorf(`%.60q %w; write it as 02:10, "yesterday 02:10", "2026-11-01 02:10", 2026-11-01T02:10:00Z or -2h`, text, errNotATime)
}

var errNotATime = errors.New("is not a time")

func parseAny(text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotATime
}

func (r reader) onTheClock(dateText, clockText, offsetText string) (first, last time.Time, err error) {
	if offsetText != "" {
		offset, err := parseAny(strings.Replace(strings.ToUpper(offsetText), "UTC", "Z", 1), "Z07:00", "Z0700", "Z07")
		if err != nil {
			return first, last, err
		}
		_, seconds := offset.Zone()
		r.zone = zoneOf("", time.FixedZone("", seconds))
	}
	date := r.zone.wall(r.now).Truncate(day)
	if dateText == "yesterday" {
		date = date.Add(-day)
	} else if dateText != "" && dateText != "today" {
		date, err = parseAny(dateText, time.DateOnly)
	}
	if clockText == "" || err != nil {
		return r.zone.startOf(date), r.zone.startOf(date.Add(day)), err
	}
	sinceMidnight, ok := config.TimeOfDay(clockText)
	if !ok {
		return first, last, errNotATime
	}
	wall := date.Add(sinceMidnight)
	if dateText == "" {
		wall = r.dated(sinceMidnight)
	}
	switch found, shown := r.zone.instants(wall), wall.Format(time.DateTime); {
	case len(found) == 1 || len(found) == 2 && r.turn == 1:
		return found[0], found[0], nil
	case len(found) == 2 && r.turn == 2:
		return found[1], found[1], nil
	case len(found) == 0:
		return first, last, fmt.Errorf("%s never happened in %s, where the clocks went forward; give a time before or after that hour", shown, r.zone.Name)
	default:
		return first, last, fmt.Errorf("%s %w in %s, where the clocks went back; write %s for the first, or %s for the second",
			shown, errTwice, r.zone.Name, found[0].Format(time.RFC3339), found[1].Format(time.RFC3339))
	}
}

// dated gives a time of day its date: the last time that the clock showed it or, for the end of a range, the first after its start.
func (r reader) dated(sinceMidnight time.Duration) time.Time {
	known := cmp.Or(r.after, r.now)
	wall := r.zone.wall(known).Truncate(day).Add(sinceMidnight)
	found := r.zone.instants(wall)
	// The clock can have shown a later time than it does now, or have an earlier one to come, in the repeated hour.
	if len(found) < 2 {
		found = []time.Time{known.Add(wall.Sub(r.zone.wall(known)))}
	}
	switch {
	case r.after.IsZero() && found[0].After(known):
		return wall.Add(-day)
	case !r.after.IsZero() && found[len(found)-1].Before(known):
		return wall.Add(day)
	}
	return wall
}
