package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

func (a *app) queryCommand() *cobra.Command {
	format := choiceFlag{value: "table", choices: output.Formats}
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run one read-only statement on the store",
		Example: `  tidemark query "SHOW TABLES"
  tidemark query "DESCRIBE local_cpu"
  tidemark query "SELECT name, c.* FROM local_cpu c JOIN servers USING (server_id) LIMIT 5"
  tidemark query --format csv "SELECT * FROM collection_log WHERE status <> 'ok'" > failures.csv`,
		Args: arguments("SQL"),
		RunE: func(command *cobra.Command, args []string) error {
			if format.value == "parquet" && term.IsTerminal(int(os.Stdout.Fd())) {
				return usageError{errors.New("the parquet format is binary; send it to a file with > result.parquet")}
			}
			return a.withOperations(forStore, func(operations service.Operations) error {
				return operations.Query(command.Context(), service.QueryRequest{SQL: args[0], Format: format.value}, a.stdout)
			})
		},
	}
	command.Flags().Var(&format, "format", "how to print the result")
	return command
}

func (a *app) importCommand() *cobra.Command {
	var request service.ImportRequest
	command := &cobra.Command{
		Use:     "import --server NAME --collector NAME FILE",
		Short:   "Load CSV or Parquet history into a collector's table",
		Long:    "Load CSV or Parquet history into a collector's table, all or nothing.\nRows that the table holds are skipped, and absent columns are NULL.",
		Example: "  tidemark import --server sales --collector cpu_utilization history.csv",
		Args:    arguments("FILE"),
	}
	format, flags := addFormat(command), command.Flags()
	flags.StringVar(&request.Server, "server", "", "the server `NAME` that the rows are of")
	flags.StringVar(&request.Collector, "collector", "", "the collector `NAME` whose table takes them")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("server"), command.MarkFlagRequired("collector")))
	command.RunE = func(command *cobra.Command, args []string) error {
		request.Path = args[0]
		imported, err := perform(command, a, forCatalog, service.Operations.Import, request)
		if err != nil {
			return err
		}
		for _, note := range imported.Notes {
			fmt.Fprintln(a.stderr, "Note:", output.Safe(note))
		}
		return a.print(format, imported, func() error {
			_, err := fmt.Fprintf(a.stdout, "Read %s: stored %d, skipped %d as repeats.\n", plural(int(imported.RowsRead), "row"), imported.RowsStored, imported.RowsRead-imported.RowsStored)
			return err
		})
	}
	return command
}

func (a *app) purgeCommand() *cobra.Command {
	var request service.PurgeRequest
	command := &cobra.Command{
		Use:   "purge",
		Short: "Apply retention now",
		Long:  "Remove the rows and log lines that were collected before their retention.\nMarks stay, and purged rows are not collected again. `run` does this by itself.",
		Example: `  tidemark purge
  tidemark purge --older-than 7d`,
		Args: arguments(),
	}
	format := addFormat(command)
	command.Flags().Func("older-than", "one `DURATION` for every table but the rollups that are kept for a year, in place of its retention", func(text string) error {
		age, err := schemas.ParseDuration(text)
		request.OlderThan = &age
		return err
	})
	command.RunE = func(command *cobra.Command, _ []string) error {
		purged, err := perform(command, a, forCatalog, service.Operations.Purge, request)
		if err != nil {
			return err
		}
		for _, p := range purged {
			if len(p.Busy) > 0 {
				fmt.Fprintf(a.stderr, "Note: a large run, an import or another purge is using table %s, so it was left for later on %s.\n", p.Table, output.Safe(strings.Join(p.Busy, ", ")))
			}
		}
		return a.print(format, purged, func() error {
			var table [][]string
			for _, p := range purged {
				if p.Rows+p.Texts > 0 {
					table = append(table, []string{p.Table, p.Before.Format(time.RFC3339), fmt.Sprint(p.Rows), countOf(p.Texts)})
				}
			}
			if len(table) == 0 {
				_, err := fmt.Fprintln(a.stdout, "No rows were old enough to purge.")
				return err
			}
			return a.printTable([]string{"table", "collected before", "rows purged", "texts purged"}, table, "texts purged")
		})
	}
	return command
}
