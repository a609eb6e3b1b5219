package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
)

// Window is a mute that recurs.
type Window struct {
	Days []string `yaml:"days" doc:"The days on which it opens, such as [sat, sun] or mon-fri. Default: every day."`
	From string   `yaml:"from" required:"true" doc:"The time of day at which it opens, such as 23:00."`
	To   string   `yaml:"to" required:"true" doc:"The time at which it closes: on the next day, unless that is later than from."`
	Zone string   `yaml:"zone" required:"true" doc:"The clock of those times: UTC, or a name such as America/Chicago."`
	Scope
	Subjects []string `yaml:"subjects" doc:"Only alerts about these databases, jobs, volumes or the like."`

	days     [7]bool
	from, to time.Duration
	zone     *time.Location
}

const day = 24 * time.Hour

// Next is the opening that holds a time, or else the first after it.
func (w *Window) Next(now time.Time) (from, to time.Time) {
	year, month, today := now.In(w.zone).Date()
	for date := time.Date(year, month, today-1, 0, 0, 0, 0, time.UTC); ; date = date.Add(day) {
		from, _ = w.readings(date.Add(w.from))
		if _, to = w.readings(date.Add(w.to)); w.days[date.Weekday()] && to.After(now) {
			return from, to
		}
	}
}

// readings gives a wall clock's time by the offsets of the day before and the day after. Where the clock skips
// or repeats that time they differ, and a window takes the wider: its job may run by either.
func (w *Window) readings(wall time.Time) (early, late time.Time) {
	var all, shown []time.Time
	for _, near := range []time.Time{wall.Add(-day), wall.Add(day)} {
		_, offset := near.In(w.zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(w.zone)
		if _, actual := t.Zone(); actual == offset {
			shown = append(shown, t)
		}
		all = append(all, t)
	}
	if len(shown) > 0 {
		all = shown
	}
	return slices.MinFunc(all, time.Time.Compare), slices.MaxFunc(all, time.Time.Compare)
}

func (c *alertCheck) windows() {
	for name, window := range c.Alerts.Maintenance {
		section := "alerts.maintenance." + name
		c.scoped(section, name, window.Scope)
		window.read(c.in(section))
		c.Alerts.Maintenance[name] = window
	}
}

func (w *Window) read(refuse rule.Refuse) {
	if w.from, w.to = timeOfDay("from", w.From, refuse), timeOfDay("to", w.To, refuse); w.to <= w.from {
		w.to += day
	}
	var err error
	if w.zone, err = Location(w.Zone); err != nil {
		refuse("zone", "%s; give UTC, or a name such as America/Chicago", missingOr(w.Zone, "is not a time zone"))
	}
	if slices.Contains(w.Subjects, "") {
		refuse("subjects", "one is empty; name it, or leave subjects out for all")
	}
	if len(w.Days) == 0 {
		w.Days = []string{"mon-sun"}
	}
	for i, text := range w.Days {
		ends := strings.SplitN(text, "-", 2)
		first, last := weekday(ends[0]), weekday(ends[len(ends)-1])
		if first < 0 || last < 0 {
			refuse(fmt.Sprintf("days[%d]", i), "%.40q is not a day; write days as [sat, sun] or mon-fri", text)
			continue
		}
		for n := range (last-first+7)%7 + 1 {
			w.days[(first+n)%7] = true
		}
	}
}

// weekday takes a day's English name, or three or more of its letters. Anything else is -1.
func weekday(text string) time.Weekday {
	text = strings.ToLower(strings.TrimSpace(text))
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), text) {
			return d
		}
	}
	return -1
}

func timeOfDay(field, text string, refuse rule.Refuse) time.Duration {
	if text == "24:00" && field == "to" {
		return day
	}
	sinceMidnight, ok := TimeOfDay(text)
	if !ok {
		refuse(field, "%s; write it as 02:00 or 23:30", missingOr(text, "is not a time of day"))
	}
	return sinceMidnight
}

func missingOr(text, fault string) string {
	if text == "" {
		return "missing"
	}
	return fmt.Sprintf("%.60q %s", text, fault)
}
