package service

import (
	"sync"

	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Preview is the rows of one stream in a dry run.
type Preview struct {
	Columns []string     `json:"columns"`
	Rows    []PreviewRow `json:"rows"`
	// Omitted counts the rows past the limit, by reason.
	Omitted map[string]int64 `json:"omitted"`

	shown watermark.Tally
}

// PreviewRow is one row and what would become of it. Its values are text, or nil for NULL.
type PreviewRow struct {
	Stored bool      `json:"stored"`
	Reason string    `json:"reason"`
	Values []*string `json:"values"`
}

type previews struct {
	limit int64

	mu      sync.Mutex
	streams map[[3]string]*Preview
}

func newPreviews(limit int) *previews {
	return &previews{limit: int64(limit), streams: map[[3]string]*Preview{}}
}

func (p *previews) of(server, collector, database string) *Preview {
	return p.streams[[3]string{server, collector, database}]
}

func (p *previews) add(job *runner.Job, database string, s watermark.Sifted) {
	p.mu.Lock()
	defer p.mu.Unlock()
	preview := p.of(job.Server, job.Name, database)
	if preview == nil {
		preview = &Preview{Omitted: map[string]int64{}}
		for _, column := range s.Batch.Columns() {
			preview.Columns = append(preview.Columns, column.Name)
		}
		p.streams[[3]string{job.Server, job.Name, database}] = preview
	}
	for row, verdict := range s.Verdicts {
		if preview.shown[verdict]++; p.limit > 0 && preview.shown[verdict] > p.limit {
			preview.Omitted[verdict.String()]++
			continue
		}
		values := make([]*string, len(s.Batch.Vectors))
		for c := range values {
			if v := &s.Batch.Vectors[c]; !v.IsNull(row) {
				values[c] = new(v.Format(row))
			}
		}
		preview.Rows = append(preview.Rows, PreviewRow{Stored: verdict.Stored(), Reason: verdict.String(), Values: values})
	}
}
