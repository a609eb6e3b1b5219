package postgresql

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

type logEvent struct {
	EventTime *time.Time `doc:"When the server logged it. NULL if log_line_prefix has no time."`
	logPlace
	PID           *int64   `doc:"The process that logged it."`
	Severity      string   `doc:"LOG, WARNING, ERROR, FATAL or PANIC."`
	Category      string   `doc:"error, warning, deadlock, slow_statement, lock_wait, temp_file, checkpoint, autovacuum or other."`
	SQLState      *string  `tidemark:"sqlstate" doc:"The error's code, if the log gives it."`
	Message       *string  `doc:"The message up to its first value, which is shown as ?. NULL for one that application code raised."`
	Detail        *string  `doc:"The message's detail, redacted in the same way."`
	DurationMs    *float64 `unit:"ms" doc:"How long a slow statement ran, or a lock was waited for."`
	TempBytes     *int64   `unit:"bytes" doc:"The size of a temporary file."`
	QueryID       *int64   `doc:"The statement's queryid, if the log gives it."`
	StatementHash *int64   `doc:"The hash of statement."`
	Statement     *string  `tidemark:",once_per=statement_hash" doc:"The statement, without its literals."`
}

func logEvents() logCollector[logEvent] {
	return logCollector[logEvent]{
		Declaration: sdk.Declaration{
			Name: "pg_log_events", Interval: 5 * time.Minute,
			Description: "Errors, warnings, slow statements, lock waits and the server's own reports, from its log.",
		},
		applies: func(s *logSettings) error { return cmp.Or(s.needsErrors(), s.needsEnglish()) },
		row:     logEventRow,
	}
}

// A server may log every statement. Only those this slow are events.
const slowStatementMs = 1000

var (
	// routine is what a server can log for every session or statement.
	routine = []string{
		"statement: ", "execute ", "duration: ", "fastpath function call: ", "AUDIT: ", "connection received: ", "connection authenticated: ",
		"connection authorized: ", "connection ready: ", "disconnection: ", "replication connection authorized: ",
		"parse tree:", "rewritten parse tree:", "plan:", "QUERY STATISTICS", "PARSER STATISTICS", "PLANNER STATISTICS", "EXECUTOR STATISTICS",
	}
	timedStatement = regexp.MustCompile(`^duration: ([\d.]+) ms  (?:statement|(?:execute|parse|bind) [^:]*): `)
	lockWaitReport = regexp.MustCompile(`^process \d+ (?:still waiting for|acquired|avoided deadlock for|detected deadlock while waiting for) .* after ([\d.]+) ms$`)
	tempFileReport = regexp.MustCompile(`^temporary file: path ".*", size (\d+)$`)
)

func hasPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func milliseconds(text string) float64 {
	ms, _ := strconv.ParseFloat(text, 64)
	return ms
}

func logEventRow(run *sdk.Run, e *logEntry, place func() (*time.Time, logPlace)) *logEvent {
	event := categorize(e)
	if event == nil {
		return nil
	}
	event.EventTime, event.logPlace = place()
	event.PID, event.Severity, event.QueryID = orNull(e.PID), e.Severity, orNull(e.QueryID)
	if e.SQLState != "00000" {
		event.SQLState = orNull(e.SQLState)
	}
	if !e.isRaised() {
		event.Message = orNull(redactMessage(e.Message, e.Severity == "ERROR"))
		event.Detail = orNull(redactMessage(e.Detail, e.Severity == "ERROR"))
	}
	if statement := redactSQL(e.Statement); statement != "" {
		if event.StatementHash = new(sdk.Hash(statement)); !run.Holds("statement", *event.StatementHash) {
			event.Statement = &statement
		}
	}
	return event
}

// categorize starts an entry's row, or gives nil. It moves or drops any SQL in the entry's message and detail.
func categorize(e *logEntry) *logEvent {
	switch {
	case e.isDeadlock():
		e.Detail = ""
		return &logEvent{Category: "deadlock"}
	case e.Severity == "ERROR" || e.Severity == "FATAL" || e.Severity == "PANIC":
		return &logEvent{Category: "error"}
	case e.Severity == "WARNING":
		return &logEvent{Category: "warning"}
	case e.Severity != "LOG" || e.isRaised():
		return nil
	}
	if match := timedStatement.FindStringSubmatch(e.Message); match != nil && milliseconds(match[1]) >= slowStatementMs {
		e.Message, e.Detail, e.Statement = "duration: "+match[1]+" ms", "", e.Message[len(match[0]):]
		return &logEvent{Category: "slow_statement", DurationMs: new(milliseconds(match[1]))}
	}
	if match := lockWaitReport.FindStringSubmatch(e.Message); match != nil {
		return &logEvent{Category: "lock_wait", DurationMs: new(milliseconds(match[1]))}
	}
	if match := tempFileReport.FindStringSubmatch(e.Message); match != nil {
		return &logEvent{Category: "temp_file", TempBytes: new(integer(match[1]))}
	}
	switch {
	case hasPrefix(e.Message, routine...):
		return nil
	case hasPrefix(e.Message, "checkpoint", "restartpoint"):
		return &logEvent{Category: "checkpoint"}
	case hasPrefix(e.Message, "automatic "):
		return &logEvent{Category: "autovacuum"}
	}
	return &logEvent{Category: "other"}
}
