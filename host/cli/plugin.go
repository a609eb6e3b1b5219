package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/scaffold"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

func (a *app) pluginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plugin",
		Short: "Start a plugin of your own, or prove one right",
		Example: `  tidemark plugin new orders
  tidemark plugin test plugins/tidemark-plugin-orders`,
		RunE: func(_ *cobra.Command, args []string) error {
			return usageError{fmt.Errorf("plugin needs a command; %s", schemas.Suggest(strings.Join(args, " "), []string{"new", "test"}))}
		},
	}
	command.AddCommand(a.pluginNewCommand(), a.pluginTestCommand())
	return command
}

func (a *app) pluginNewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "new DIR",
		Short:   "Write a Go module with a working plugin and its test",
		Long:    "Write a Go module with a plugin that works as it is, and a test that runs the conformance kit.\nIts collector is named after DIR. No file is overwritten.",
		Example: "  tidemark plugin new orders --sdk ~/src/tidemark",
		Args:    arguments("DIR"),
	}
	checkout := command.Flags().String("sdk", "", "the `CHECKOUT` of Tidemark whose SDK the module uses (default: the one that this program was built from)")
	command.RunE = func(command *cobra.Command, args []string) error {
		builtIn, err := a.builtInCollectors(command.Context())
		if err != nil {
			return err
		}
		var taken []string
		for _, d := range builtIn {
			taken = append(taken, d.Name, d.TableName())
		}
		plugin, err := scaffold.New(args[0], *checkout, taken)
		if err == nil {
			fmt.Fprint(a.stdout, plugin.NextSteps())
		}
		return err
	}
	return command
}

func (a *app) builtInCollectors(ctx context.Context) ([]*schemas.Declaration, error) {
	command := a.options.Bundle
	command.Name = catalog.BundleName
	bundle, err := client.Start(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("the built-in bundle did not start: %w", err)
	}
	defer bundle.Close()
	return bundle.Collectors, nil
}

func (a *app) pluginTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test PATH",
		Short: "Run the conformance kit on a plugin program or a collector file",
		Long: "Start a plugin, or serve a collector file, and check that it would neither lose nor repeat rows.\n" +
			"Each collector reads the first server in the config that would run it. Nothing is stored.\nIt exits 1 if a rule fails.",
		Example: `  tidemark plugin test plugins/tidemark-plugin-orders
  tidemark plugin test collectors/audit.yaml --config fleet.yaml --server orders`,
		Args: arguments("PATH"),
	}
	format := addFormat(command)
	server := command.Flags().String("server", "", "read only the server of this `NAME`")
	collectors := command.Flags().StringSlice("collector", nil, "check only the collector of this `NAME`")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, faults := config.Load(a.options.ConfigFile)
		if len(faults) > 0 {
			return faults.Err()
		}
		trial := plugintest.Config{Collectors: *collectors}
		if err := errors.Join(a.chooseProgram(command.Context(), &trial, cfg, args[0]), chooseServers(&trial, cfg, *server)); err != nil {
			return err
		}
		trial.Command.Log = hclog.New(&hclog.LoggerOptions{Level: a.options.LogLevel, Output: a.stderr, DisableTime: true})
		return a.printReport(format, plugintest.Check(command.Context(), trial))
	}
	return command
}

// chooseProgram has the built-in bundle serve a collector file. Any other file is a program.
func (a *app) chooseProgram(ctx context.Context, trial *plugintest.Config, cfg *config.Config, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%w; give the path of a built plugin or a collector file", err)
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		content, err := config.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s %w", path, err)
		}
		trial.Command = a.options.Bundle
		trial.Command.Name, trial.Command.Files = catalog.BundleName, []*protocol.File{{Path: protocol.ValidText(path), Content: content}}
	} else {
		trial.Command.Name = strings.TrimPrefix(strings.TrimSuffix(filepath.Base(path), ".exe"), catalog.PluginPrefix)
		trial.Command.Path, err = filepath.Abs(path) // a bare name would be looked for in PATH
		if bundle, _ := os.Stat(a.options.Bundle.Path); err == nil && !os.SameFile(info, bundle) {
			trial.Beside, err = a.builtInCollectors(ctx)
		}
	}
	trial.Command.Env = slices.Concat(trial.Command.Env, cfg.Plugins[trial.Command.Name].Environ())
	return err
}

func chooseServers(trial *plugintest.Config, cfg *config.Config, only string) error {
	options := map[string]string{}
	trial.Timeouts = map[string]time.Duration{}
	for name, collector := range cfg.Collectors {
		options[name], _ = collector.Options.JSON() // checked with the config
		trial.Timeouts[name] = collector.Timeout
	}
	for _, s := range cfg.Servers {
		if cfg.File == "" || cmp.Or(only, s.Name) != s.Name {
			continue
		}
		server := plugintest.Server{Name: s.Name, URL: s.URL, ReadSecret: s.Password, Engine: config.EngineOf(s.URL), Collectors: s.Collectors, CollectorOptions: options}
		server.Options, _ = s.Options.JSON()
		trial.Servers = append(trial.Servers, server)
	}
	if err := cfg.HasServer(only); only != "" && err != nil {
		return err
	}
	// A collector that has no server in the config still gets its options.
	trial.Servers = append(trial.Servers, plugintest.Server{CollectorOptions: options})
	return nil
}

func (a *app) printReport(f *format, report plugintest.Report) error {
	problems := []error{a.print(f, report, func() error {
		for line := range strings.Lines(report.String()) {
			fmt.Fprintln(a.stdout, output.Safe(strings.TrimSuffix(line, "\n")))
		}
		return nil
	})}
	for _, failure := range report.With(plugintest.Failed) {
		culprit := "the plugin"
		if failure.Collector != "" {
			culprit = fmt.Sprintf("collector %q", failure.Collector)
		}
		problems = append(problems, fmt.Errorf("%s breaks the rule %q", culprit, failure.Rule))
	}
	return errors.Join(problems...)
}
