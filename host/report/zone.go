package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
)

// ServerZone asks for the zone that a server was seen to have.
const ServerZone = "server"

// Zone is a clock on a wall.
type Zone struct {
	Name string
	// In gives an instant as that clock shows it.
	In func(time.Time) time.Time
}

func zoneOf(name string, location *time.Location) Zone {
	return Zone{name, func(t time.Time) time.Time { return t.In(location) }}
}

// NamedZone takes utc, local, an offset such as +05:30, or a name such as Europe/Paris.
func NamedZone(name string) (Zone, error) {
	switch strings.ToLower(name) {
	case "", "utc", "z":
		return zoneOf("UTC", time.UTC), nil
	case "local":
		return zoneOf("this machine's zone", time.Local), nil
	}
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return zoneOf("UTC"+name, time.FixedZone("", seconds)), nil
	}
	if location, err := config.Location(name); err == nil {
		return zoneOf(name, location), nil
	}
	return Zone{}, fmt.Errorf("unknown time zone %.60q; use server, local, utc, an offset such as +05:30, or a name such as America/New_York", name)
}

// observedZone reads the rows of the question "clock": a zone's name, or offsets in the order in which they were seen.
// Clocks change on a quarter hour, and are seen to soon after.
func observedZone(records []map[string]any) (Zone, bool) {
	var starts []time.Time
	var offsets []*time.Location
	for _, record := range records {
		if name, ok := record["zone"].(string); ok {
			location, err := time.LoadLocation(name)
			return zoneOf("the server's zone, "+name, location), err == nil
		}
		if minutes, ok := record["offset_minutes"].(float64); ok {
			starts, offsets = append(starts, instantOf(record["since"]).Truncate(15*time.Minute)), append(offsets, time.FixedZone("", 60*int(minutes)))
		}
	}
	return Zone{"the server's zone", func(t time.Time) time.Time {
		after, _ := slices.BinarySearchFunc(starts, t.Add(time.Nanosecond), time.Time.Compare)
		return t.In(offsets[max(after-1, 0)])
	}}, len(offsets) > 0
}

// instantOf reads a timestamptz of an answer. It is zero for NULL.
func instantOf(value any) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, fmt.Sprint(value))
	return t
}

// wall is what the clock shows at an instant, written as if it were UTC.
func (z Zone) wall(t time.Time) time.Time {
	_, offset := z.In(t).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instants lists when the clock shows a time: never in the hour that it skips, and twice in the one that it repeats.
func (z Zone) instants(wall time.Time) (found []time.Time) {
	for _, near := range []time.Time{wall.Add(-day), wall.Add(day)} {
		if t := wall.Add(near.Sub(z.wall(near))); z.wall(t).Equal(wall) {
			found = append(found, z.In(t))
		}
	}
	return slices.CompactFunc(found, time.Time.Equal)
}

// startOf is a date's first instant, also where the clock skips midnight.
func (z Zone) startOf(date time.Time) time.Time {
	if found := z.instants(date); len(found) > 0 {
		return found[0]
	}
	eve := date.Add(-day)
	return date.Add(eve.Sub(z.wall(eve)))
}
