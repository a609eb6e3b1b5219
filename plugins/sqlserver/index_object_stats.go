package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed index_object_stats.sql
var indexStatsSQL string

type indexUse struct {
	DatabaseName   string           `doc:"The database."`
	ObjectID       int64            `doc:"The table's or view's id."`
	IndexID        int64            `doc:"0 for a heap, 1 for the clustered index."`
	SchemaName     string           `doc:"The table's schema."`
	TableName      string           `doc:"The table or view."`
	IndexName      sql.Null[string] `doc:"The index. NULL for a heap."`
	TypeDesc       string           `doc:"Such as HEAP, CLUSTERED or NONCLUSTERED."`
	IsUnique       bool             `doc:"It enforces uniqueness, and so has a use even if nothing reads it."`
	IsPrimaryKey   bool             `doc:"It is the primary key's."`
	IsDisabled     bool             `doc:"It is disabled."`
	PartitionCount sql.Null[int64]  `unit:"partitions" doc:"Its partitions."`
	RowCount       sql.Null[int64]  `unit:"rows" doc:"Its rows."`
	ReservedKB     sql.Null[int64]  `unit:"kB" doc:"Space set aside for it."`
	UsedKB         sql.Null[int64]  `unit:"kB" doc:"The part of that in use."`

	UserSeeks      int64               `tidemark:",counter" unit:"statements" doc:"Statements that sought in it."`
	UserScans      int64               `tidemark:",counter" unit:"statements" doc:"Statements that scanned it."`
	UserLookups    int64               `tidemark:",counter" unit:"statements" doc:"Statements that looked rows up in it."`
	UserUpdates    int64               `tidemark:",counter" unit:"statements" doc:"Statements that changed it."`
	LastUserSeek   sql.Null[time.Time] `tidemark:",timestamp" doc:"The last seek, by the server's wall clock."`
	LastUserScan   sql.Null[time.Time] `tidemark:",timestamp" doc:"The last scan."`
	LastUserLookup sql.Null[time.Time] `tidemark:",timestamp" doc:"The last lookup."`
	LastUserUpdate sql.Null[time.Time] `tidemark:",timestamp" doc:"The last change."`

	// These restart whenever the index's metadata leaves the cache. As counters they would void the deltas of those above.
	ForwardedFetches  sql.Null[int64] `unit:"rows" doc:"Heap rows read through a forwarding pointer, since its metadata was last cached."`
	LockWaitMs        sql.Null[int64] `unit:"ms" doc:"Time spent waiting for its row and page locks since then."`
	LockEscalations   sql.Null[int64] `unit:"escalations" doc:"Times that its locks were escalated since then."`
	PageLatchWaitMs   sql.Null[int64] `unit:"ms" doc:"Time spent waiting for latches on its pages since then."`
	PageIOLatchWaitMs sql.Null[int64] `unit:"ms" doc:"Time spent waiting for its pages to be read since then."`

	SampledAt time.Time `doc:"The server's clock. It makes every run store an index, even one that nothing uses."`
	sinceStart
}

var indexObjectStats = builtin[indexUse]{
	Declaration: sdk.Declaration{
		Name: "index_object_stats", Description: "The size and use of each index and heap.",
		Kind: sdk.Counters, Interval: 24 * time.Hour, Timeout: 5 * time.Minute, Retention: 90 * 24 * time.Hour,
		PerDatabase: "database_name", Key: []string{"object_id", "index_id"}, Epoch: "counted_since",
		Requires: schemas.Requires{Grants: []string{"VIEW SERVER STATE", "VIEW ANY DEFINITION"}},
	},
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("index_object_stats", indexStatsFor(d))}
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[indexUse]) error {
		return eachSinceStart(ctx, s, run, indexStatsFor(s.is), func(row indexUse, epoch sinceStart) error {
			row.DatabaseName, row.SampledAt, row.sinceStart = run.Database, s.Now, epoch
			return rows.Add(row)
		})
	},
}

func indexStatsFor(d mssql.Detail) string {
	if isAzureSQL(d) {
		return unknownStartSQL + indexStatsSQL
	}
	return startedSQL + indexStatsSQL
}
