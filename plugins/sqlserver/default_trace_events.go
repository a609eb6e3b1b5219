package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"math"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed default_trace.sql
	defaultTraceSQL string
	//go:embed default_trace_events.sql
	defaultTraceEventsSQL string
)

type traceEvent struct {
	EventTime       sql.Null[time.Time] `tidemark:",timestamp" doc:"When it began, on the server's wall clock."`
	EndTime         sql.Null[time.Time] `tidemark:",timestamp" doc:"When it ended, if it lasted."`
	EventSequence   sql.Null[int64]     `doc:"Its number since the trace started."`
	EventClass      int64               `doc:"The trace event's id."`
	EventName       sql.Null[string]    `doc:"Its name, as in Data File Auto Grow."`
	EventSubclass   sql.Null[int64]     `doc:"The variety of that event."`
	DatabaseName    sql.Null[string]    `doc:"The database."`
	ObjectName      sql.Null[string]    `doc:"The object that was created, altered or dropped."`
	FileName        sql.Null[string]    `doc:"The file that grew or shrank."`
	SessionID       sql.Null[int64]     `doc:"The session."`
	LoginName       sql.Null[string]    `doc:"Its login."`
	TargetLoginName sql.Null[string]    `doc:"The login that a change to security was about."`
	RoleName        sql.Null[string]    `doc:"The role that it was about."`
	HostName        sql.Null[string]    `doc:"The client's machine."`
	ApplicationName sql.Null[string]    `doc:"The client's application name."`
	DurationUs      sql.Null[int64]     `unit:"us" doc:"How long it lasted."`
	IntegerData     sql.Null[int64]     `doc:"For a file that grew or shrank, the 8 kB pages."`
	ErrorNumber     sql.Null[int64]     `doc:"The error or message number."`
	Severity        sql.Null[int64]     `doc:"Its severity."`
	TextData        sql.Null[string]    `doc:"The message or statement."`
}

var defaultTraceEvents = builtin[traceEvent]{
	Declaration: sdk.Declaration{
		Name: "default_trace_events", Description: "File growth, severe errors, DDL, and changes to security and options, from the default trace.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Timeout: 2 * time.Minute, Key: []string{"event_sequence", "event_class"},
		Watermark: sdk.Watermark{Column: "event_time", NumericTwin: "event_sequence", Cacheable: true},
		Requires:  schemas.Requires{OptionalGrants: []string{"ALTER TRACE"}, NotOn: notOnAzure},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("default_trace", defaultTraceSQL), mssql.Statement("default_trace_events", defaultTraceEventsSQL)}
	},
	try: func(ctx context.Context, s server) error {
		_, err := findTrace(ctx, s)
		return err
	},
	collect: collectDefaultTrace,
}

type trace struct {
	Path      string    `json:"path"` // of the file being written
	StartTime time.Time `json:"start_time"`
}

func findTrace(ctx context.Context, s server) (t trace, err error) {
	err = s.Query(ctx, defaultTraceSQL, func(rows *mssql.Rows) error {
		t, err = mssql.One[trace](rows)
		return err
	})
	if err == nil && t.Path == "" {
		return t, sdk.Errorf(sdk.NotApplicable, "the default trace is off; to collect it, turn on the server option 'default trace enabled'")
	}
	return t, err
}

// traceState is what the last run read.
type traceState struct {
	trace
	Highest int64     `json:"highest"` // sequence number since the trace started
	Newest  time.Time `json:"newest"`  // stamp; a mark before it has been moved back
}

// Without its number, a file's name stands for the whole set.
var rolloverPattern = regexp.MustCompile(`_\d+(\.trc)$`)

func collectDefaultTrace(ctx context.Context, s server, run *sdk.Run, out *sdk.Rows[traceEvent]) error {
	current, err := findTrace(ctx, s)
	if err != nil {
		return err
	}
	last := loadState[traceState](run)
	next, sameTrace := traceState{trace: current}, last.StartTime.Equal(current.StartTime)
	if sameTrace {
		next.Highest = last.Highest
	}
	// No filter makes the server read less of a file, so the older files are opened only when they can hold something new.
	path, sequenceStart := current.Path, time.Time{}
	wholeSet := last.Path != current.Path || !sameTrace || run.Mark.Before(last.Newest)
	if wholeSet {
		path, sequenceStart = rolloverPattern.ReplaceAllString(path, "$1"), cmp.Or(last.StartTime, current.StartTime)
	} else {
		next.Newest = last.Newest
	}
	// After a restart the numeric mark can be an earlier trace's. Leaving out the events that reach
	// it shows the host the fall, and its next run, over the same files, takes every number.
	staleMark := sameTrace && run.SinceID > last.Highest && run.SinceID != math.MaxInt64
	if staleMark && wholeSet {
		next.Path = ""
	}

	err = s.Query(ctx, defaultTraceEventsSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(e traceEvent) error {
			if staleMark && e.EventSequence.V >= run.SinceID {
				return nil
			}
			if !wholeSet || !cmp.Or(e.EndTime.V, e.EventTime.V).Before(current.StartTime) {
				next.Highest = max(next.Highest, e.EventSequence.V)
			}
			if at := e.EventTime.V; at.After(next.Newest) && !at.After(rows.WallClock(s.Now)) {
				next.Newest = at
			}
			e.TextData.V = mssql.Mask(e.TextData.V)
			return out.Add(e)
		})
	}, sql.Named("path", path), sql.Named("since", mssql.DateTime2(mssql.Inclusive(run.Since))),
		sql.Named("since_id", run.SinceID), sql.Named("sequence_start", mssql.DateTime2(mssql.Inclusive(sequenceStart))))
	if err != nil {
		return err
	}
	return saveState(run, next)
}
