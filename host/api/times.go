package api

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark/tidemark/host/report"
)

// typedRange is what someone has typed into the page, and the zone that they chose.
type typedRange struct{ Server, Text, Zone string }

type span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// readRange reads times as `report` does. A time in the hour that autumn repeats has two readings, for the reader to choose from.
func (s *Server) readRange(ctx context.Context, typed typedRange) (readings []span, err error) {
	inquiry, err := report.Open(ctx, s.host, typed.Server, report.When{At: typed.Text, Zone: typed.Zone}, time.Now())
	if err == nil {
		return []span{{inquiry.From, inquiry.To}}, nil
	}
	ambiguous, _ := errors.AsType[report.Ambiguous](err)
	for _, reading := range ambiguous.Readings {
		readings, err = append(readings, span{reading.From, reading.To}), nil
	}
	return readings, err
}
