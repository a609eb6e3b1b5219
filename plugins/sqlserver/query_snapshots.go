package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed query_snapshots.sql
var querySnapshotsSQL string

type request struct {
	SessionID            int64               `doc:"The session."`
	RequestID            int64               `doc:"The request in that session."`
	DatabaseName         sql.Null[string]    `doc:"The database that it runs in."`
	Status               sql.Null[string]    `doc:"running, runnable, suspended or rollback."`
	Command              sql.Null[string]    `doc:"The kind of statement, as in SELECT or BACKUP DATABASE."`
	StartTime            sql.Null[time.Time] `doc:"When it began, by the server's offset now."`
	ElapsedMs            sql.Null[int64]     `unit:"ms" doc:"How long it has run. NULL where the server's count has overflowed."`
	CPUTimeMs            sql.Null[int64]     `unit:"ms" doc:"CPU time so far."`
	WaitType             sql.Null[string]    `doc:"What it waits for, if it does."`
	WaitTimeMs           sql.Null[int64]     `unit:"ms" doc:"The length of that wait."`
	WaitResource         sql.Null[string]    `doc:"The resource that it waits for."`
	BlockingSessionID    sql.Null[int64]     `doc:"The session that blocks it, if one does."`
	LogicalReads         sql.Null[int64]     `unit:"pages" doc:"Pages read from the buffer pool so far."`
	PhysicalReads        sql.Null[int64]     `unit:"reads" doc:"Reads from disk so far."`
	Writes               sql.Null[int64]     `unit:"writes" doc:"Writes so far."`
	GrantedMemoryKB      sql.Null[int64]     `unit:"kB" doc:"Its memory grant."`
	TempdbKB             sql.Null[int64]     `unit:"kB" doc:"Space that its tasks hold in tempdb."`
	Dop                  sql.Null[int64]     `unit:"threads" doc:"Its degree of parallelism."`
	OpenTransactionCount sql.Null[int64]     `unit:"transactions" doc:"Transactions that it has open."`
	PercentComplete      sql.Null[float64]   `unit:"percent" doc:"Progress of a backup, restore, rollback or DBCC."`
	LoginName            sql.Null[string]    `doc:"The session's login."`
	HostName             sql.Null[string]    `doc:"The client's machine."`
	ProgramName          sql.Null[string]    `doc:"The client's application name."`
	QueryHash            sql.Null[string]    `doc:"As in query_stats."`
	QueryText            sql.Null[string]    `doc:"The running statement."`
	PlanHash             sql.Null[int64]     `doc:"Finds query_plan."`
	QueryPlan            sql.Null[string]    `tidemark:",once_per=plan_hash" doc:"The cached plan's XML."`

	SQLHandle, PlanHandle, RawQueryHash, RawPlanHash binary `tidemark:"-"`
	StatementStartOffset, StatementEndOffset         int64  `tidemark:"-"`
}

var querySnapshots = builtin[request]{
	Declaration: sdk.Declaration{
		Name: "query_snapshots", Description: "The user requests that are running.",
		Kind: sdk.Snapshot, Interval: time.Minute, Retention: 7 * 24 * time.Hour, Key: []string{"session_id", "request_id"},
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("query_snapshots", querySnapshotsSQL), mssql.Statement("query_snapshots_texts", textsSQL)}
	},
	collect: collectRequests,
}

// everyDatabase is false on Azure SQL Database, which refuses the texts of another database's requests.
func everyDatabase(d mssql.Detail) sql.NamedArg { return sql.Named("every_database", !isAzureSQL(d)) }

func collectRequests(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[request]) error {
	var requests []request
	err := s.Query(ctx, querySnapshotsSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(r request) error {
			requests = append(requests, r)
			return nil
		})
	}, everyDatabase(s.is))
	if err != nil {
		return err
	}
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(b.ElapsedMs.V, a.ElapsedMs.V) })
	plans, wanted := newQuota(run, "query_plan", mostPlans, nil), make([]cached, len(requests))
	for i := range requests {
		r := &requests[i]
		wanted[i] = cached{r.SQLHandle, r.PlanHandle, r.StatementStartOffset, r.StatementEndOffset}
		r.QueryHash = r.RawQueryHash.orNull()
		r.PlanHash = sql.Null[int64]{V: planHashOf(shapeOf(r.RawQueryHash, wanted[i]), string(r.RawPlanHash)), Valid: r.PlanHandle != ""}
		if !r.PlanHash.Valid || !plans.take(r.PlanHash.V) {
			wanted[i].planHandle = ""
		}
	}
	return fetchTexts(ctx, s, run, wanted, func(i int, t texts, _ bool) error {
		if t.own {
			return nil
		}
		r := requests[i]
		r.QueryText, r.QueryPlan = t.text, t.plan
		return rows.Add(r)
	})
}
