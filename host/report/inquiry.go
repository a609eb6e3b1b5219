// Package report puts the shared questions about one server and one range of time, for `report` and for MCP.
//
// An empty answer says whether nothing happened or nothing was collected. Start at [Open].
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// Section is a named answer, with its times in the range's zone.
type Section struct {
	Name string
	questions.Answer
	// Notes say what the rows alone would hide.
	Notes []string
}

// Inquiry is about one server, or with no Server about all.
type Inquiry struct {
	Server string
	Range
	service.Collection
	source service.Questions
}

// Open finds the server and reads the range.
func Open(ctx context.Context, source service.Questions, server string, when When, now time.Time) (*Inquiry, error) {
	return OpenWith(ctx, source, service.CollectionRequest{Server: server}, when, now)
}

// OpenWith can ask for the server's health too.
func OpenWith(ctx context.Context, source service.Questions, request service.CollectionRequest, when When, now time.Time) (*Inquiry, error) {
	collection, err := source.Collection(ctx, request)
	if err != nil {
		return nil, err
	}
	i := &Inquiry{Server: request.Server, Collection: collection, source: source}
	var zone Zone
	if strings.EqualFold(when.Zone, ServerZone) {
		zone, err = i.serverZone(ctx, when, now)
	} else {
		zone, err = NamedZone(when.Zone)
	}
	if err == nil {
		i.Range, err = when.Range(zone, now)
	}
	return i, err
}

func (i *Inquiry) serverZone(ctx context.Context, when When, now time.Time) (Zone, error) {
	if i.Server == "" {
		return Zone{}, errors.New("the zone server needs a server; name one, or give a zone such as America/New_York")
	}
	unknown := fmt.Errorf("the time zone of server %q was not collected around that time; give it by name, such as America/New_York", i.Server)
	if !i.Answers("clock") {
		return Zone{}, unknown
	}
	// Read as UTC, the range is within two days of the one that is meant.
	from, to, err := when.ends(zoneOf("UTC", time.UTC), now)
	if err != nil {
		return Zone{}, err
	}
	ends := []time.Time{from, to}
	slices.SortFunc(ends, time.Time.Compare)
	answer, err := i.source.Ask(ctx, questions.Request{Question: "clock", Server: i.Server, From: ends[0].Add(-2 * day), To: ends[1].Add(2 * day)})
	zone, known := observedZone(answer.Records())
	if err == nil && !known {
		err = unknown
	}
	return zone, err
}

// Answers reports whether the server's engine has a question.
func (i *Inquiry) Answers(question string) bool {
	_, err := questions.Find(i.Engine, question)
	return err == nil
}

// Ask puts a question about the inquiry's server and range.
func (i *Inquiry) Ask(ctx context.Context, request questions.Request) (Section, error) {
	if !i.Answers(request.Question) {
		return Section{Name: request.Question, Notes: []string{fmt.Sprintf("Not collected: a server of the engine %s has no such data.", i.Engine)}}, nil
	}
	request.Server, request.From, request.To = i.Server, cmp.Or(request.From, i.From), i.To
	answer, err := i.source.Ask(ctx, request)
	if err != nil {
		return Section{}, err
	}
	for c, column := range answer.Columns {
		for _, row := range answer.Rows {
			if column.Type == schemas.TimestampTZ && row[c] != nil {
				row[c] = i.Zone.In(instantOf(row[c])).Format(time.RFC3339Nano)
			}
		}
	}
	section := Section{Name: request.Question, Answer: answer}
	if why := i.whyEmpty(answer); why != "" && len(answer.Rows) == 0 {
		section.Notes = []string{why}
	}
	return section, nil
}

// streamOf finds the stream that says most about a table.
func (i *Inquiry) streamOf(table string) (stream service.StreamStatus, found bool) {
	telling := func(s service.StreamStatus) int {
		return slices.Index([]bool{s.Failing, s.Status == schemas.OK, true}, true)
	}
	for _, c := range i.Collectors {
		if c.Table != strings.TrimSuffix(table, schemas.TextViewSuffix) {
			continue
		}
		for _, s := range i.Streams {
			if s.Collector == c.Collector && (!found || telling(s) < telling(stream)) {
				stream, found = s, true
			}
		}
	}
	return stream, found
}

func (i *Inquiry) whyEmpty(answer questions.Answer) string {
	table := answer.Reads[0]
	if slices.Contains(schemas.HostTables, table) || strings.HasPrefix(table, schemas.HostPrefix) {
		return ""
	}
	switch stream, found := i.streamOf(table); {
	case !found || len(answer.Missing) > 0:
		return fmt.Sprintf("Not collected: no collector fills %s for this server.", strings.TrimSuffix(table, schemas.TextViewSuffix))
	case stream.Failing:
		return fmt.Sprintf("%s is failing now: %s", stream.Collector, stream.Message)
	case stream.Status == service.Pending:
		return fmt.Sprintf("Not collected: %s has not run yet.", stream.Collector)
	case stream.Status != schemas.OK:
		return fmt.Sprintf("Not collected by %s: %s", stream.Collector, cmp.Or(stream.Message, "it does not apply here"))
	}
	return ""
}
