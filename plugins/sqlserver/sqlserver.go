// Package sqlserver collects from SQL Server and Azure SQL.
//
// A collector is a collector file here, or Go with its statements in the .sql files beside it.
// Package sqlservertest answers them in tests.
package sqlserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

// Engine is the engine that these collectors run on.
var Engine = mssql.Engine

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector {
	all := slices.Concat([]sdk.Collector{
		cpuUtilization.collector(), jobHistory.collector(), defaultTraceEvents.collector(),
		systemHealthEvents.collector(), memoryPressureEvents.collector(), queryStore.collector(),
		waitStats.collector(), fileIOStats.collector(), perfmonStats.collector(), memoryGrantStats.collector(),
		queryStats.collector(), procedureStats.collector(), querySnapshots.collector(), blockingSnapshot.collector(),
	}, fileCollectors(), moreCollectors())
	fannedOut := 0
	for i, c := range all {
		if c.PerDatabase != "" && c.Probe != nil {
			all[i], fannedOut = sampled(c, fannedOut), fannedOut+1
		}
	}
	return all
}

// oldest is the oldest version that any built-in collector runs on.
const oldest = "2016"

// What collectors commonly require.
var (
	serverState = []string{"VIEW SERVER STATE"}
	notOnAzure  = []string{mssql.OnAzureDB}
)

// server is a session on a server whose kind is known.
type server struct {
	*mssql.Session
	is mssql.Detail
}

// builtin is a collector that needs Go as well as SQL.
type builtin[Row any] struct {
	sdk.Declaration
	serverWide bool        // with PerDatabase: it fans out on Azure SQL Database alone
	scripts    []sdk.Grant // what `grants` prints besides the declaration's
	statements func(mssql.Detail) []sdk.Statement
	// try sends a cheap statement that needs the collector's permissions. Without it `check` tests the declared grants alone.
	try     func(context.Context, server) error
	collect func(context.Context, server, *sdk.Run, *sdk.Rows[Row]) error
}

func (b builtin[Row]) collector() sdk.Collector {
	b.Engine, b.Requires.Version = schemas.SQLServer, cmp.Or(b.Requires.Version, oldest)
	requires := b.Requires
	c := sdk.NewCollector(b.Declaration, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[Row]) error {
		return mssql.Read(ctx, run, func(session *mssql.Session) error {
			detail, err := session.Require(ctx, requires)
			if err != nil {
				return err
			}
			return b.collect(ctx, server{session, detail}, run, rows)
		})
	})
	c.Grants, c.Faults, c.Probe = append(mssql.Grants(&b.Declaration), b.scripts...), append(c.Faults, mssql.UnknownGrants(&b.Declaration)...), b.probe
	c.Statements = func(version string) []sdk.Statement {
		detail := mssql.DetailFor(version)
		return detail.Review(requires, b.statements(detail)...)
	}
	return c
}

func isAzureSQL(d mssql.Detail) bool { return d.Platform() == mssql.OnAzureDB }

func (b builtin[Row]) probe(ctx context.Context, probe *sdk.Probe) (plan sdk.Plan, err error) {
	detail, databases := mssql.DetailOf(probe), []string{""}
	if err = detail.Meets(b.Requires); err == nil && b.PerDatabase != "" && (!b.serverWide || isAzureSQL(detail)) {
		plan, err = probe.FanOut(detail.AllDatabases())
		databases = plan.Databases
	}
	if err != nil || !probe.Thorough {
		return plan, err
	}
	var faults []error
	for _, database := range databases {
		err := mssql.Inspect(ctx, probe, database, func(session *mssql.Session) error {
			if _, err := session.Require(ctx, b.Requires); err != nil {
				return err
			} else if b.try == nil {
				return session.Query(ctx, "", ignore)
			}
			return b.try(ctx, server{session, detail})
		})
		if database == "" {
			return plan, err
		} else if schemas.IsFailure(err) {
			faults = append(faults, fmt.Errorf("database %q: %w", database, err))
		}
	}
	return plan, errors.Join(faults...)
}

// statement lists a collector's one statement.
func statement(name, query string) func(mssql.Detail) []sdk.Statement {
	return func(mssql.Detail) []sdk.Statement { return []sdk.Statement{mssql.Statement(name, query)} }
}

// ignore reads none of a batch's results.
func ignore(*mssql.Rows) error { return nil }

// loadState gives the bookmark of the last committed run. One that does not parse is as good as none.
func loadState[State any](run *sdk.Run) (state State) {
	if json.Unmarshal(run.State, &state) != nil {
		return *new(State)
	}
	return state
}

func saveState(run *sdk.Run, state any) (err error) {
	run.State, err = json.Marshal(state)
	return err
}
