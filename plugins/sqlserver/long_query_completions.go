package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

type completion struct {
	EventTime sql.Null[time.Time] `doc:"When the request ended."`
	EventType string              `doc:"rpc_completed for a call, sql_batch_completed for a batch."`
	caller
	DurationUs    sql.Null[int64]  `unit:"us" doc:"How long it ran."`
	CPUTimeUs     sql.Null[int64]  `unit:"us" doc:"Its processor time."`
	LogicalReads  sql.Null[int64]  `unit:"pages" doc:"Pages that it read."`
	PhysicalReads sql.Null[int64]  `unit:"pages" doc:"Pages that it read from disk."`
	Writes        sql.Null[int64]  `unit:"pages" doc:"Pages that it changed."`
	RowCount      sql.Null[int64]  `unit:"rows" doc:"Rows that it returned or changed."`
	Result        sql.Null[string] `doc:"OK, Error, or Abort for one that was cancelled."`
	ObjectName    sql.Null[string] `doc:"The procedure that was called."`
	QueryText     sql.Null[string] `doc:"The call with its arguments, or the batch."`
	EventSequence sql.Null[int64]  `doc:"Its number since the event session started."`
	eventIdentity
}

const longQueryFilter = "\n        ACTION (" + callerActions + ")\n        WHERE duration >= 2000000)"

var longQuerySource = eventSource{
	// The last is for a session that the option `session` names.
	types: []string{"rpc_completed", "sql_batch_completed", "sql_statement_completed"}, own: "tidemark_long_queries",
	events: "ADD EVENT sqlserver.rpc_completed (" + longQueryFilter + ",\n    ADD EVENT sqlserver.sql_batch_completed (" + longQueryFilter,
}

var longQueryCompletions = builtin[completion]{
	Declaration: sdk.Declaration{
		Name: "long_query_completions", Description: "Calls and batches that ran for 2 seconds or more. It needs an event session.",
		Kind: sdk.Events, Interval: time.Minute, Disabled: true, PerDatabase: "database_name", Key: []string{"event_hash", "occurrence"},
		Watermark: sdk.Watermark{Column: "event_time", FirstRun: "10m"},
		Requires:  schemas.Requires{Grants: serverState},
	},
	serverWide: true, scripts: longQuerySource.scripts(), statements: longQuerySource.statements,
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[completion]) error {
		seen := occurrences{}
		reader := eventReader{server: s, eventSource: longQuerySource, run: run, restart: seen.restart, use: func(e xevent.Event) error {
			text := cmp.Or(e.Text("statement"), e.Text("batch_text"), e.Text("sql_text"))
			if sentByTidemark(text) {
				return nil
			}
			return rows.Add(completion{
				EventTime: e.At, EventType: e.Name, caller: callerOf(e, run.Database), DurationUs: e.Int("duration"), CPUTimeUs: e.Int("cpu_time"),
				LogicalReads: e.Int("logical_reads"), PhysicalReads: e.Int("physical_reads"), Writes: e.Int("writes"), RowCount: e.Int("row_count"),
				Result: nonZero(e.Text("result")), ObjectName: nonZero(e.Text("object_name")), QueryText: nonZero(text),
				EventSequence: e.Int("event_sequence"), eventIdentity: seen.identify(e),
			})
		}}
		return reader.read(ctx)
	},
}
