package rule

import "slices"

// The severities. OK is that of a good sample.
const (
	OK       = "ok"
	Warning  = "warning"
	Critical = "critical"
)

// Severities lists them from best to worst.
var Severities = []string{OK, Warning, Critical}

// Rank orders severities. Anything else is below them all.
func Rank(severity string) int { return slices.Index(Severities, severity) }

// Severity judges a value. One that is at a threshold has reached it.
func (r *Rule) Severity(s Settings, value float64) string {
	switch {
	case s.Critical != nil && !r.Worse(*s.Critical, value):
		return Critical
	case s.Warning != nil && !r.Worse(*s.Warning, value):
		return Warning
	}
	return OK
}
