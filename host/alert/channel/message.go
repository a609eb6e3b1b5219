package channel

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidemark/tidemark/host/output"
)

// A message's statuses.
const (
	Firing   = "firing"
	Resolved = "resolved"
)

// Message is the news of one alert. Its JSON is the body of a webhook.
type Message struct {
	// ID is the same on every attempt at this message.
	ID string `json:"id"`
	// Key is the same on every message from an alert's firing to its resolution.
	Key         string    `json:"key"`
	Status      string    `json:"status"`
	Severity    string    `json:"severity"`
	Server      string    `json:"server"`
	Tags        []string  `json:"tags"`
	Rule        string    `json:"rule"`
	Subject     string    `json:"subject"`
	Value       *float64  `json:"value"`
	Unit        string    `json:"unit"`
	Description string    `json:"description"`
	Detail      string    `json:"detail"`
	Since       time.Time `json:"since"`
	At          time.Time `json:"at"`
	// Link leads to the dashboard at that time, if the config says where that is.
	Link string `json:"link,omitempty"`
}

const linkText = "Open the dashboard"

// Title is one line, such as "CRITICAL: high_cpu on sales".
func (m Message) Title() string {
	word := m.Severity
	if m.Status == Resolved {
		word = Resolved
	}
	title := strings.ToUpper(word) + ": " + m.Rule + " on " + m.Server
	if m.Subject != "" {
		title += " (" + m.Subject + ")"
	}
	return output.Safe(title)
}

// Lines is the rest of the message, for people to read.
func (m Message) Lines() (lines []string) {
	const layout = "2006-01-02 15:04:05 UTC"
	when := "Since " + m.Since.UTC().Format(layout) + "."
	if m.Status == Resolved {
		when = "It fired from " + m.Since.UTC().Format(layout) + " to " + m.At.UTC().Format(layout) + "."
	}
	value := FormatValue(m.Value, m.Unit)
	if value != "" {
		value = "Value: " + value
	}
	for _, line := range []string{m.Description, value, m.Detail, when} {
		if line != "" {
			lines = append(lines, output.Safe(line))
		}
	}
	return lines
}

// FormatValue writes a value and its unit, with no more digits than a reader wants. It is empty for no value.
func FormatValue(value *float64, unit string) string {
	if value == nil {
		return ""
	}
	shown := *value
	if size := math.Abs(shown); size >= 0.01 && size < 1e15 {
		shown = math.Round(shown*100) / 100
	}
	if shown == 1 && len(unit) > len("ms") {
		unit = strings.TrimSuffix(unit, "s")
	}
	number := strconv.FormatFloat(shown, 'g', 15, 64)
	if unit == "percent" {
		return number + "%"
	}
	return strings.TrimSpace(number + " " + unit)
}

// Cut shortens text to at most n bytes, at a character's boundary.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	const more = "…"
	n -= len(more)
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n] + more
}
