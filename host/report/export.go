package report

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Write gives a section's rows in one of [output.Formats], with all their columns. Times keep their offset.
func (s *Section) Write(w io.Writer, format string) error {
	columns := slices.Clone(s.Columns)
	for c := range columns {
		isNumber := func(row []any) bool { _, ok := row[c].(float64); return ok }
		switch {
		case columns[c].Type == schemas.Bool:
		case slices.ContainsFunc(s.Rows, isNumber):
			columns[c].Type = schemas.Float64
		default:
			columns[c].Type = schemas.Text
		}
	}
	batch := rows.NewBatch(columns)
	for _, row := range s.Rows {
		if err := batch.AppendRow(row...); err != nil {
			return err
		}
	}
	writer, err := output.New(format, w)
	if err != nil || len(columns) == 0 {
		return err
	}
	if err := writer.Start(columns); err != nil {
		return err
	}
	if err := writer.Write(batch); err != nil {
		return err
	}
	return writer.Close()
}

// Document is a report as JSON.
type Document struct {
	Server   string                     `json:"server"`
	Engine   string                     `json:"engine"`
	From     time.Time                  `json:"from"`
	To       time.Time                  `json:"to"`
	Sections map[string]DocumentSection `json:"sections"`
}

// DocumentSection has an object for each row.
type DocumentSection struct {
	Rows      json.RawMessage `json:"rows"`
	Truncated bool            `json:"truncated"`
	Notes     []string        `json:"notes"`
}

// Document puts sections together.
func (i *Inquiry) Document(sections []Section) (Document, error) {
	document := Document{i.Server, i.Engine, i.Zone.In(i.From), i.Zone.In(i.To), map[string]DocumentSection{}}
	for _, section := range sections {
		var encoded bytes.Buffer
		if len(section.Rows) == 0 {
			encoded.WriteString("[]")
		} else if err := section.Write(&encoded, "json"); err != nil {
			return document, err
		}
		document.Sections[section.Name] = DocumentSection{encoded.Bytes(), section.Truncated, append([]string{}, section.Notes...)}
	}
	return document, nil
}
