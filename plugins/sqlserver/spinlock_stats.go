package sqlserver

import (
	"context"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

//go:embed spinlock_stats.sql
var spinlockStatsSQL string

type spinlock struct {
	Name        string `doc:"The type of spinlock."`
	Collisions  int64  `tidemark:",counter" unit:"collisions" doc:"Times that a thread found one held."`
	Spins       int64  `tidemark:",counter" unit:"spins" doc:"Loops that threads ran while they waited."`
	SleepTimeMs int64  `tidemark:",counter" unit:"ms" doc:"Time that they slept after backing off."`
	Backoffs    int64  `tidemark:",counter" unit:"backoffs" doc:"Times that they stopped spinning and yielded."`
	sinceStart
}

var spinlockStats = builtin[spinlock]{
	Declaration: sdk.Declaration{
		Name: "spinlock_stats", Description: "Contention for each type of spinlock.",
		Kind: sdk.Counters, Interval: time.Minute, Key: []string{"name"}, Epoch: "counted_since",
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: statement("spinlock_stats", startedSQL+spinlockStatsSQL),
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[spinlock]) error {
		return eachSinceStart(ctx, s, run, startedSQL+spinlockStatsSQL, func(row spinlock, epoch sinceStart) error {
			row.sinceStart = epoch
			return rows.Add(row)
		})
	},
}
