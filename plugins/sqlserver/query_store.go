package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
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
)

type planInterval struct {
	DatabaseName                            string
	QueryID, PlanID, RuntimeStatsIntervalID int64
	ExecutionType, ReplicaGroupID           int64
	IntervalStart, IntervalEnd              time.Time
	FirstExecutionTime, LastExecutionTime   time.Time
	ExecutionCount                          int64

	AvgDurationUs, AvgCPUTimeUs, AvgLogicalReads, AvgLogicalWrites, AvgPhysicalReads, AvgMemoryPages, AvgRows sql.Null[float64]
	MinDurationUs, MinCPUTimeUs, MinLogicalReads, MinLogicalWrites, MinPhysicalReads, MinMemoryPages          int64
	MaxDurationUs, MaxCPUTimeUs, MaxLogicalReads, MaxLogicalWrites, MaxPhysicalReads, MaxMemoryPages, MaxDop  int64

	IsForcedPlan                        bool
	ForceFailureCount                   int64
	QueryHash, QueryPlanHash, QueryText sql.Null[string]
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
		return []sdk.Statement{mssql.Statement("query_store_options", queryStoreOptionsSQL), mssql.Statement("query_store", queryStoreFor(d))}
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
	return s.Query(ctx, queryStoreFor(s.is), func(result *mssql.Rows) error {
		return mssql.Each(result, func(p planInterval) error {
			if strings.Contains(p.QueryText.V, "/* tidemark:") {
				return nil
			}
			p.DatabaseName, p.QueryText.V = run.Database, mssql.Mask(p.QueryText.V)
			return rows.Add(p)
		})
	}, sql.Named("since", run.Since))
}
