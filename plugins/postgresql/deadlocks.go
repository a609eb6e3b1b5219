package postgresql

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
)

type deadlock struct {
	DeadlockTime *time.Time `doc:"When the server logged it. NULL if log_line_prefix has no time."`
	logPlace
	VictimPID       *int64  `doc:"The process whose statement was cancelled."`
	ProcessCount    *int    `unit:"processes" doc:"Processes in the cycle."`
	RelationName    *string `doc:"The table whose row the victim waited for, if it was a row."`
	LockModes       *string `doc:"The lock modes that were waited for, sorted and separated by commas."`
	VictimStatement *string `doc:"The victim's statement, without its literals."`
	StatementsHash  *int64  `doc:"The same for every deadlock between the same statements."`
	Graph           *string `doc:"The cycle as a JSON array, victim first. Each wait has pid, blocked_by, lock_mode, resource and statement."`
}

// lockWait is one edge of a deadlock's cycle.
type lockWait struct {
	PID       int64  `json:"pid"`
	BlockedBy int64  `json:"blocked_by"`
	LockMode  string `json:"lock_mode"`
	Resource  string `json:"resource"`
	Statement string `json:"statement"`
}

const deadlockMessage, deadlockState = "deadlock detected", "40P01"

func deadlocks() logCollector[deadlock] {
	return logCollector[deadlock]{
		Declaration: sdk.Declaration{
			Name: "pg_deadlocks", Description: "Each deadlock, with who waited for whom. It reads the server's log.", Interval: 5 * time.Minute, Retention: 90 * day,
		},
		markers: []string{deadlockMessage, deadlockState},
		applies: func(s *logSettings) error {
			if err := s.needsErrors(); err != nil || s.format != stderrLog { // the others give the SQLSTATE, in any language
				return err
			}
			return s.needsEnglish()
		},
		row: deadlockRow,
	}
}

func (e *logEntry) isDeadlock() bool {
	return (e.SQLState == deadlockState || e.SQLState == "" && e.Severity == "ERROR" && e.Message == deadlockMessage) && !e.isRaised()
}

var (
	waitLine     = regexp.MustCompile(`^Process (\d+) waits for (\w+) on ([^\n]+); blocked by process (\d+)\.\r?(?:\n|$)`)
	tupleContext = regexp.MustCompile(`^while [a-z ]+\(\d+,\d+\) (?:in|of) relation "(.*)"`)
)

func deadlockRow(run *sdk.Run, e *logEntry, place func() (*time.Time, logPlace)) *deadlock {
	if !e.isDeadlock() {
		return nil
	}
	d := &deadlock{VictimPID: orNull(e.PID), VictimStatement: orNull(redactSQL(e.Statement))}
	d.DeadlockTime, d.logPlace = place()
	if match := tupleContext.FindStringSubmatch(e.Context); match != nil {
		d.RelationName = &match[1]
	}
	cycle := parseCycle(e.Detail)
	if len(cycle) == 0 {
		run.Warnf("the deadlock at byte %d of %s has no graph, which takes log_error_verbosity = default and lc_messages = 'C'", d.LogOffset, d.LogFile)
		return d
	}
	var modes, statements []string
	for _, wait := range cycle {
		modes, statements = append(modes, wait.LockMode), append(statements, wait.Statement)
	}
	distinct := func(list []string, separator string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), separator)
	}
	graph, _ := json.Marshal(cycle) // numbers and strings always encode
	d.VictimPID, d.ProcessCount, d.Graph = &cycle[0].PID, new(len(cycle)), new(string(graph))
	d.LockModes, d.StatementsHash = new(distinct(modes, ",")), new(sdk.Hash(distinct(statements, "\x00")))
	if d.VictimStatement == nil {
		d.VictimStatement = orNull(cycle[0].Statement)
	}
	return d
}

// parseCycle reads a deadlock's detail: a line for each wait, and then each process's statement in the same order.
func parseCycle(detail string) (cycle []lockWait) {
	for match := waitLine.FindStringSubmatch(detail); match != nil; match = waitLine.FindStringSubmatch(detail) {
		cycle = append(cycle, lockWait{PID: integer(match[1]), LockMode: match[2], Resource: match[3], BlockedBy: integer(match[4])})
		detail = detail[len(match[0]):]
	}
	detail = "\n" + detail
	statements := make([]string, len(cycle))
	for i, wait := range slices.Backward(cycle) {
		heading := "\nProcess " + strconv.FormatInt(wait.PID, 10) + ": "
		if strings.Count(detail, heading) != 1 {
			return cycle // a statement imitates a heading, and a split inside its string would expose the rest
		}
		detail, statements[i], _ = strings.Cut(detail, heading)
	}
	for i := range cycle {
		cycle[i].Statement = redactSQL(statements[i])
	}
	return cycle
}

// maxTextSize bounds a statement or message from the log.
const maxTextSize = 32 << 10

func redactSQL(sql string) string {
	return sqltext.Redact(sql[:min(len(sql), maxTextSize)], sqltext.PostgreSQL)
}
