package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed blocked_process_threshold.sql
var blockedThresholdSQL string

type blockedReport struct {
	EventTime       sql.Null[time.Time] `doc:"When the server made the report."`
	DatabaseName    sql.Null[string]    `doc:"The database of the wait."`
	ReportHash      string              `doc:"A digest of the report."`
	WaitID          string              `doc:"The same in every report of one wait. Count waits by it, not by rows."`
	MonitorLoop     sql.Null[int64]     `doc:"The same in the reports that the server made together, which form a chain."`
	WaitTimeMs      int64               `unit:"ms" doc:"How long the wait had lasted."`
	WaitResource    sql.Null[string]    `doc:"What the wait is for, by id."`
	ContendedObject sql.Null[string]    `doc:"The table that wait_resource belongs to, where that could be looked up."`
	LockMode        sql.Null[string]    `doc:"The lock that is wanted."`

	BlockedSessionID      sql.Null[int64]  `doc:"The session that waits."`
	BlockedECID           int64            `doc:"Its task within a parallel query, or 0."`
	BlockedLoginName      sql.Null[string] `doc:"Its login."`
	BlockedHostName       sql.Null[string] `doc:"Its client machine."`
	BlockedProgramName    sql.Null[string] `doc:"Its client program."`
	BlockedIsolationLevel sql.Null[string] `doc:"Its isolation level."`
	BlockedText           sql.Null[string] `doc:"The batch that its client sent."`

	BlockingSessionID        sql.Null[int64]  `doc:"The session that it waits for."`
	BlockingECID             int64            `doc:"The blocker's task within a parallel query, or 0."`
	BlockingStatus           sql.Null[string] `doc:"The blocker's status. One that is sleeping has left a transaction open."`
	BlockingOpenTransactions int64            `unit:"transactions" doc:"How deeply the blocker's transactions nest."`
	BlockingLoginName        sql.Null[string] `doc:"The blocker's login."`
	BlockingHostName         sql.Null[string] `doc:"The blocker's client machine."`
	BlockingProgramName      sql.Null[string] `doc:"The blocker's client program."`
	BlockingIsolationLevel   sql.Null[string] `doc:"The blocker's isolation level."`
	BlockingText             sql.Null[string] `doc:"The blocker's last batch, which need not be the one that took the lock."`

	ReportXML string `doc:"The report."`
}

var blockedSource = eventSource{types: []string{"blocked_process_report"}, own: "tidemark_blocking", events: "ADD EVENT sqlserver.blocked_process_report"}

const setBlockedThreshold = "EXEC sp_configure 'show advanced options', 1; RECONFIGURE; EXEC sp_configure 'blocked process threshold (s)', 5; RECONFIGURE"

var blockedProcessReport = builtin[blockedReport]{
	Declaration: sdk.Declaration{
		Name: "blocked_process_report", Table: "blocked_process_reports",
		Description: "Both sides of each wait for a lock that passed the blocked process threshold. It needs an event session.",
		Kind:        sdk.Events, Interval: time.Minute, PerDatabase: "database_name", Key: []string{"report_hash"},
		Watermark: sdk.Watermark{Column: "event_time", FirstRun: "10m"},
		Requires:  schemas.Requires{Grants: serverState},
	},
	serverWide: true, scripts: append(blockedSource.scripts(), sdk.Grant{SQL: setBlockedThreshold, Optional: true}),
	statements: func(d mssql.Detail) []sdk.Statement {
		all := append(blockedSource.statements(d), namerStatements(d)...)
		if isAzureSQL(d) {
			return all
		}
		return append(all, mssql.Statement("blocked_process_threshold", blockedThresholdSQL))
	},
	collect: collectBlockedReports,
}

func collectBlockedReports(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[blockedReport]) error {
	names := newNamer(s)
	reader := eventReader{server: s, eventSource: blockedSource, run: run, use: func(e xevent.Event) error {
		b := xevent.BlockingIn(e.Node)
		return names.once([]xevent.Place{b.Contended, b.Blocked.Called, b.Blocking.Called}, len(e.Node.XML()), func() error {
			b.Blocked, b.Blocking = names.named(b.Blocked), names.named(b.Blocking)
			return rows.Add(blockedReportOf(e, b, run.Database, names.names[b.Contended]))
		})
	}}
	err := reader.read(ctx)
	if err == nil {
		err = names.finish(ctx, run)
	}
	if err != nil || run.RowCount() > 0 || isAzureSQL(s.is) { // whose threshold is fixed
		return err
	}
	return checkBlockedThreshold(ctx, s)
}

// checkBlockedThreshold keeps a server that makes no reports from passing for one without blocking.
func checkBlockedThreshold(ctx context.Context, s server) error {
	return s.Query(ctx, blockedThresholdSQL, func(rows *mssql.Rows) error {
		threshold, err := mssql.One[struct{ Seconds int64 }](rows)
		if err != nil || threshold.Seconds > 0 {
			return err
		}
		fix := "run: " + setBlockedThreshold
		if s.is.RDS {
			fix = "set it to 5 in the parameter group"
		}
		return sdk.Errorf(sdk.NotApplicable, "the server reports no blocking while its blocked process threshold is 0; %s", fix)
	})
}

func blockedReportOf(e xevent.Event, b xevent.Blocking, database, contended string) blockedReport {
	report, blocked, blocking := cmp.Or(b.Report, e.Node), b.Blocked, b.Blocking
	return blockedReport{
		EventTime: e.At, DatabaseName: nonZero(cmp.Or(database, e.Text("database_name"), blocked.Database)), ReportHash: xevent.Hash(report),
		WaitID: b.WaitID, MonitorLoop: b.MonitorLoop, WaitTimeMs: blocked.WaitTimeMs, WaitResource: nonZero(blocked.WaitResource),
		ContendedObject: nonZero(contended), LockMode: nonZero(cmp.Or(blocked.LockMode, e.Text("lock_mode"))),

		BlockedSessionID: nonZero(blocked.SessionID), BlockedECID: blocked.ECID, BlockedLoginName: nonZero(blocked.Login),
		BlockedHostName: nonZero(blocked.Host), BlockedProgramName: nonZero(blocked.Program),
		BlockedIsolationLevel: nonZero(blocked.IsolationLevel), BlockedText: nonZero(blocked.Text),

		BlockingSessionID: nonZero(blocking.SessionID), BlockingECID: blocking.ECID, BlockingStatus: nonZero(blocking.Status),
		BlockingOpenTransactions: blocking.Transactions, BlockingLoginName: nonZero(blocking.Login),
		BlockingHostName: nonZero(blocking.Host), BlockingProgramName: nonZero(blocking.Program),
		BlockingIsolationLevel: nonZero(blocking.IsolationLevel), BlockingText: nonZero(blocking.Text),

		ReportXML: report.XML(),
	}
}
