package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"math"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed column_stats.sql
	columnStatsSQL string
	//go:embed column_stats_density.sql
	densitySQL string
)

type columnDensity struct {
	DatabaseName   string            `doc:"The database."`
	SchemaName     string            `doc:"The table's schema."`
	TableName      string            `doc:"The table."`
	StatisticName  string            `doc:"The statistics object, or the index that it belongs to."`
	ColumnNames    string            `doc:"A leading run of its columns, separated by commas."`
	LastUpdated    time.Time         `tidemark:",timestamp" doc:"When the statistics were made, by the server's wall clock."`
	AutoCreated    bool              `doc:"The optimizer created them."`
	HasFilter      bool              `doc:"They cover only some of the table's rows."`
	TableRows      int64             `unit:"rows" doc:"The rows that they covered then."`
	RowsSampled    int64             `unit:"rows" doc:"The rows that were read to make them."`
	Density        sql.Null[float64] `doc:"One over the number of distinct values."`
	DistinctValues sql.Null[float64] `unit:"values" doc:"The estimated number of distinct values of these columns together."`
	AverageLength  sql.Null[float64] `unit:"bytes" doc:"The mean size of a value."`

	Unreadable bool `tidemark:"-"`
}

var columnStats = builtin[columnDensity]{
	Declaration: sdk.Declaration{
		Name: "column_stats", Description: "How many distinct values columns have, from the optimizer's statistics. It needs SELECT on the tables.",
		Kind: sdk.Upserts, Interval: 24 * time.Hour, Timeout: 5 * time.Minute, Retention: 365 * 24 * time.Hour,
		PerDatabase: "database_name", Key: []string{"schema_name", "table_name", "statistic_name", "column_names"},
		Watermark: sdk.Watermark{Column: "last_updated"},
		Requires:  schemas.Requires{Grants: []string{"VIEW ANY DEFINITION"}},
	},
	scripts: []sdk.Grant{{Optional: true, SQL: "/* In each database. It lets the login read the data. */\nCREATE USER {login} FOR LOGIN {login}; GRANT SELECT TO {login}"}},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("column_stats", columnStatsSQL), mssql.Statement("column_stats_density", densitySQL)}
	},
	collect: collectColumnStats,
}

func collectColumnStats(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[columnDensity]) error {
	var changed []columnDensity
	unreadable := 0
	err := s.Query(ctx, columnStatsSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(statistic columnDensity) error {
			if statistic.DatabaseName = run.Database; statistic.Unreadable {
				unreadable++
			} else {
				changed = append(changed, statistic)
			}
			return nil
		})
	}, sql.Named("since", mssql.DateTime2(run.Since)))
	switch {
	case err != nil:
		return err
	case unreadable > 0 && len(changed) == 0 && run.Mark.IsZero():
		return sdk.OptionalGrantf("the login may not read the tables' statistics; to collect them, grant %q SELECT in this database, which lets it read the data too", s.is.Login)
	case unreadable > 0:
		run.Warnf("%d statistics are on tables that the login may not select from; after a grant, rewind this collector to get them", unreadable)
	}
	for _, statistic := range changed {
		if err := sendDensities(ctx, s, statistic, rows); refused(err) { // dropped since, or of a kind that has no vector
			run.Warnf("the statistics %s on %s.%s are left out: %v", statistic.StatisticName, statistic.SchemaName, statistic.TableName, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func sendDensities(ctx context.Context, s server, row columnDensity, rows *sdk.Rows[columnDensity]) error {
	return s.Query(ctx, densitySQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(vector columnDensity) error {
			row.ColumnNames, row.Density, row.AverageLength, row.DistinctValues = vector.ColumnNames, vector.Density, vector.AverageLength, sql.Null[float64]{}
			if vector.Density.V > 0 {
				row.DistinctValues = nonZero(math.Round(1 / vector.Density.V))
			}
			return rows.Add(row)
		})
	}, sql.Named("schema_name", row.SchemaName), sql.Named("table_name", row.TableName), sql.Named("statistic_name", row.StatisticName))
}
