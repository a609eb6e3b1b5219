package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
)

// Questions is what the dashboard, the command line and MCP read. None of it writes.
type Questions interface {
	Ask(context.Context, questions.Request) (questions.Answer, error)
	Fleet(context.Context, struct{}) (Fleet, error)
	Collection(context.Context, CollectionRequest) (Collection, error)
}

// questionSlots are beside the host's slots for queries, so that runaway statements cannot shut the questions out.
var questionSlots = make(chan struct{}, 2)

// Ask answers one question, about a server of the config or about all those of an engine.
func (h *Host) Ask(ctx context.Context, request questions.Request) (answer questions.Answer, err error) {
	c, err := h.Catalog(ctx)
	if err != nil {
		return answer, err
	}
	if err := request.Complete(h.options.Runner.Now()); err != nil {
		return answer, err
	}
	q, err := findQuestion(c, request)
	if err != nil {
		return answer, err
	}
	select {
	case h.queries <- struct{}{}:
		defer func() { <-h.queries }()
	case questionSlots <- struct{}{}:
		defer func() { <-questionSlots }()
	case <-time.After(questions.Timeout):
		return answer, fmt.Errorf("%d other queries have kept the store busy for %s; end one, or try again", maxQueries, questions.Timeout)
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
	store, err := h.open(ctx, false)
	if err != nil {
		return answer, err
	}
	id, err := questions.ServerID(ctx, store, request.Server)
	if err != nil {
		return answer, err
	}
	return q.Ask(ctx, store, request, id, c.Collectors)
}

func findQuestion(c *catalog.Catalog, request questions.Request) (questions.Question, error) {
	engine := request.Engine
	if request.Server != "" {
		if err := c.Config.HasServer(request.Server); err != nil {
			return questions.Question{}, err
		}
		engine = engines(c)[request.Server]
	}
	if request.Collector == "" {
		return questions.Find(engine, request.Question)
	}
	d, err := c.Collector(request.Collector)
	if err != nil {
		return questions.Question{}, err
	}
	return questions.Declared(d, request.Question, request.Name)
}

// engines gives the engine of each server that has a collector.
func engines(c *catalog.Catalog) map[string]string {
	byServer := make(map[string]string, len(c.Config.Servers))
	for _, job := range c.Jobs {
		byServer[job.Server] = job.Engine
	}
	return byServer
}

// CollectionRequest names one server, or none for all.
type CollectionRequest struct {
	Server string `json:"server"`
	// Health asks for that server's health too.
	Health bool `json:"health,omitempty"`
}

// Collection is how collection is going, and what is collected.
type Collection struct {
	Status
	// Engine is the server's, if one was named.
	Engine string `json:"engine"`
	// Collectors is the census or, for one server, the collectors that it has.
	Collectors []Described `json:"collectors"`
	// Health is a fleet of the one server, if it was asked for.
	Health Fleet `json:"health,omitzero"`
}

// Described is what a reader needs to know of a collector's table.
type Described struct {
	schemas.CensusEntry
	Description     string           `json:"description"`
	IntervalSeconds float64          `json:"interval_seconds"`
	Columns         []schemas.Column `json:"columns"`
	// Measures are the columns that [questions.SeriesQuestion] can draw, and Rolled those that it can from a rollup.
	Measures []string `json:"measures"`
	Rolled   []string `json:"rolled"`
}

// Collection lists streams and collectors.
func (h *Host) Collection(ctx context.Context, request CollectionRequest) (Collection, error) {
	c, err := h.Catalog(ctx)
	if err == nil && request.Server != "" {
		err = c.Config.HasServer(request.Server)
	}
	if err != nil {
		return Collection{}, err
	}
	status, err := h.Streams(ctx)
	if err != nil {
		return Collection{}, err
	}
	status.Streams = slices.DeleteFunc(status.Streams, func(s StreamStatus) bool { return request.Server != "" && s.Server != request.Server })
	collection := Collection{Status: status, Engine: engines(c)[request.Server], Collectors: []Described{}}
	if request.Health {
		collection.Health = h.judge(ctx, c, status, request.Server)
	}
	for _, d := range c.Collectors {
		if request.Server == "" || slices.ContainsFunc(status.Streams, func(s StreamStatus) bool { return s.Collector == d.Name }) {
			measures := questions.Measures(d)
			collection.Collectors = append(collection.Collectors, Described{
				CensusEntry: d.Census(), Description: d.Description, IntervalSeconds: d.Interval.Seconds(), Columns: d.Columns,
				Measures: measures, Rolled: questions.Rolled(d, measures),
			})
		}
	}
	return collection, nil
}
