package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
)

func (a *app) collectCommand() *cobra.Command {
	var request service.CollectRequest
	command := &cobra.Command{
		Use:   "collect",
		Short: "Run every collector once and exit",
		Long:  "Run every collector once and exit, with status 1 if any run failed.",
		Example: `  tidemark collect --config fleet.yaml
  tidemark collect --tag prod
  tidemark collect --dry-run --server orders --collector order_events`,
		Args: arguments(),
	}
	format, flags := addFormat(command), command.Flags()
	flags.BoolVar(&request.DryRun, "dry-run", false, "show the rows that would be stored or dropped, and write nothing")
	flags.IntVar(&request.Limit, "limit", 100, "in a dry run, show at most `N` rows for each stream and reason; 0 shows all")
	selection := a.addSelection(command)
	flags.StringSliceVar(&request.Collectors, "collector", nil, "only the collector `NAME`; may be repeated")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if request.Servers, err = selection.servers(); err != nil {
			return err
		}
		collected, err := perform(command, a, forCatalog, service.Operations.Collect, request)
		if err != nil {
			return err
		}
		runs := append([]service.CollectedRun{}, collected.Runs...)
		problems := []error{a.print(format, runs, func() error { return a.printRuns(runs, request.DryRun) }), collected.Broken.Err()}
		for _, run := range runs {
			if run.Failed {
				problems = append(problems, fmt.Errorf("%s: %s", streamName(run.Server, run.Collector, run.Database), run.Message))
			}
		}
		return errors.Join(problems...)
	}
	return command
}

func streamName(server, collector, database string) string {
	name := fmt.Sprintf("server %q", server)
	if collector != "" {
		name += fmt.Sprintf(", collector %q", collector)
	}
	if database != "" {
		name += fmt.Sprintf(", database %q", database)
	}
	return name
}

func (a *app) printRuns(runs []service.CollectedRun, dryRun bool) error {
	var table [][]string
	for _, run := range runs {
		if err := a.printPreview(run); err != nil {
			return err
		}
		note := run.Message
		if run.Failed { // its message goes to stderr
			note = ""
		}
		table = append(table, []string{run.Server, run.Collector, run.Database, string(run.Status),
			fmt.Sprint(run.RowsRead), fmt.Sprint(run.RowsStored), fmt.Sprintf("%.0f ms", run.DurationMS), note})
	}
	stored := "stored"
	if dryRun {
		stored = "would store"
		defer fmt.Fprintln(a.stdout, "\nDry run: nothing was written.")
	}
	return a.printTable([]string{"server", "collector", "database", "status", "read", stored, "took", "note"}, table, "database", "note")
}

func (a *app) printPreview(run service.CollectedRun) error {
	if run.Preview == nil {
		return nil
	}
	var table [][]string
	for _, row := range run.Rows {
		line := []string{"drop", row.Reason}
		if row.Stored {
			line[0] = "store"
		}
		for _, value := range row.Values {
			if value == nil {
				value = new("NULL")
			}
			line = append(line, *value)
		}
		table = append(table, line)
	}
	fmt.Fprintf(a.stdout, "%s:\n", streamName(run.Server, run.Collector, run.Database))
	err := output.Table(a.stdout, append([]string{"would", "why"}, run.Columns...), table)
	for _, reason := range slices.Sorted(maps.Keys(run.Omitted)) {
		fmt.Fprintf(a.stdout, "… and %d more: %s (--limit 0 shows all)\n", run.Omitted[reason], reason)
	}
	fmt.Fprintln(a.stdout)
	return err
}
