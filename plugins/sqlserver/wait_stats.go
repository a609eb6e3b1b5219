package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed wait_stats.sql
	waitStatsSQL string
	//go:embed benign_waits.txt
	benignWaitsText string
)

var benignWaits = sync.OnceValue(func() []string {
	return strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(benignWaitsText, ""))
})

type wait struct {
	WaitType          string `doc:"What tasks waited for."`
	WaitingTasksCount int64  `tidemark:",counter" unit:"waits" doc:"Waits that began."`
	WaitTimeMs        int64  `tidemark:",counter" unit:"ms" doc:"Time spent waiting, signal time included."`
	SignalWaitTimeMs  int64  `tidemark:",counter" unit:"ms" doc:"The part spent waiting for a CPU once the wait was over."`
	sinceStart
}

var waitStats = builtin[wait]{
	Declaration: sdk.Declaration{
		Name: "wait_stats", Description: "Time spent in each type of wait, without the idle ones.",
		Kind: sdk.Counters, Interval: time.Minute, Key: []string{"wait_type"}, Epoch: "counted_since",
		Rollup:   []string{"wait_type", "waiting_tasks_count", "wait_time_ms", "signal_wait_time_ms"},
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("wait_stats", waitStatsFor(d))}
	},
	collect: collectWaits,
}

func waitStatsFor(d mssql.Detail) string {
	if isAzureSQL(d) { // where the server's view mixes in other databases' waits
		return unknownStartSQL + strings.Replace(waitStatsSQL, "dm_os_wait_stats", "dm_db_wait_stats", 1)
	}
	return startedSQL + waitStatsSQL
}

// waitState is what the last run saw.
type waitState struct {
	wallClock
	Started time.Time        `json:"started,omitzero"`
	Counts  map[string]int64 `json:"counts"`
	// Since holds, in Unix microseconds, the run that first saw each type that was zero, or cleared, in the run before.
	Since map[string]int64 `json:"since,omitempty"`
}

// cleared reports whether DBCC SQLPERF has zeroed the view, after which a type can be higher as well as lower.
// One type that falls, as by overflow, must not pass for it: every total would be counted again.
func (last waitState) cleared(counts map[string]int64) bool {
	var fell int
	var change float64
	for name, was := range last.Counts {
		if change += float64(counts[name]) - float64(was); counts[name] < was {
			fell++
		}
	}
	return change < 0 && fell > 1 && 2*fell >= len(last.Counts)
}

func collectWaits(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[wait]) error {
	var options struct {
		Ignore []string `json:"ignore"`
		Keep   []string `json:"keep"`
	}
	if err := run.Options.Decode(&options); err != nil {
		return err
	}
	last := loadState[waitState](run)
	next := waitState{wallClock: last.wallClock, Counts: map[string]int64{}, Since: map[string]int64{}}
	var waits []wait
	err := s.Query(ctx, waitStatsFor(s.is), func(result *mssql.Rows) error {
		started, err := next.readStart(s, result)
		if next.Started = started.V; err != nil {
			return err
		}
		return mssql.Each(result, func(w wait) error {
			w.WaitType, w.CountedSince = strings.TrimSpace(w.WaitType), started
			waits, next.Counts[w.WaitType] = append(waits, w), w.WaitingTasksCount
			return nil
		})
	})
	if err != nil {
		return err
	}
	sameRun := last.Counts != nil && (isAzureSQL(s.is) || next.Started.Equal(last.Started))
	cleared := sameRun && last.cleared(next.Counts)
	for _, w := range waits {
		if !matchesAny(options.Keep, w.WaitType) && (matchesAny(options.Ignore, w.WaitType) || matchesAny(benignWaits(), w.WaitType)) {
			continue
		}
		// A type's first waits, such as a first THREADPOOL, count in full: an epoch after the last run says so.
		since, known := last.Since[w.WaitType]
		if _, seen := last.Counts[w.WaitType]; cleared || !seen {
			since, known = s.Now.UnixMicro(), true
		}
		if known && sameRun {
			next.Since[w.WaitType], w.CountedSince = since, sql.Null[time.Time]{V: time.UnixMicro(since), Valid: true}
		}
		if err := rows.Add(w); err != nil {
			return err
		}
	}
	return saveState(run, next)
}

// matchesAny takes names in any letter case, and a final * for any ending.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, open := strings.CutSuffix(pattern, "*"); open {
			return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
		}
		return strings.EqualFold(name, pattern)
	})
}
