package sqlserver

import (
	"context"
	"database/sql"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// healthOverlap allows for system_health holding events back for up to two minutes.
const healthOverlap = "5m"

var healthSource = eventSource{inHealth: true, types: []string{
	"sp_server_diagnostics_component_result", "error_reported", "wait_info", "wait_info_external",
	"memory_broker_ring_buffer_recorded", "memory_node_oom_ring_buffer_recorded",
	"scheduler_monitor_system_health_ring_buffer_recorded", "scheduler_monitor_deadlock_ring_buffer_recorded",
	"scheduler_monitor_non_yielding_ring_buffer_recorded", "scheduler_monitor_non_yielding_iocp_ring_buffer_recorded",
	"scheduler_monitor_non_yielding_rm_ring_buffer_recorded", "scheduler_monitor_stalled_dispatcher_ring_buffer_recorded",
}}

type healthEvent struct {
	EventTime sql.Null[time.Time] `doc:"When it happened. NULL where the server wrote a tick count instead."`
	EventType string              `doc:"The event's name, such as error_reported or wait_info."`
	eventIdentity
	EventXML string `doc:"The whole event."`

	SessionID   sql.Null[int64]  `doc:"The session that it happened in."`
	Component   sql.Null[string] `doc:"For diagnostics: SYSTEM, RESOURCE, QUERY_PROCESSING or IO_SUBSYSTEM."`
	State       sql.Null[string] `doc:"For diagnostics: CLEAN, WARNING or ERROR. For an error: its state."`
	ErrorNumber sql.Null[int64]  `doc:"For an error: its number."`
	Severity    sql.Null[int64]  `doc:"For an error: its severity."`
	Message     sql.Null[string] `doc:"For an error: its message."`
	WaitType    sql.Null[string] `doc:"For a long wait: its type."`
	WaitTimeMs  sql.Null[int64]  `unit:"ms" doc:"For a long wait: how long it lasted."`
	QueryText   sql.Null[string] `doc:"The batch that met the error or the wait."`
	Fields      string           `doc:"Each of the event's values by its name, as a JSON object."`
}

var systemHealthEvents = builtin[healthEvent]{
	Declaration: sdk.Declaration{
		Name: "system_health_events", Description: "Diagnostics, severe errors, long waits, and memory and scheduler events from the system_health session.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Timeout: 2 * time.Minute, Key: []string{"event_type", "event_hash", "occurrence"},
		Watermark: sdk.Watermark{Column: "event_time", Cacheable: true, Overlap: healthOverlap, FirstRun: "24h"},
		Requires:  schemas.Requires{Grants: serverState, NotOn: notOnAzure},
	},
	statements: healthSource.statements,
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[healthEvent]) error {
		seen := occurrences{}
		reader := eventReader{server: s, eventSource: healthSource, run: run, restart: seen.restart, use: func(e xevent.Event) error {
			return rows.Add(healthEventOf(e, seen.identify(e)))
		}}
		return reader.read(ctx)
	},
}

func healthEventOf(e xevent.Event, identity eventIdentity) healthEvent {
	fields := e.Fields()
	delete(fields, "callstack") // addresses that mean nothing without the server's symbols
	delete(fields, "call_stack")
	row := healthEvent{
		EventTime: e.At, EventType: e.Name, eventIdentity: identity, EventXML: e.Node.XML(), SessionID: e.Int("session_id"),
		Component: nonZero(e.Text("component")), State: nonZero(e.Text("state")), ErrorNumber: e.Int("error_number"), Severity: e.Int("severity"),
		Message: nonZero(e.Text("message")), WaitType: nonZero(e.Text("wait_type")), QueryText: nonZero(e.Text("sql_text")), Fields: asJSON(fields),
	}
	if row.WaitType.Valid { // other events count their duration in microseconds
		row.WaitTimeMs = e.Int("duration")
	}
	return row
}
