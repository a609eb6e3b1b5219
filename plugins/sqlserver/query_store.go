package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed query_store_options.sql
	queryStoreOptionsSQL string
	//go:embed query_store.sql
	queryStoreSQL string
	//go:embed query_store_plans.sql
	queryStorePlansSQL string
)

type planInterval struct {
	DatabaseName           string    `doc:"The database."`
	QueryID                int64     `doc:"The query's id in its Query Store."`
	PlanID                 int64     `doc:"The plan's id there."`
	RuntimeStatsIntervalID int64     `doc:"The interval's id there."`
	ExecutionType          int64     `doc:"0 finished, 3 cancelled by the client, 4 ended by an error."`
	ReplicaGroupID         int64     `doc:"The replicas that ran it. 1 is the primary."`
	IntervalStart          time.Time `doc:"The interval's start."`
	IntervalEnd            time.Time `doc:"Its end."`
	FirstExecutionTime     time.Time `doc:"The end of the first execution in it."`
	LastExecutionTime      time.Time `doc:"The end of the last."`
	ExecutionCount         int64     `unit:"executions" doc:"Executions in the interval."`

	AvgDurationUs    sql.Null[float64] `unit:"us" doc:"The mean elapsed time."`
	AvgCPUTimeUs     sql.Null[float64] `unit:"us" doc:"The mean CPU time."`
	AvgLogicalReads  sql.Null[float64] `unit:"pages" doc:"The mean pages read from the buffer pool."`
	AvgLogicalWrites sql.Null[float64] `unit:"pages" doc:"The mean pages dirtied."`
	AvgPhysicalReads sql.Null[float64] `unit:"pages" doc:"The mean pages read from disk."`
	AvgMemoryPages   sql.Null[float64] `unit:"pages" doc:"The mean memory grant used."`
	AvgRows          sql.Null[float64] `unit:"rows" doc:"The mean rows returned."`
	MinDurationUs    int64             `unit:"us" doc:"The least elapsed time."`
	MinCPUTimeUs     int64             `unit:"us" doc:"The least CPU time."`
	MinLogicalReads  int64             `unit:"pages" doc:"The least pages read from the buffer pool."`
	MinLogicalWrites int64             `unit:"pages" doc:"The least pages dirtied."`
	MinPhysicalReads int64             `unit:"pages" doc:"The least pages read from disk."`
	MinMemoryPages   int64             `unit:"pages" doc:"The least memory grant used."`
	MaxDurationUs    int64             `unit:"us" doc:"The most elapsed time."`
	MaxCPUTimeUs     int64             `unit:"us" doc:"The most CPU time."`
	MaxLogicalReads  int64             `unit:"pages" doc:"The most pages read from the buffer pool."`
	MaxLogicalWrites int64             `unit:"pages" doc:"The most pages dirtied."`
	MaxPhysicalReads int64             `unit:"pages" doc:"The most pages read from disk."`
	MaxMemoryPages   int64             `unit:"pages" doc:"The most memory grant used."`
	MaxDop           int64             `unit:"threads" doc:"The highest degree of parallelism."`

	IsForcedPlan      bool             `doc:"The plan is forced."`
	ForceFailureCount int64            `unit:"failures" doc:"Times that forcing it has failed."`
	QueryHash         sql.Null[string] `doc:"As in query_stats."`
	QueryPlanHash     sql.Null[string] `doc:"As in query_stats."`
	QueryText         sql.Null[string] `doc:"The statement."`
	PlanHash          int64            `doc:"Finds query_plan."`
	QueryPlan         sql.Null[string] `tidemark:",once_per=plan_hash" doc:"The plan's XML."`
}

var queryStore = builtin[planInterval]{
	Declaration: sdk.Declaration{
		Name: "query_store", Table: "query_store_stats", Description: "Each plan's executions and cost in each Query Store interval.",
		Kind: sdk.Upserts, Interval: 5 * time.Minute, Timeout: 2 * time.Minute, PerDatabase: "database_name",
		// Clearing Query Store starts its ids again, so the interval's start is in the key too.
		Key:       []string{"plan_id", "runtime_stats_interval_id", "interval_start", "execution_type", "replica_group_id"},
		Watermark: sdk.Watermark{Column: "last_execution_time", FirstRun: "1h"},
		Requires:  schemas.Requires{Grants: []string{"VIEW DATABASE STATE"}},
	},
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{
			mssql.Statement("query_store_options", queryStoreOptionsSQL), mssql.Statement("query_store", queryStoreFor(d)),
			mssql.Statement("query_store_plans", queryStorePlansSQL),
		}
	},
	try:     checkQueryStore,
	collect: collectQueryStore,
}

func queryStoreFor(d mssql.Detail) string {
	if d.AtLeast(mssql.SQL2022) {
		return queryStoreSQL
	}
	// Before 2022 every row is the primary's, whose number is 1.
	return strings.NewReplacer(" r.replica_group_id,", "", "s.replica_group_id", "1 AS replica_group_id").Replace(queryStoreSQL)
}

// checkQueryStore goes by the actual state: sys.databases can say on where it is off.
func checkQueryStore(ctx context.Context, s server) error {
	const off, failed, onSecondary = 0, 3, 8
	return s.Query(ctx, queryStoreOptionsSQL, func(rows *mssql.Rows) error {
		switch options, err := mssql.One[struct{ ActualState, ReadonlyReason int64 }](rows); {
		case err != nil:
			return err
		case options.ActualState == off:
			return sdk.Errorf(sdk.NotApplicable, "Query Store is off in this database")
		case options.ReadonlyReason&onSecondary != 0:
			return sdk.Errorf(sdk.NotApplicable, "this is a secondary replica, whose Query Store shows the primary's queries")
		case options.ActualState == failed:
			return sdk.Errorf(sdk.Data, "Query Store is in its error state; turn it off, run sys.sp_query_store_consistency_check and turn it on again")
		}
		return nil
	})
}

func collectQueryStore(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[planInterval]) error {
	if err := checkQueryStore(ctx, s); err != nil {
		return err
	}
	unavailable := loadState[recent](run)
	var waiting []planInterval // the costliest rows whose plans the store lacks, one for each plan
	err := s.Query(ctx, queryStoreFor(s.is), func(result *mssql.Rows) error {
		return mssql.Each(result, func(p planInterval) error {
			if strings.Contains(p.QueryText.V, ownTag) {
				return nil
			}
			p.DatabaseName, p.QueryText.V, p.PlanHash = run.Database, mssql.Mask(p.QueryText.V), planHashOf(p.QueryHash.V, p.QueryPlanHash.V)
			samePlan := func(other planInterval) bool { return other.PlanHash == p.PlanHash }
			if run.Holds("query_plan", p.PlanHash) || slices.Contains(unavailable, p.PlanHash) || slices.ContainsFunc(waiting, samePlan) {
				return rows.Add(p)
			}
			at, _ := slices.BinarySearchFunc(waiting, p, func(a, b planInterval) int { return cmp.Compare(b.cpuTime(), a.cpuTime()) })
			if waiting = slices.Insert(waiting, at, p); len(waiting) <= mostPlans {
				return nil
			}
			p, waiting = waiting[mostPlans], waiting[:mostPlans]
			return rows.Add(p)
		})
	}, sql.Named("since", run.Since))
	if err == nil && len(waiting) > 0 {
		err = addWithPlans(ctx, s, run, rows, waiting, &unavailable)
	}
	if err != nil {
		return err
	}
	return saveState(run, unavailable)
}

func (p *planInterval) cpuTime() float64 { return p.AvgCPUTimeUs.V * float64(p.ExecutionCount) }

// addWithPlans sends each row as its plan arrives, and then those whose plans did not.
func addWithPlans(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[planInterval], waiting []planInterval, unavailable *recent) error {
	var ids strings.Builder
	for _, p := range waiting {
		fmt.Fprintf(&ids, `<w n="%d"/>`, p.PlanID)
	}
	type storedPlan struct {
		PlanID    int64
		QueryPlan sql.Null[string]
	}
	err := s.Query(ctx, queryStorePlansSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(plan storedPlan) error {
			i := slices.IndexFunc(waiting, func(p planInterval) bool { return p.PlanID == plan.PlanID })
			if i < 0 {
				return nil
			}
			p := waiting[i]
			if waiting, p.QueryPlan = slices.Delete(waiting, i, i+1), maskedPlan(plan.QueryPlan); !p.QueryPlan.Valid {
				unavailable.add(p.PlanHash)
			}
			return rows.Add(p)
		})
	}, sql.Named("wanted", ids.String()), sql.Named("most_plan_bytes", mostPlanBytes))
	if err = tolerate(run, err); err != nil {
		return err
	}
	for _, p := range waiting {
		if err := rows.Add(p); err != nil {
			return err
		}
	}
	return nil
}
