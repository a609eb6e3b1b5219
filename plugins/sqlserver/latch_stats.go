package sqlserver

import (
	"context"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

//go:embed latch_stats.sql
var latchStatsSQL string

type latch struct {
	LatchClass           string `doc:"The class. BUFFER is every page latch."`
	WaitingRequestsCount int64  `tidemark:",counter" unit:"waits" doc:"Waits that began."`
	WaitTimeMs           int64  `tidemark:",counter" unit:"ms" doc:"Time spent waiting."`
	MaxWaitTimeMs        int64  `unit:"ms" doc:"The longest wait since the counters started."`
	sinceStart
}

var latchStats = builtin[latch]{
	Declaration: sdk.Declaration{
		Name: "latch_stats", Description: "Time spent waiting for each class of latch.",
		Kind: sdk.Counters, Interval: time.Minute, Key: []string{"latch_class"}, Epoch: "counted_since",
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: statement("latch_stats", startedSQL+latchStatsSQL),
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[latch]) error {
		return eachSinceStart(ctx, s, run, startedSQL+latchStatsSQL, func(row latch, epoch sinceStart) error {
			row.sinceStart = epoch
			return rows.Add(row)
		})
	},
}
