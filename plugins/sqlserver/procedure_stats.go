package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed procedure_stats.sql
var procedureStatsSQL string

type cachedModule struct {
	DatabaseName string           `doc:"The database."`
	ObjectID     int64            `doc:"The module's id there."`
	ObjectType   sql.Null[string] `doc:"As in SQL_STORED_PROCEDURE, SQL_TRIGGER or SQL_SCALAR_FUNCTION."`
	SchemaName   sql.Null[string] `doc:"Its schema."`
	ObjectName   sql.Null[string] `doc:"Its name. NULL where the login cannot enter the database."`
	planUsage
}

var procedureStats = builtin[cachedModule]{
	Declaration: sdk.Declaration{
		Name: "procedure_stats", Description: "Executions and cost of each procedure, trigger and scalar function in the plan cache.",
		Kind: sdk.Counters, Interval: time.Minute, Timeout: time.Minute, PerDatabase: "database_name", Epoch: "counted_since",
		Key:      []string{"database_name", "object_id", "plan_handle"},
		Requires: schemas.Requires{Grants: []string{"VIEW SERVER STATE", "VIEW ANY DEFINITION"}},
	},
	serverWide: true,
	statements: func(d mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("procedure_stats", procedureStatsFor(d)), mssql.Statement("procedure_stats_texts", textsSQL)}
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[cachedModule]) error {
		return collectPlanCache(ctx, s, run, rows, procedureStatsFor(s.is))
	},
}

func procedureStatsFor(d mssql.Detail) string {
	const sql2017CU3 = 3015
	switch {
	case isAzureSQL(d): // where the views hold one database's modules, under an id that other functions may not know
		return strings.NewReplacer("DB_NAME(m.database_id)", "DB_NAME()", "m.object_id, m.database_id)", "m.object_id)").Replace(procedureStatsSQL)
	case d.HasBuild(mssql.SQL2017, sql2017CU3):
		return procedureStatsSQL
	}
	return withoutSpills(procedureStatsSQL)
}

// identify gives each compile its own plan, since a module has no plan hash.
func (c *cachedModule) identify(run *sdk.Run) (cached, sql.Null[int64]) {
	c.DatabaseName, c.PlanHash = cmp.Or(run.Database, c.DatabaseName), sdk.Hash(fmt.Sprint(c.PlanHandle, c.CountedSince.UnixMicro()))
	return cached{planHandle: c.PlanHandle, end: -1}, sql.Null[int64]{}
}

func (*cachedModule) setText(*string) {}
