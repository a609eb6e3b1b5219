package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// checked is the result of `check`.
type checked struct {
	OK         bool              `json:"ok"`
	Collectors int               `json:"collectors"`
	Faults     schemas.Faults    `json:"faults"`
	Servers    []service.Finding `json:"servers"`
}

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Check the config, the collectors, the store and each server",
		Long:  "Load the config and plugins, check the invariants and the stored tables, and try each\nserver and its permissions. It writes nothing, and exits 1 if anything needs mending.",
		Example: `  tidemark check --config fleet.yaml
  tidemark check --tag prod
  tidemark check --offline`,
		Args: arguments(),
	}
	format, offline := addFormat(command), command.Flags().Bool("offline", false, "contact no server, nor a PostgreSQL store")
	selection := a.addSelection(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		result := checked{Faults: schemas.Faults{}, Servers: []service.Finding{}}
		err := a.withHost(func(host *service.Host) error { return a.check(command.Context(), host, selection, *offline, &result) })
		if faults, refused := errors.AsType[schemas.Faults](err); refused {
			result.Faults = append(result.Faults, faults...)
		} else if err != nil {
			return err
		}
		problems := errors.Join(result.Faults.Err(), failuresIn(result.Servers))
		result.OK = problems == nil
		return errors.Join(problems, a.print(format, result, func() error { return a.printChecked(result) }))
	}
	return command
}

func (a *app) check(ctx context.Context, host *service.Host, selection *selection, offline bool, result *checked) error {
	c, err := host.Catalog(ctx)
	if err != nil {
		return err
	}
	servers, err := c.Config.Select(selection.names, selection.tags)
	if err != nil {
		return err
	}
	result.Collectors, result.Faults = len(c.Collectors), append(result.Faults, c.Broken...)
	if !offline || service.DuckDBFile(c.Config) != "" {
		faults, err := verifyStore(ctx, host, c)
		if result.Faults = append(result.Faults, faults...); err != nil {
			result.Faults = append(result.Faults, c.Config.Fault("store", "%v", err))
		}
	}
	if result.Faults = append(result.Faults, host.CheckRules(ctx, c, !offline)...); !offline {
		result.Faults = append(result.Faults, service.ChannelFaults(c.Config)...)
		if c.Config.Store == "" && !a.build().DuckDB {
			result.Faults = append(result.Faults, c.Config.Fault("store", "missing; this build has no DuckDB, so set it to a PostgreSQL URL"))
		}
		result.Servers = append(result.Servers, a.tryServers(ctx, c, servers)...)
	}
	return context.Cause(ctx)
}

func verifyStore(ctx context.Context, host *service.Host, c *catalog.Catalog) (schemas.Faults, error) {
	operations, err := operationsOf(host, forStore)
	if err != nil {
		return nil, err
	}
	declared := make([]service.Declared, len(c.Collectors))
	for i, d := range c.Collectors {
		declared[i] = service.Declared{Declaration: d, Origin: d.Origin}
	}
	return operations.Verify(ctx, declared)
}

func (a *app) tryServers(ctx context.Context, c *catalog.Catalog, names []string) []service.Finding {
	ctx, done := a.showProgress(ctx, "check")
	defer done()
	return service.TryServers(ctx, c, names)
}

func (a *app) printChecked(result checked) error {
	err := a.printFindings(result.Servers)
	if result.OK {
		fmt.Fprintf(a.stdout, "OK: the config and %s pass every check.\n", plural(result.Collectors, "collector"))
	}
	return err
}

// withCatalog gives use the loaded collectors, and then fails if a plugin did not load.
func (a *app) withCatalog(ctx context.Context, use func(*catalog.Catalog) error) error {
	return a.withHost(func(host *service.Host) error {
		c, err := host.Catalog(ctx)
		if err != nil {
			return err
		}
		return errors.Join(use(c), c.Broken.Err())
	})
}

func (a *app) censusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "census",
		Short: "List every loaded collector and what it declares",
		Long:  "List every loaded collector, disabled ones too. It contacts no server.",
		Example: `  tidemark census --format json
  tidemark census --pin census.json      then set census_pin: census.json in the config`,
		Args: arguments(),
	}
	format, pin := addFormat(command), command.Flags().String("pin", "", "also write the census to `FILE`, for census_pin")
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.options.IgnorePin = *pin != ""
		return a.withCatalog(command.Context(), func(c *catalog.Catalog) error {
			if *pin != "" && len(c.Broken) > 0 {
				return errors.New("the pin was not written, because a plugin did not load")
			} else if *pin != "" {
				if err := c.WritePin(*pin); err != nil {
					return err
				}
			}
			return a.print(format, c.Census(), func() error { return a.printCensus(c.Census()) })
		})
	}
	return command
}

func (a *app) printCensus(census []schemas.CensusEntry) error {
	yes := map[bool]string{true: "yes"}
	var table [][]string
	for _, e := range census {
		table = append(table, []string{e.Collector, e.Plugin, e.Engine, string(e.Kind), e.Table, e.WatermarkColumn,
			e.UTCTwin, e.NumericTwin, e.PerDatabase, yes[e.Cacheable], yes[e.SecondWriter]})
	}
	return output.Table(a.stdout, []string{"collector", "plugin", "engine", "kind", "table", "watermark", "utc twin", "numeric twin", "per database", "cached", "second writer"}, table)
}
