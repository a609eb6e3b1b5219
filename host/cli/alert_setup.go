package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
)

// alertsConfig is the alerts section as it is on disk, so that an edit can be tried before a reload.
func (a *app) alertsConfig() (*config.Alerts, error) {
	cfg, faults := config.Load(a.options.ConfigFile)
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return &cfg.Alerts, nil
}

func (a *app) alertTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [CHANNEL...]",
		Short: "Send a trial message to every channel, or to those named",
		Long:  "Send a trial alert and its resolution, whatever the routes and mutes say.\nIt reads the config as it is on disk, and secrets from this command's environment.",
		Example: `  tidemark alert test
  tidemark alert test oncall`,
		RunE: func(command *cobra.Command, names []string) error {
			alerts, err := a.alertsConfig()
			if err != nil {
				return err
			}
			all := slices.Sorted(maps.Keys(alerts.Channels))
			if len(all) == 0 {
				return errors.New("the config has no channel; add one under alerts.channels, such as ops: {type: webhook, url: https://example.com/hook}")
			}
			if len(names) == 0 {
				names = all
			}
			if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(all, name) }); i >= 0 {
				return fmt.Errorf("unknown channel %q; %s", names[i], schemas.Suggest(names[i], all))
			}
			table, failures := make([][]string, len(names)), make([]error, len(names))
			var trials sync.WaitGroup
			for i, name := range names {
				trials.Go(func() {
					c := alerts.Channels[name]
					table[i] = []string{name, c.Type, "sent"}
					if err := channel.Trial(command.Context(), &c); err != nil {
						table[i][2], failures[i] = "failed", fmt.Errorf("channel %q: %w", name, err)
					}
				})
			}
			trials.Wait()
			return errors.Join(append(failures, a.printTable([]string{"channel", "type", "trial"}, table))...)
		},
	}
}

func (a *app) alertRulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rules [RULE]",
		Short: "List the rules, or print one's file",
		Long:  "List the rules with the config's settings, but for those by tag or server. Or print one rule's file, to start your own from.",
		Example: `  tidemark alert rules
  tidemark alert rules high_cpu > alerts/high_cpu.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.printRule(args[0])
			}
			alerts, err := a.alertsConfig()
			if err != nil {
				return err
			}
			var table [][]string
			for _, r := range alerts.AllRules() {
				s, state := alerts.SettingsOf(r, &config.Server{}), "on"
				if !*s.Enabled || !alerts.On() {
					state = "off"
				}
				table = append(table, []string{r.Name, state, r.Collector, channel.FormatValue(s.Warning, ""), channel.FormatValue(s.Critical, ""),
					r.Unit, fmt.Sprint(*s.Hold), fmt.Sprint(*s.Clear), cmp.Or(r.File, "built in")})
			}
			return a.printTable([]string{"rule", "state", "collector", "warning", "critical", "unit", "hold", "clear", "from"}, table)
		},
	}
}

// printRule minds no fault in the config: the shell has already made the empty file that its output goes to.
func (a *app) printRule(name string) error {
	cfg, faults := config.Load(a.options.ConfigFile)
	if cfg == nil {
		return faults.Err()
	}
	r, err := cfg.Alerts.Rule(name)
	if err == nil {
		_, err = fmt.Fprint(a.stdout, r.Source)
	}
	return err
}
