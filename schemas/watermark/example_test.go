package watermark_test

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// The second run is asked for the last two minutes again, and knows which of those rows it has.
func Example() {
	rule := watermark.NewRule(&schemas.Declaration{
		Kind: schemas.Events, Key: []string{"id"}, Watermark: schemas.Watermark{Column: "at", Cacheable: true},
		Columns: []schemas.Column{{Name: "id", Type: schemas.Int64}, {Name: "at", Type: schemas.TimestampTZ}},
	})
	now := time.Date(2026, 11, 1, 12, 10, 0, 0, time.UTC)
	source, last := rows.NewBatch(rule.Columns), watermark.Outcome{Position: watermark.Start()}
	for _, written := range [][]string{{"12:00", "12:05"}, {"12:04", "12:06"}} {
		for _, at := range written {
			_ = source.AppendRow(source.Len()+1, "2026-11-01T"+at+":00Z")
		}
		run := rule.Begin(last.Position, last.Recent, now)
		for row, verdict := range run.Sift(source).Verdicts {
			fmt.Printf("%s: %s\n", rule.Describe(source, row), verdict)
		}
		last = run.Finish(nil, now, time.Time{})
		fmt.Println("mark:", last.Position.Frame.Format(last.Position.Mark))
	}
	// Output:
	// id=1, at=2026-11-01T12:00:00Z: new
	// id=2, at=2026-11-01T12:05:00Z: new
	// mark: 2026-11-01T12:05:00Z
	// id=1, at=2026-11-01T12:00:00Z: before since
	// id=2, at=2026-11-01T12:05:00Z: already stored, by the cache
	// id=3, at=2026-11-01T12:04:00Z: needs a look-up
	// id=4, at=2026-11-01T12:06:00Z: new
	// mark: 2026-11-01T12:06:00Z
}

func ExampleDeltas() {
	rule := watermark.NewRule(&schemas.Declaration{
		Kind: schemas.Counters, Key: []string{"wait"},
		Columns: []schemas.Column{{Name: "wait", Type: schemas.Text}, {Name: "ms", Type: schemas.Int64, Counter: true}},
	})
	var baselines watermark.Baselines
	for minute, reading := range []int{1000, 1100, 5, 25} { // the server restarts before the third
		b := rows.NewBatch(rule.Columns)
		_ = b.AppendRow("lock", reading)
		deltas, _ := rule.BeginDeltas(baselines, time.Date(2026, 11, 1, 12, minute, 0, 0, time.UTC))
		fmt.Println(deltas.Sift(b).Batch.Describe(0, []int{1, 2, 3}))
		baselines, _ = deltas.Finish(watermark.NoClock)
	}
	// Output:
	// ms=1000, ms_delta=NULL, interval_seconds=NULL
	// ms=1100, ms_delta=100, interval_seconds=60
	// ms=5, ms_delta=NULL, interval_seconds=60
	// ms=25, ms_delta=20, interval_seconds=60
}
