package config

import (
	"errors"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and bare containers have no zones of their own
)

// TimeOfDay reads 02:10, 2:10:30 or 2pm, as the time since midnight.
func TimeOfDay(text string) (sinceMidnight time.Duration, ok bool) {
	text = strings.NewReplacer(" am", "am", " pm", "pm").Replace(strings.ToLower(text))
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), true
		}
	}
	return 0, false
}

// Location finds UTC, or a zone by a name such as Europe/Paris.
func Location(name string) (*time.Location, error) {
	switch {
	case strings.EqualFold(name, "UTC"):
		return time.UTC, nil
	// In summer, whoever writes EST means New York's clock, and the zone of that name is an hour off.
	case slices.Contains([]string{"", "Local", "EST", "MST"}, name):
		return nil, errors.New("that names no place")
	}
	return time.LoadLocation(name)
}
