package runner

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// Report says why a committed run kept or dropped its rows. Its JSON is stored with the checkpoint.
type Report struct {
	At time.Time `json:"collection_time"`
	// Warm says that the checkpoint came from the cache.
	Warm bool `json:"warm"`
	// Frame is the frame that the run asked in. Points are as [watermark.Frame.Format] writes them.
	Frame      watermark.Frame `json:"frame"`
	MarkBefore string          `json:"mark_before"`
	Since      string          `json:"since"`
	SinceID    string          `json:"since_id"`
	Seal       string          `json:"seal"`
	Horizon    string          `json:"horizon"`
	MarkAfter  string          `json:"mark_after"`
	Rows       []Finding       `json:"rows"`
}

// Finding is the rows of a run that had one verdict.
type Finding struct {
	Reason   string   `json:"reason"`
	Stored   bool     `json:"stored"`
	Count    int64    `json:"count"`
	Examples []string `json:"examples"`
}

func newReport(a *attempt, w watermark.Window, outcome watermark.Outcome, warm bool) *Report {
	after := outcome.Position
	report := &Report{
		At: a.at.UTC(), Warm: warm, Frame: w.Frame, MarkBefore: w.Frame.Format(w.Mark), Since: w.Frame.Format(w.Since),
		SinceID: watermark.NoFrame.Format(w.SinceID), Seal: a.ColumnFrame.Format(w.Seal), MarkAfter: after.Frame.Format(after.Mark),
	}
	if after.Frame != watermark.NoFrame {
		report.Horizon = after.Frame.Format(outcome.Horizon.In(after.Frame))
	}
	return report
}

func (r *Report) encode(found *findings) string {
	if r == nil {
		return ""
	}
	report := *r
	report.Rows = found.list()
	encoded, _ := json.Marshal(report) // it is plain data
	return string(encoded)
}

const maxExamples = 3

// findings counts a run's rows by verdict, and keeps the keys of the first few.
type findings struct {
	tally    watermark.Tally
	examples [len(watermark.Tally{})][]string
}

func (f *findings) add(rule *watermark.Rule, s watermark.Sifted) {
	for row, verdict := range s.Verdicts {
		if f.tally[verdict]++; f.tally[verdict] <= maxExamples && (rule.Kind.Watermarked() || verdict == watermark.Repeated) {
			f.examples[verdict] = append(f.examples[verdict], rule.Describe(s.Batch, row))
		}
	}
}

func (f findings) clone() findings {
	for i := range f.examples {
		f.examples[i] = slices.Clip(f.examples[i])
	}
	return f
}

func (f *findings) list() []Finding {
	list := []Finding{}
	for i, count := range f.tally {
		if verdict := watermark.Verdict(i); count > 0 {
			list = append(list, Finding{Reason: verdict.String(), Stored: verdict.Stored(), Count: count, Examples: f.examples[i]})
		}
	}
	return list
}
