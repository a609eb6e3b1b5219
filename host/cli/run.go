package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidemark/tidemark/host/api"
	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Collect on schedule until stopped",
		Long:  "Collect on schedule until SIGINT or SIGTERM. SIGHUP reloads.\nWith no config it watches this machine into DuckDB.",
		Example: `  tidemark run
  tidemark run --config fleet.yaml --log-level debug`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			context.AfterFunc(ctx, func() { time.AfterFunc(longestStop, a.abandon) })
			err := a.withHost(func(host *service.Host) error { return a.serve(ctx, host) })
			if errors.Is(err, context.Cause(ctx)) { // stopped while it was starting
				return nil
			}
			return err
		},
	}
}

// longestStop is under the 10 s after which a container is killed. What has not committed is read again.
const longestStop = 9 * time.Second

func (a *app) abandon() {
	fmt.Fprintln(a.stderr, "stopping took too long, so what is left is abandoned")
	os.Exit(0)
}

func (a *app) serve(ctx context.Context, host *service.Host) error {
	signal.Notify(a.hangups, syscall.SIGHUP)
	if _, err := host.Catalog(ctx); err != nil { // before anything is written
		return err
	}
	server, err := api.Listen(host)
	if err != nil {
		return err
	}
	defer server.Close()
	go func() {
		for range a.hangups {
			_, _ = host.Reload(ctx, struct{}{}) // the host logs the outcome
		}
	}()
	return host.Serve(ctx, func(c *catalog.Catalog) {
		server.Start()
		a.greet(c, server)
	})
}

// longestGreeting is the most collectors that are listed: more would push the first errors and the link off a screen.
const longestGreeting = 12

// greet says what is collected and where it goes.
func (a *app) greet(c *catalog.Catalog, server *api.Server) {
	fmt.Fprintf(a.stdout, "Tidemark %s is collecting from %s into %s\n\n", a.version, plural(len(c.Config.Servers), "server"), output.Safe(service.StoreName(c.Config)))
	var table [][]string
	for _, d := range c.Collectors {
		var servers []string
		for _, job := range c.Jobs {
			if job.Declaration == d {
				servers = append(servers, job.Server)
			}
		}
		if len(servers) == 0 {
			continue
		}
		if len(servers) > 1 {
			servers[0] = plural(len(servers), "server")
		}
		table = append(table, []string{d.Name, d.TableName(), schemas.FormatDuration(d.Interval), servers[0]})
	}
	command, sample := a.commandLine(), storage.LogTable
	if len(table) > longestGreeting {
		fmt.Fprintf(a.stdout, "%s will run; `%s census` lists them.\n", plural(len(table), "collector"), command)
	} else if len(table) > 0 {
		_ = output.Table(a.stdout, []string{"collector", "table", "every", "from"}, table) // a closed stdout is no reason to stop collecting
		sample = table[0][1]
	}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Fprintf(a.stdout, "\nDashboard: %s\n", server.Link())
	} else { // a log has other readers
		fmt.Fprintf(a.stdout, "\nDashboard: %s (for a link that signs in, run: %s dashboard)\n", server.PageURL(), command)
	}
	fmt.Fprintf(a.stdout, "\nListening on %s. Ctrl-C stops.", server.Address())
	if len(table) > 0 {
		fmt.Fprintf(a.stdout, " In another terminal:\n  %s status\n  %[1]s query \"SELECT * FROM %s ORDER BY collection_time DESC LIMIT 5\"", command, sample)
	}
	fmt.Fprintln(a.stdout)
}

// commandLine starts a command that a user can type to reach the same config.
func (a *app) commandLine() string {
	if a.options.ConfigFile == "" {
		return "tidemark"
	}
	return "tidemark --config " + strconv.Quote(a.options.ConfigFile)
}

func (a *app) reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reload",
		Short:   "Have the running host load its config, plugins and collector files again",
		Long:    "Have the running host load its config, plugins and collector files again.\nIf anything is refused, the last good set keeps running.",
		Example: "  tidemark reload --config fleet.yaml",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withHost(func(host *service.Host) error {
				client, err := runningHost(host.Config())
				if err == nil {
					err = client.SameConfig(host.Config())
				}
				if err != nil {
					return err
				}
				reloaded, err := client.Reload(command.Context())
				if err != nil {
					return fmt.Errorf("%w\nthe host keeps its last good config", err)
				}
				fmt.Fprintf(a.stdout, "Reloaded: %s on %s.\n", plural(reloaded.Jobs, "collector"), plural(reloaded.Servers, "server"))
				return reloaded.Broken.Err()
			})
		},
	}
}

func runningHost(cfg *config.Config) (*api.Client, error) {
	client, err := api.Find(cfg)
	if err == nil && client == nil {
		err = fmt.Errorf("no host is running on %s; start one with: tidemark run", cfg.DataDir)
	}
	return client, err
}
