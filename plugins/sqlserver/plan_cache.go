package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

// planUsage is what the plan cache counts for a statement and for a module alike.
type planUsage struct {
	PlanHandle        binary          `doc:"The cached plan."`
	ExecutionCount    int64           `tidemark:",counter" unit:"executions" doc:"Executions that finished."`
	CPUTimeUs         int64           `tidemark:",counter" unit:"us" doc:"CPU time."`
	DurationUs        int64           `tidemark:",counter" unit:"us" doc:"Elapsed time."`
	LogicalReads      int64           `tidemark:",counter" unit:"pages" doc:"Pages read from the buffer pool."`
	PhysicalReads     int64           `tidemark:",counter" unit:"reads" doc:"Reads from disk."`
	LogicalWrites     int64           `tidemark:",counter" unit:"pages" doc:"Pages dirtied."`
	Spills            sql.Null[int64] `tidemark:",counter" unit:"pages" doc:"Pages spilled to tempdb. NULL where the server does not count them."`
	MaxCPUTimeUs      int64           `unit:"us" doc:"The most CPU time of one execution since the plan was compiled."`
	MaxDurationUs     int64           `unit:"us" doc:"The longest execution since the plan was compiled."`
	LastExecutionTime time.Time       `doc:"When the last execution began."`
	CountedSince      time.Time       `doc:"When the plan was compiled, or when its first execution was seen to have finished."`
	PlanHash          int64           `doc:"Finds query_plan."`
	QueryPlan         *string         `tidemark:",once_per=plan_hash" doc:"The plan's XML."`

	LastDurationUs int64 `tidemark:"-"`
}

// cacheEntry is a row of query_stats or procedure_stats.
type cacheEntry[Row any] interface {
	*Row
	usage() *planUsage
	// identify fills in the row's hashes and database. It says where its texts are, and gives the hash of its statement's text, if it has one.
	identify(run *sdk.Run) (where cached, textHash sql.Null[int64])
	setText(*string)
}

func (u *planUsage) usage() *planUsage { return u }

// cacheState is what the last runs learnt.
type cacheState struct {
	wallClock
	// Finished is the server's clock once the last run had read every row.
	Finished time.Time `json:"finished,omitzero"`
	// Late holds, by entry and compile time, the epochs of plans whose first execution spanned a run.
	Late []lateEpoch `json:"late,omitempty"`
	// Hashes of Tidemark's own statements, and of texts and plans that the server would not give.
	Own     recent `json:"own,omitempty"`
	NoTexts recent `json:"no_texts,omitempty"`
	NoPlans recent `json:"no_plans,omitempty"`
}

type lateEpoch struct {
	Entry int64     `json:"entry"`
	Since time.Time `json:"since"`
}

// since is the wall clock from which to look for entries that have run. A first run reads them all, for their baselines.
// The margin gives a text that missed one run's quota some more chances.
func (c *cacheState) since() any {
	const margin = 10 * time.Minute
	if c.Read.IsZero() {
		return mssql.DateTime2(c.Read)
	}
	return mssql.DateTime2(c.Read.Add(-margin))
}

// epoch is when an entry's counters began. The cache shows a plan only once an execution has finished, so one that was
// compiled before the last run but first finished after it is new in full: these are the longest queries of all.
func (c *cacheState) epoch(where cached, u *planUsage, last *cacheState) time.Time {
	const kept = 100
	isLate := u.ExecutionCount == 1 && !last.Finished.IsZero() && !u.CountedSince.After(last.Read) &&
		u.LastExecutionTime.Add(time.Duration(u.LastDurationUs)*time.Microsecond).After(last.Finished)
	if !isLate && len(c.Late) == 0 {
		return u.CountedSince
	}
	entry := sdk.Hash(fmt.Sprint(where, u.CountedSince.UnixMicro()))
	if i := slices.IndexFunc(c.Late, func(l lateEpoch) bool { return l.Entry == entry }); i >= 0 {
		return c.Late[i].Since
	} else if !isLate {
		return u.CountedSince
	}
	c.Late = append(c.Late[max(len(c.Late)-kept+1, 0):], lateEpoch{entry, c.Read})
	return c.Read
}

// withoutSpills suits a statement to the builds that do not count spills.
func withoutSpills(query string) string {
	return strings.ReplaceAll(query, "s.total_spills", "CAST(NULL AS bigint)")
}

// mostWaiting is how many entries compete for a run's fetches.
const mostWaiting = 5 * mostTexts

// collectPlanCache sends every entry that has run lately, and fetches the texts and plans that the store lacks, costliest first.
func collectPlanCache[Row any, Entry cacheEntry[Row]](ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[Row], query string) error {
	last, state := loadState[cacheState](run), loadState[cacheState](run)
	type lacking struct {
		row      Entry
		where    cached
		textHash sql.Null[int64]
	}
	var waiting []lacking
	// keepCostliest sends the others without their texts, so that memory does not grow with the cache.
	keepCostliest := func() error {
		slices.SortFunc(waiting, func(a, b lacking) int { return cmp.Compare(b.row.usage().CPUTimeUs, a.row.usage().CPUTimeUs) })
		for ; len(waiting) > mostWaiting; waiting = waiting[:len(waiting)-1] {
			if err := rows.Add(*waiting[len(waiting)-1].row); err != nil {
				return err
			}
		}
		return nil
	}
	began := time.Now()
	err := s.Query(ctx, query, func(result *mssql.Rows) error {
		state.advance(s.Now)
		return mssql.Each(result, func(row Row) error {
			entry := Entry(&row)
			u := entry.usage()
			u.CountedSince, u.LastExecutionTime = state.instant(u.CountedSince), state.instant(u.LastExecutionTime)
			where, textHash := entry.identify(run)
			if textHash.Valid && slices.Contains(state.Own, textHash.V) {
				return nil
			}
			u.CountedSince = state.epoch(where, u, &last)
			if run.Holds("query_plan", u.PlanHash) && (!textHash.Valid || run.Holds("query_text", textHash.V)) {
				return rows.Add(row)
			}
			if waiting = append(waiting, lacking{entry, where, textHash}); len(waiting) < 2*mostWaiting {
				return nil
			}
			return keepCostliest()
		})
	}, sql.Named("since", last.since()))
	if state.Finished = s.Now.Add(time.Since(began)); err == nil {
		err = keepCostliest()
	}
	if err != nil {
		return err
	}

	textQuota, planQuota := newQuota(run, "query_text", mostTexts, state.NoTexts), newQuota(run, "query_plan", mostPlans, state.NoPlans)
	wanted := make([]cached, len(waiting))
	for i, w := range waiting {
		if wanted[i] = w.where; !w.textHash.Valid || w.where.sqlHandle == "" || !textQuota.take(w.textHash.V) {
			wanted[i].sqlHandle = ""
		}
		if w.where.planHandle == "" || !planQuota.take(w.row.usage().PlanHash) {
			wanted[i].planHandle = ""
		}
	}
	err = fetchTexts(ctx, s, run, wanted, func(i int, t texts, answered bool) error {
		row, textHash := *waiting[i].row, waiting[i].textHash
		u := Entry(&row).usage()
		if t.own {
			state.Own.add(textHash.V)
		}
		if textHash.Valid && slices.Contains(state.Own, textHash.V) {
			return nil
		}
		if t.text.Valid {
			Entry(&row).setText(&t.text.V)
		} else if answered && wanted[i].sqlHandle != "" {
			state.NoTexts.add(textHash.V)
		}
		if t.plan.Valid {
			u.QueryPlan = &t.plan.V
		} else if answered && wanted[i].planHandle != "" {
			state.NoPlans.add(u.PlanHash)
		}
		return rows.Add(row)
	})
	if err != nil {
		return err
	}
	return saveState(run, state)
}
