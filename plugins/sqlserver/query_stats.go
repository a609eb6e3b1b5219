package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed query_stats.sql
var queryStatsSQL string

type cachedStatement struct {
	DatabaseName         string           `doc:"The database that it was compiled in. Empty for system code."`
	SQLHandle            binary           `doc:"Its batch or module."`
	StatementStartOffset int64            `unit:"bytes" doc:"Where it starts in the batch."`
	StatementEndOffset   int64            `unit:"bytes" doc:"Where it ends, or -1 at the batch's end."`
	QueryHash            sql.Null[string] `doc:"The same for statements that differ only in their constants."`
	QueryPlanHash        sql.Null[string] `doc:"The same for plans of one shape."`
	planUsage
	RowCount    sql.Null[int64] `tidemark:",counter" unit:"rows" doc:"Rows returned or changed."`
	GrantKB     sql.Null[int64] `tidemark:",counter" unit:"kB" doc:"Memory granted, summed over executions."`
	UsedGrantKB sql.Null[int64] `tidemark:",counter" unit:"kB" doc:"The part of that which was used."`
	MaxDop      sql.Null[int64] `unit:"threads" doc:"The highest degree of parallelism since the plan was compiled."`
	TextHash    int64           `doc:"Finds query_text. Group by it to add up the statements of one query_hash."`
	QueryText   *string         `tidemark:",once_per=text_hash" doc:"One of the statements that have this query_hash."`

	RawQueryHash, RawPlanHash binary `tidemark:"-"`
}

var queryStats = builtin[cachedStatement]{
	Declaration: sdk.Declaration{
		Name: "query_stats", Description: "Executions and cost of each statement in the plan cache.",
		Kind: sdk.Counters, Interval: time.Minute, Timeout: time.Minute, PerDatabase: "database_name", Epoch: "counted_since",
		Key: []string{"sql_handle", "statement_start_offset", "statement_end_offset", "plan_handle"},
		Rollup: []string{
			"database_name", "query_text", "query_plan", "execution_count", "duration_us", "cpu_time_us", "logical_reads", "physical_reads", "logical_writes",
			"row_count", "spills", "grant_kb", "used_grant_kb", "max_cpu_time_us", "max_duration_us", "max_dop",
		},
		Requires: schemas.Requires{Grants: serverState},
	},
	serverWide: true,
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("query_stats", queryStatsFor(d)), mssql.Statement("query_stats_texts", textsSQL)}
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[cachedStatement]) error {
		return collectPlanCache(ctx, s, run, rows, queryStatsFor(s.is))
	},
}

var planAttributes = regexp.MustCompile(`OUTER APPLY .*\n`)

func queryStatsFor(d mssql.Detail) string {
	const sql2016SP2, sql2017CU3 = 5026, 3015
	switch {
	case isAzureSQL(d): // where the view holds one database's statements, and a plan's dbid says nothing
		return strings.Replace(planAttributes.ReplaceAllString(queryStatsSQL, ""), "a.database_id", "", 1)
	case d.HasBuild(mssql.SQL2017, sql2017CU3), d.HasBuild(mssql.SQL2016, sql2016SP2) && !d.AtLeast(mssql.SQL2017):
		return queryStatsSQL
	}
	return withoutSpills(queryStatsSQL)
}

func (c *cachedStatement) identify(run *sdk.Run) (cached, sql.Null[int64]) {
	where := cached{c.SQLHandle, c.PlanHandle, c.StatementStartOffset, c.StatementEndOffset}
	c.DatabaseName, c.QueryHash, c.QueryPlanHash = cmp.Or(run.Database, c.DatabaseName), c.RawQueryHash.orNull(), c.RawPlanHash.orNull()
	shape := shapeOf(c.RawQueryHash, where)
	c.TextHash, c.PlanHash = sdk.Hash(shape), planHashOf(shape, c.QueryPlanHash.V)
	return where, sql.Null[int64]{V: c.TextHash, Valid: true}
}

// shapeOf is a statement's query hash or, for the kinds that have none, its place.
func shapeOf(queryHash binary, where cached) string {
	if queryHash != "" {
		return string(queryHash)
	}
	return fmt.Sprint(where.sqlHandle, " ", where.start)
}

func (c *cachedStatement) setText(text *string) { c.QueryText = text }
