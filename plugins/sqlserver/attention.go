package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// caller is who sent the request that an event is about.
type caller struct {
	DatabaseName sql.Null[string] `doc:"The session's current database."`
	SessionID    sql.Null[int64]  `doc:"The session."`
	LoginName    sql.Null[string] `doc:"Its login."`
	HostName     sql.Null[string] `doc:"Its client machine."`
	ProgramName  sql.Null[string] `doc:"Its client program."`
}

// callerActions fill a caller. The sequence makes each event unlike every other.
const callerActions = "package0.event_sequence, sqlserver.database_name, sqlserver.session_id, sqlserver.server_principal_name,\n" +
	"                sqlserver.client_hostname, sqlserver.client_app_name"

func callerOf(e xevent.Event, database string) caller {
	return caller{
		DatabaseName: nonZero(cmp.Or(database, e.Text("database_name"))), SessionID: e.Int("session_id"),
		LoginName: nonZero(cmp.Or(e.Text("server_principal_name"), e.Text("username"))),
		HostName:  nonZero(e.Text("client_hostname")), ProgramName: nonZero(e.Text("client_app_name")),
	}
}

// sentByTidemark goes by the tag that opens each of its batches.
func sentByTidemark(text string) bool { return strings.Contains(text, "/* tidemark:") }

type attentionEvent struct {
	EventTime      sql.Null[time.Time] `doc:"When the request was cancelled. NULL in a row that stands for events that were lost."`
	AttentionCount int64               `unit:"events" doc:"1, or how many were lost before they could be read. Sum it for a rate."`
	caller
	RequestID        sql.Null[int64]  `doc:"The request within the session."`
	CancelDurationUs sql.Null[int64]  `unit:"us" doc:"How long the cancelling took. It is not the query's duration."`
	QueryText        sql.Null[string] `doc:"The batch that was cancelled."`
	eventIdentity
}

var attentionSource = eventSource{
	types: []string{"attention"}, own: "tidemark_attention",
	events: "ADD EVENT sqlserver.attention (\n        ACTION (" + callerActions + ", sqlserver.sql_text))",
}

var attention = builtin[attentionEvent]{
	Declaration: sdk.Declaration{
		Name: "attention", Table: "attention_events", Description: "Requests that their client cancelled or timed out. It needs an event session.",
		Kind: sdk.Events, Interval: time.Minute, PerDatabase: "database_name", Key: []string{"event_hash", "occurrence"},
		Watermark: sdk.Watermark{Column: "event_time", FirstRun: "10m"},
		Requires:  schemas.Requires{Grants: serverState},
	},
	serverWide: true, scripts: attentionSource.scripts(), statements: attentionSource.statements,
	collect: collectAttention,
}

func collectAttention(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[attentionEvent]) error {
	seen := occurrences{}
	reader := eventReader{server: s, eventSource: attentionSource, run: run, restart: seen.restart, use: func(e xevent.Event) error {
		if sentByTidemark(e.Text("sql_text")) {
			return nil
		}
		return rows.Add(attentionEvent{e.At, 1, callerOf(e, run.Database), e.Int("request_id"), e.Int("duration"), nonZero(e.Text("sql_text")), seen.identify(e)})
	}}
	if err := reader.read(ctx); err != nil || reader.lost == 0 {
		return err
	}
	// It has no stamp, so it cannot move the mark past events that are still to come.
	return rows.Add(attentionEvent{
		AttentionCount: reader.lost, caller: caller{DatabaseName: nonZero(run.Database)},
		eventIdentity: eventIdentity{fmt.Sprint("lost from ", reader.ring.Session, " by ", reader.ring.Writes), 1},
	})
}
