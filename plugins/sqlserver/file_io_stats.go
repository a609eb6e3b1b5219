package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed file_io_stats.sql
	fileIOSQL string
	//go:embed file_io_stats_azure.sql
	azureFileIOSQL string
)

type fileIO struct {
	DatabaseName  string           `doc:"The database."`
	FileID        int64            `doc:"The file's id in its database."`
	FileName      sql.Null[string] `doc:"Its logical name."`
	FileType      sql.Null[string] `doc:"ROWS or LOG."`
	PhysicalName  sql.Null[string] `doc:"Its path."`
	SizeBytes     sql.Null[int64]  `unit:"bytes" doc:"Its size. NULL for a Hyperscale log."`
	Reads         int64            `tidemark:",counter" unit:"reads" doc:"Reads issued."`
	ReadBytes     int64            `tidemark:",counter" unit:"bytes" doc:"Bytes read."`
	ReadStallMs   int64            `tidemark:",counter" unit:"ms" doc:"Time spent waiting for reads. Over reads, it is the latency."`
	ReadQueuedMs  int64            `tidemark:",counter" unit:"ms" doc:"The part of that which I/O governance imposed."`
	Writes        int64            `tidemark:",counter" unit:"writes" doc:"Writes issued."`
	WriteBytes    int64            `tidemark:",counter" unit:"bytes" doc:"Bytes written."`
	WriteStallMs  int64            `tidemark:",counter" unit:"ms" doc:"Time spent waiting for writes."`
	WriteQueuedMs int64            `tidemark:",counter" unit:"ms" doc:"The part of that which I/O governance imposed."`
	sinceStart
}

var fileIOStats = builtin[fileIO]{
	Declaration: sdk.Declaration{
		Name: "file_io_stats", Description: "Reads, writes and their stalls for each database file.",
		Kind: sdk.Counters, Interval: time.Minute, PerDatabase: "database_name", Key: []string{"database_name", "file_id"}, Epoch: "counted_since",
		Rollup: []string{
			"database_name", "file_id", "file_name", "file_type", "reads", "read_bytes", "read_stall_ms", "writes", "write_bytes", "write_stall_ms",
		},
		Requires: schemas.Requires{Grants: []string{"VIEW SERVER STATE", "VIEW ANY DATABASE", "VIEW ANY DEFINITION"}},
	},
	serverWide: true,
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("file_io_stats", fileIOFor(d))}
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[fileIO]) error {
		return eachSinceStart(ctx, s, run, fileIOFor(s.is), func(f fileIO, epoch sinceStart) error {
			f.DatabaseName, f.sinceStart = cmp.Or(run.Database, f.DatabaseName), epoch
			return rows.Add(f)
		})
	},
}

func fileIOFor(d mssql.Detail) string {
	if isAzureSQL(d) {
		return unknownStartSQL + azureFileIOSQL
	}
	return startedSQL + fileIOSQL
}
