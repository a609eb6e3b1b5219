// Package cli is the tidemark command line. Results go to stdout, and logs and progress to stderr.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/api"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// app is what every command shares.
type app struct {
	options service.Options
	version string
	stdout  io.Writer
	stderr  io.Writer
	// hangups ask `run` to reload.
	hangups chan os.Signal
	// running is set once the arguments have been accepted: an error before that is wrong usage.
	running bool
}

// Main runs the command in args and returns its exit code. Options brings the bundle and the stores.
func Main(args []string, version string, options service.Options) int {
	a := &app{options: options, version: version, stdout: os.Stdout, stderr: os.Stderr, hangups: make(chan os.Signal, 1)}
	if code, served := a.runAsService(args); served {
		return code
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return a.execute(ctx, args)
}

func (a *app) execute(ctx context.Context, args []string) (code int) {
	a.options.LogOutput = a.stderr
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(a.stderr, output.Safe(strings.ReplaceAll(line, "\t", "  ")))
	}
	if _, usage := errors.AsType[usageError](err); usage || !a.running {
		fmt.Fprintf(a.stderr, "See: %s --help\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// usageError is wrong usage that a command finds for itself.
type usageError struct{ error }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tidemark",
		Short: "Collect from SQL Server and PostgreSQL fleets, each row exactly once",
		Example: `  tidemark run                      watch this machine; needs no config
  tidemark init postgres://monitor@db1.example/app
  tidemark check --config fleet.yaml
  tidemark query "SELECT * FROM local_cpu ORDER BY collection_time DESC LIMIT 5"`,
		Version: a.version, SilenceErrors: true, SilenceUsage: true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.ConfigFile, "config", "", "the config `FILE` (default: ./tidemark.yaml, if there is one)")
	level := choiceFlag{value: "info", choices: []string{"error", "warn", "info", "debug", "trace"}}
	flags.Var(&level, "log-level", "how much to log")
	logFormat := choiceFlag{value: "text", choices: []string{"text", "json"}}
	flags.Var(&logFormat, "log-format", "how to write each line of the log")
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		a.options.LogLevel, a.options.LogJSON = hclog.LevelFromString(level.value), logFormat.value == "json"
		err := command.ValidateRequiredFlags()
		a.running = err == nil
		return err
	}
	root.AddCommand(a.initCommand(), a.runCommand(), a.reloadCommand(), a.collectCommand(), a.checkCommand(), a.censusCommand(), a.statusCommand(), a.explainCommand(),
		a.dashboardCommand(), a.reportCommand(), a.mcpCommand(), a.alertCommand(), a.queryCommand(), a.importCommand(), a.rewindCommand(), a.purgeCommand(),
		a.backupCommand(), a.sqlCommand(), a.grantsCommand(), a.pluginCommand(), a.versionCommand())
	a.addCompletions(root)
	return root
}

// choiceFlag takes one of a few words.
type choiceFlag struct {
	value   string
	choices []string
}

func (f *choiceFlag) String() string { return f.value }
func (f *choiceFlag) Type() string   { return strings.Join(f.choices, "|") }

func (f *choiceFlag) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(f.choices, value) {
		return errors.New(schemas.Suggest(value, f.choices))
	}
	f.value = value
	return nil
}

// arguments names what a command takes, so that its error can too.
func arguments(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.CommandPath(), strings.Join(names, " and "))
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q; quote a value that holds spaces", args[len(names)])
		}
		return nil
	}
}

// format is the --format of a command that prints a table or JSON.
type format struct{ choiceFlag }

func addFormat(command *cobra.Command) *format {
	f := &format{choiceFlag{value: "table", choices: []string{"table", "json"}}}
	command.Flags().Var(f, "format", "how to print the result")
	return f
}

// print writes value as JSON, or calls table.
func (a *app) print(f *format, value any, table func() error) error {
	if f.value != "json" {
		return table()
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// withHost gives use a host in this process.
func (a *app) withHost(use func(*service.Host) error) error {
	host, err := service.New(a.options)
	if err != nil {
		return err
	}
	return errors.Join(use(host), host.Close())
}

// route says when a command goes through a running host.
type route int

const (
	// forStore: if that holds the DuckDB store. The command needs only the store.
	forStore route = iota
	// forCatalog: likewise, but the command needs this config's servers and collectors.
	forCatalog
	// forMemory: with either store, since the host knows of failures that the store could not be told.
	forMemory
)

func operationsOf(host *service.Host, r route) (service.Operations, error) {
	cfg := host.Config()
	held := service.DuckDBFile(cfg) != ""
	if !held && r != forMemory {
		return host, nil
	}
	client, err := api.Find(cfg)
	if err == nil && client != nil && r != forStore {
		err = client.SameConfig(cfg)
	}
	switch {
	case err != nil && held:
		return nil, err
	case err != nil || client == nil:
		return host, nil
	}
	return client, nil
}

// withOperations gives use the running host, or one in this process.
func (a *app) withOperations(r route, use func(service.Operations) error) error {
	return a.withHost(func(host *service.Host) error {
		operations, err := operationsOf(host, r)
		if err != nil {
			return err
		}
		return use(operations)
	})
}

// perform runs one operation, with a progress bar if it is long.
func perform[Request, Response any](command *cobra.Command, a *app, r route, operation func(service.Operations, context.Context, Request) (Response, error), request Request) (response Response, err error) {
	err = a.withOperations(r, func(operations service.Operations) error {
		ctx, done := a.showProgress(command.Context(), command.Name())
		defer done()
		response, err = operation(operations, ctx, request)
		return err
	})
	return response, err
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printTable leaves out the optional columns that are empty in every row.
func (a *app) printTable(header []string, rows [][]string, optional ...string) error {
	for _, name := range optional {
		c := slices.Index(header, name)
		if slices.ContainsFunc(rows, func(row []string) bool { return row[c] != "" }) {
			continue
		}
		header = slices.Delete(header, c, c+1)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], c, c+1)
		}
	}
	return output.Table(a.stdout, header, rows)
}
