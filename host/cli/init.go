package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

func (a *app) initCommand() *cobra.Command {
	var shared config.Settings
	command := &cobra.Command{
		Use:   "init URL...",
		Short: "Write a first config for some servers, and check them",
		Long: "Write a commented config for some servers to --config or ./tidemark.yaml, and check them.\n" +
			"It never replaces a file, and writes no password. It exits 1 if a server needs mending.",
		Example: `  tidemark init postgres://monitor@db1.example/app sqlserver://monitor@db2.example --password-file monitor.password
  tidemark init postgres://monitor@db{01..40}.example/postgres --password-env MONITOR_PASSWORD --tag prod`,
		Args: func(_ *cobra.Command, urls []string) error {
			if len(urls) == 0 {
				return errors.New("tidemark init needs a URL, such as postgres://monitor@db1.example/app")
			} else if shared.PasswordEnv != "" && shared.PasswordFile != "" {
				return errors.New("give --password-env or --password-file, not both")
			}
			return nil
		},
		RunE: func(command *cobra.Command, urls []string) error {
			return a.initialise(command.Context(), urls, shared)
		},
	}
	flags := command.Flags()
	flags.StringVar(&shared.PasswordEnv, "password-env", "", "the environment variable `NAME` that holds the servers' password")
	flags.StringVar(&shared.PasswordFile, "password-file", "", "the `FILE` that holds the servers' password")
	flags.StringSliceVar(&shared.Tags, "tag", nil, "give the servers this `TAG`; may be repeated")
	return command
}

func (a *app) initialise(ctx context.Context, urls []string, shared config.Settings) (err error) {
	file := cmp.Or(a.options.ConfigFile, config.DefaultFile)
	// A mistake here may be the password itself, so it is neither written nor repeated.
	if _, set := os.LookupEnv(shared.PasswordEnv); shared.PasswordEnv != "" && !set {
		return errors.New("the variable that --password-env names is not set; export it, and give its name without a $")
	}
	if shared.PasswordFile != "" && filepath.Dir(file) != "." { // the config's paths are relative to it
		if shared.PasswordFile, err = filepath.Abs(shared.PasswordFile); err != nil {
			return err
		}
	}
	draft, err := config.NewDraft(urls, shared)
	if err != nil {
		return err
	}
	for name, password := range draft.Passwords {
		err = cmp.Or(err, os.Setenv(name, password))
	}
	if err != nil {
		return err
	}
	if err := draft.Create(file); err != nil {
		return err
	}
	var findings []service.Finding
	err = a.withCatalog(ctx, func(c *catalog.Catalog) error {
		findings = a.tryServers(ctx, c, c.Config.ServerNames())
		return context.Cause(ctx)
	})
	if err != nil {
		return errors.Join(err, os.Remove(file), fmt.Errorf("%s was not written", file))
	}
	err = a.printFindings(findings)
	a.printNextSteps(file, draft, findings)
	return errors.Join(err, failuresIn(findings))
}

func (a *app) printNextSteps(file string, draft *config.Draft, findings []service.Finding) {
	say := func(format string, args ...any) { fmt.Fprintln(a.stdout, output.Safe(fmt.Sprintf(format, args...))) }
	say("Wrote %s with %s. Next:", file, plural(len(draft.Servers), "server"))
	if len(draft.Passwords) > 0 {
		say("  Export %s. A password in a URL served for this check, and is not in the file.", strings.Join(slices.Sorted(maps.Keys(draft.Passwords)), ", "))
	} else if draft.Defaults.PasswordEnv+draft.Defaults.PasswordFile == "" && slices.ContainsFunc(findings, refusedLogin) {
		say("  Say where the password is: set password_file or password_env in the file.")
	}
	if !a.build().DuckDB {
		say("  Set store in the file to a PostgreSQL URL, since this build has no DuckDB.")
	}
	if failuresIn(findings) != nil {
		say("  Mend what failed, then:  %s check", a.commandLine())
	}
	say("  Collect, and get a link to the dashboard:  %s run", a.commandLine())
}

func refusedLogin(f service.Finding) bool { return f.Collector == "" && f.Status == schemas.Permission }
