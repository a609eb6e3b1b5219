// Package sqlserver collects from SQL Server and Azure SQL.
//
// Each collector's statements are in the .sql files beside it. Package sqlservertest answers them in tests.
package sqlserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

// Engine is the engine that these collectors run on.
var Engine = mssql.Engine

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector {
	return []sdk.Collector{
		cpuUtilization.collector(), jobHistory.collector(), defaultTraceEvents.collector(),
		systemHealthEvents.collector(), memoryPressureEvents.collector(), queryStore.collector(),
	}
}

// server is a session on a server whose kind is known.
type server struct {
	*mssql.Session
	is mssql.Detail
}

// builtin is what the collectors here have in common.
type builtin[Row any] struct {
	sdk.Declaration
	grants     []sdk.Grant // the first is the one that a denied statement needs
	onAzureSQL bool        // it applies to Azure SQL Database too
	statements func(mssql.Detail) []sdk.Statement
	// try sends a cheap statement that needs the collector's permissions.
	try     func(context.Context, server) error
	collect func(context.Context, server, *sdk.Run, *sdk.Rows[Row]) error
}

var viewServerState = sdk.Grant{SQL: "USE master; GRANT VIEW SERVER STATE TO {login}"}

func (b builtin[Row]) collector() sdk.Collector {
	b.Engine = schemas.SQLServer
	c := sdk.NewCollector(b.Declaration, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[Row]) error {
		return mssql.Read(ctx, run, func(session *mssql.Session) error {
			detail, err := session.Detail(ctx)
			if err == nil {
				err = b.applies(detail)
			}
			if err != nil {
				return err
			}
			return b.nameGrant(b.collect(ctx, server{session, detail}, run, rows), detail)
		})
	})
	c.Grants, c.Probe = b.grants, b.probe
	c.Statements = func(version string) []sdk.Statement {
		if detail := mssql.DetailFor(version); b.applies(detail) == nil {
			return b.statements(detail)
		}
		return nil
	}
	return c
}

func isAzureSQL(d mssql.Detail) bool { return d.EngineEdition == mssql.AzureSQLDatabase }

func (b builtin[Row]) applies(d mssql.Detail) error {
	switch {
	case isAzureSQL(d) && !b.onAzureSQL:
		return sdk.Errorf(sdk.NotApplicable, "Azure SQL Database does not have its source")
	case !d.AtLeast(mssql.SQL2016):
		return sdk.Errorf(sdk.NotApplicable, "it needs SQL Server 2016 or later, and this is version %s", d.Version)
	}
	return nil
}

func (b builtin[Row]) probe(ctx context.Context, probe *sdk.Probe) (plan sdk.Plan, err error) {
	detail, databases := mssql.DetailOf(probe), []string{""}
	if err = b.applies(detail); err == nil && b.PerDatabase != "" {
		plan, err = probe.FanOut(detail.Databases)
		databases = plan.Databases
	}
	if err != nil || !probe.Thorough {
		return plan, err
	}
	var faults []error
	for _, database := range databases {
		err := mssql.Inspect(ctx, probe, database, func(session *mssql.Session) error {
			return b.nameGrant(b.try(ctx, server{session, detail}), detail)
		})
		if database == "" {
			return plan, err
		} else if schemas.IsFailure(err) {
			faults = append(faults, fmt.Errorf("database %q: %w", database, err))
		}
	}
	return plan, errors.Join(faults...)
}

// nameGrant turns a denial into the statement that cures it.
func (b builtin[Row]) nameGrant(err error, d mssql.Detail) error {
	denial, grant := mssql.Denial(err), b.grants[0]
	if denial == nil {
		return err
	}
	if isAzureSQL(d) {
		grant.SQL = "GRANT VIEW DATABASE STATE TO {login}"
	}
	cure := strings.ReplaceAll(grant.SQL, "{login}", "["+strings.ReplaceAll(d.Login, "]", "]]")+"]")
	if grant.Optional {
		return sdk.OptionalGrantf("%w; to collect this, run: %s", denial, cure)
	}
	return sdk.Errorf(sdk.Permission, "%w; run: %s", denial, cure)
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
