package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// RewindRequest moves one mark back to a time or an id.
type RewindRequest struct {
	StreamRequest
	To string
}

// Rewound is a mark before and after. Seal is set if it keeps out some of what the next run asks for.
type Rewound struct {
	From string `json:"from"`
	To   string `json:"to"`
	Seal string `json:"seal,omitempty"`
}

// Rewind moves one mark back. The next run reads from there, and stores only what the table lacks.
func (h *Host) Rewind(ctx context.Context, request RewindRequest) (Rewound, error) {
	h.work.RLock()
	defer h.work.RUnlock()
	c, err := h.Catalog(ctx)
	if err != nil {
		return Rewound{}, err
	}
	streams, err := h.streams(ctx, c, request.StreamRequest)
	if err != nil {
		return Rewound{}, err
	}
	stream := streams[0]
	switch {
	case !stream.Kind.Watermarked():
		return Rewound{}, fmt.Errorf("collector %q is of kind %s, which keeps no mark; only events and upserts can be rewound", request.Collector, stream.Kind)
	case len(streams) > 1:
		return Rewound{}, fmt.Errorf("collector %q has a mark for each database; add --database with one of: %s", request.Collector, strings.Join(databasesOf(streams), ", "))
	}
	_, r, err := h.ready(ctx)
	if err != nil {
		return Rewound{}, err
	}
	d, _ := c.Collector(request.Collector) // found above
	rule := watermark.NewRule(d)
	before, after, err := r.Rewind(ctx, request.Server, rule, stream.Database, func(frame watermark.Frame) (watermark.Point, error) {
		return parsePoint(request.To, frame)
	})
	if err != nil {
		return Rewound{}, fmt.Errorf("server %q, collector %q: %w", request.Server, request.Collector, err)
	}
	frame := rule.FrameOf(after)
	rewound := Rewound{From: frame.Format(before.Mark), To: frame.Format(after.Mark)}
	if frame != rule.ColumnFrame || after.Seal >= after.Mark {
		rewound.Seal = rule.ColumnFrame.Format(after.Seal)
	}
	return rewound, nil
}

func parsePoint(text string, frame watermark.Frame) (watermark.Point, error) {
	if frame == watermark.NoFrame {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("its mark is an id, and %q is not a whole number", text)
		}
		return max(watermark.Point(id), watermark.Every), nil
	}
	t, zoned, err := rows.ParseTime(text)
	if err == nil && zoned && frame == watermark.Local {
		return 0, fmt.Errorf("its mark is the server's local time, which has no zone; write it as that clock shows it, such as %s", t.Format(rows.LocalLayout))
	}
	return watermark.At(t), err
}
