// Package fanout is how a collector file's query runs over a server's databases, whatever the driver.
// A database that has never had the query's table is left out, and is no failure.
package fanout

import (
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// MissingTable gives the server's own error if err is for a table that does not exist, and otherwise nil.
type MissingTable func(err error) error

// Plan answers a probe. If that is thorough, it calls try for each database, or once with "".
func Plan(probe *sdk.Probe, d *sdk.Declaration, all []string, missingTable MissingTable, try func(database string) error) (plan sdk.Plan, err error) {
	databases := []string{""}
	if d.PerDatabase != "" {
		if plan, err = probe.FanOut(all); err != nil {
			return plan, err
		}
		databases = plan.Databases
	}
	if !probe.Thorough {
		return plan, nil
	}
	var missing, unmet []error
	for _, database := range databases {
		switch err := try(database); {
		case err == nil:
		case database == "":
			return plan, err
		case !schemas.IsFailure(err):
			unmet = append(unmet, err)
		case missingTable(err) != nil:
			missing = append(missing, err)
		default:
			return plan, fmt.Errorf("database %q: %w", database, err)
		}
	}
	if idle := slices.Concat(unmet, missing); len(idle) > 0 && len(idle) == len(databases) {
		return plan, fmt.Errorf("in every database: %w", idle[0])
	}
	return plan, nil
}

// Collect makes a run by calling read.
func Collect(run *sdk.Run, missingTable MissingTable, read func() error) error {
	ranBefore := len(run.EngineState) > 0
	err := read()
	if run.Database == "" {
		return err
	}
	if missing := missingTable(err); missing != nil && !ranBefore {
		return sdk.Errorf(sdk.NotApplicable, "this database has no such table: %w", missing)
	}
	if len(run.EngineState) == 0 {
		run.EngineState = []byte("{}") // from now on a missing table is a failure
	}
	return err
}
