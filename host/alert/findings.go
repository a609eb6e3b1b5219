package alert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// How many bytes of a server's text an alert keeps.
const longestSubject, longestDetail = 300, 1000

// finding is what a rule's query says of one subject.
type finding struct {
	subject, detail string
	value           *float64
	// severity is empty where the query does not know.
	severity string
	// sample tells this sample from the last.
	sample string
	// ongoing is false where the value is only of what happened earlier in the window.
	ongoing bool
}

func (f finding) bad() bool { return rule.Rank(f.severity) >= rule.Rank(rule.Warning) }

// findings is a server's, by subject.
type findings map[string]finding

// compare puts the worse finding first.
func compare(r *rule.Rule, a, b finding) int {
	byValue := 0
	if a.value != nil && b.value != nil && *a.value != *b.value {
		if byValue = 1; r.Worse(*a.value, *b.value) {
			byValue = -1
		}
	}
	return cmp.Or(rule.Rank(b.severity)-rule.Rank(a.severity), byValue, strings.Compare(a.subject, b.subject), strings.Compare(a.detail, b.detail))
}

// reader takes a rule's result, and keeps the worst row of each subject.
type reader struct {
	rule     *rule.Rule
	samples  map[int64]sample
	columns  map[string]int
	rows     int
	findings map[int64]findings
}

func newReader(r *rule.Rule, samples []sample) *reader {
	found := &reader{rule: r, samples: map[int64]sample{}, columns: map[string]int{}, findings: map[int64]findings{}}
	for _, s := range samples {
		found.samples[s.id], found.findings[s.id] = s, findings{}
	}
	return found
}

var resultColumns = []string{"server_id", "value", "subject", "detail", "severity", "sample", "ongoing"}

func (r *reader) Start(columns []schemas.Column) error {
	for i, column := range columns {
		name := strings.ToLower(column.Name)
		if !slices.Contains(resultColumns, name) {
			return fmt.Errorf("its result has a column %.80q, which means nothing to a rule; %s", column.Name, schemas.Suggest(name, resultColumns))
		}
		r.columns[name] = i
	}
	for _, name := range resultColumns[:2] {
		if _, found := r.columns[name]; !found {
			return fmt.Errorf("its result has no column %s; select one, or name one with AS", name)
		}
	}
	return nil
}

func (r *reader) Write(b *rows.Batch) error {
	if r.rows += b.Len(); r.rows > mostRows {
		return fmt.Errorf("it gives over %d rows; group them, or leave out those that are fine", mostRows)
	}
	for row := range b.Len() {
		text := func(column string) string {
			if i, given := r.columns[column]; given && !b.Vectors[i].IsNull(row) {
				return b.Vectors[i].Format(row)
			}
			return ""
		}
		id, err := strconv.ParseInt(text("server_id"), 10, 64)
		if err != nil {
			return fmt.Errorf("it gives %.80q as a server_id; select the column of that name", text("server_id"))
		}
		s, asked := r.samples[id]
		if !asked {
			continue
		}
		f, err := r.read(s, text)
		if err != nil {
			return err
		}
		if other, repeated := r.findings[id][f.subject]; !repeated || compare(r.rule, f, other) < 0 {
			r.findings[id][f.subject] = f
		}
	}
	return nil
}

func (r *reader) read(s sample, text func(column string) string) (finding, error) {
	f := finding{
		subject: channel.Cut(text("subject"), longestSubject), detail: channel.Cut(text("detail"), longestDetail), severity: text("severity"),
		sample: cmp.Or(channel.Cut(text("sample"), longestSubject), instant(s.at)), ongoing: text("ongoing") != "false",
	}
	if f.severity != "" && rule.Rank(f.severity) < 0 {
		return f, fmt.Errorf("it gives %.80q as a severity; %s", f.severity, schemas.Suggest(f.severity, rule.Severities))
	}
	value, err := strconv.ParseFloat(cmp.Or(text("value"), "NaN"), 64)
	if err != nil {
		return f, fmt.Errorf("it gives %.80q as a value; select a number", text("value"))
	}
	if !math.IsNaN(value) {
		f.value = new(max(min(value, math.MaxFloat64), -math.MaxFloat64)) // JSON has no infinity
		f.severity = cmp.Or(f.severity, r.rule.Severity(s.Settings, value))
	}
	return f, nil
}
