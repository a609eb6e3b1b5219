package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

//go:embed memory_grant_stats.sql
var memoryGrantsSQL string

type semaphore struct {
	PoolID              int64           `doc:"The resource pool."`
	ResourceSemaphoreID int64           `doc:"0 for regular grants, 1 for small ones."`
	TargetMemoryKB      sql.Null[int64] `unit:"kB" doc:"Memory that it aims to grant at most."`
	TotalMemoryKB       sql.Null[int64] `unit:"kB" doc:"Memory that it holds."`
	AvailableMemoryKB   sql.Null[int64] `unit:"kB" doc:"Memory free for new grants."`
	GrantedMemoryKB     sql.Null[int64] `unit:"kB" doc:"Memory granted to queries."`
	UsedMemoryKB        sql.Null[int64] `unit:"kB" doc:"The part of that in use."`
	GranteeCount        sql.Null[int64] `unit:"queries" doc:"Queries that hold a grant."`
	WaiterCount         sql.Null[int64] `unit:"queries" doc:"Queries that wait for one."`
	TimeoutErrorCount   sql.Null[int64] `tidemark:",counter" unit:"errors" doc:"Waits for a grant that timed out."`
	ForcedGrantCount    sql.Null[int64] `tidemark:",counter" unit:"grants" doc:"Grants cut to the minimum after a wait."`
	SampledAt           time.Time       `doc:"The server's clock. It makes every run store the levels, changed or not."`
	sinceStart
}

var memoryGrantStats = builtin[semaphore]{
	Declaration: sdk.Declaration{
		Name: "memory_grant_stats", Description: "Query memory granted and awaited in each resource pool.",
		Kind: sdk.Counters, Interval: time.Minute, Key: []string{"pool_id", "resource_semaphore_id"}, Epoch: "counted_since",
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: statement("memory_grant_stats", startedSQL+memoryGrantsSQL),
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[semaphore]) error {
		return eachSinceStart(ctx, s, run, startedSQL+memoryGrantsSQL, func(row semaphore, epoch sinceStart) error {
			row.SampledAt, row.sinceStart = s.Now, epoch
			return rows.Add(row)
		})
	},
}
