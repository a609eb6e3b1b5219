package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

func (a *app) alertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "alert",
		Aliases: []string{"alerts"},
		Short:   "See, test and mute alerts",
		Example: `  tidemark alert list
  tidemark alert test
  tidemark alert mute orders --for 1h`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.alertListCommand(), a.alertHistoryCommand(), a.alertRulesCommand(), a.alertTestCommand(), a.muteCommand(), a.unmuteCommand())
	return command
}

// performAlert runs one alert operation, on the running host if that holds the store.
func performAlert[Request, Response any](command *cobra.Command, a *app, operation func(service.AlertOperations, context.Context, Request) (Response, error), request Request) (Response, error) {
	return perform(command, a, forCatalog, func(o service.Operations, ctx context.Context, request Request) (Response, error) {
		return operation(o.(service.AlertOperations), ctx, request)
	}, request)
}

func alertTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func durationFlag(command *cobra.Command, into *time.Duration, name, usage string) {
	command.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = schemas.ParseDuration(text)
		return err
	})
}

func (a *app) alertListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the firing alerts, the mutes and the maintenance windows",
		Long:    "List the firing alerts, the mutes and the maintenance windows.\nIt exits 1 if a rule's query fails or a channel does not take its messages.",
		Example: "  tidemark alert list --format json",
		Args:    arguments(),
	}
	format := addFormat(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		alerts, err := performAlert(command, a, service.AlertOperations.Alerts, struct{}{})
		if err != nil {
			return err
		}
		problems := []error{a.print(format, alerts, func() error { return a.printAlerts(alerts) })}
		for _, name := range slices.Sorted(maps.Keys(alerts.Broken)) {
			problems = append(problems, fmt.Errorf("rule %q fails: %s", name, alerts.Broken[name]))
		}
		for _, b := range alerts.Outbox {
			if b.Error != "" {
				problems = append(problems, fmt.Errorf("channel %q has %s waiting and %d given up: %s", b.Channel, plural(int(b.Waiting), "message"), b.GivenUp, b.Error))
			}
		}
		return errors.Join(problems...)
	}
	return command
}

func (a *app) printAlerts(alerts service.Alerts) error {
	var table [][]string
	for _, f := range alerts.Firing {
		state := "firing"
		if f.Stale {
			state = "stale"
		}
		if f.Muted {
			state += ", muted"
		}
		table = append(table, []string{f.Severity, f.Server, f.Rule, f.Subject, state, channel.FormatValue(f.Value, f.Unit), alertTime(f.Since), f.Detail})
	}
	if len(table) == 0 {
		fmt.Fprintln(a.stdout, "No alert is firing.")
	} else if err := a.printTable([]string{"severity", "server", "rule", "subject", "state", "value", "since", "detail"}, table, "subject", "value", "detail"); err != nil {
		return err
	}
	for _, m := range alerts.Mutes {
		if m.Maintenance == "" {
			a.printMute("Muted", m, " until "+alertTime(m.ExpiresAt))
		}
	}
	for _, m := range alerts.Maintenance {
		state := "next opens at " + m.From.Format(time.RFC3339) + ","
		if m.Open {
			state = "is open"
		}
		fmt.Fprintf(a.stdout, "The maintenance window %s %s until %s.\n", m.Name, state, m.To.Format(time.RFC3339))
	}
	return nil
}

func (a *app) alertHistoryCommand() *cobra.Command {
	request := service.HistoryRequest{Last: 7 * 24 * time.Hour}
	command := &cobra.Command{
		Use:   "history [SERVER]",
		Short: "List what has fired and resolved, newest first",
		Example: `  tidemark alert history
  tidemark alert history orders --rule pg_blocking --last 30d`,
		Args: cobra.MaximumNArgs(1),
	}
	format := addFormat(command)
	command.Flags().StringVar(&request.Rule, "rule", "", "only the rule of this `NAME`")
	command.Flags().IntVar(&request.Limit, "limit", 200, "the most events to list")
	durationFlag(command, &request.Last, "last", "how far back to go, as a `DURATION` (default 7d)")
	command.RunE = func(command *cobra.Command, args []string) error {
		if request.Server = strings.Join(args, ""); request.Limit < 1 {
			return usageError{errors.New("--limit must be 1 or more")}
		}
		events, err := performAlert(command, a, service.AlertOperations.AlertHistory, request)
		if err != nil {
			return err
		}
		if len(events) == request.Limit {
			fmt.Fprintf(a.stderr, "Note: these are the newest %d; raise --limit for more.\n", request.Limit)
		}
		return a.print(format, events, func() error { return a.printHistory(events, request.Last) })
	}
	return command
}

func (a *app) printHistory(events []service.AlertEvent, last time.Duration) error {
	if len(events) == 0 {
		_, err := fmt.Fprintf(a.stdout, "No alert has fired or resolved in the last %s.\n", schemas.FormatDuration(last))
		return err
	}
	var table [][]string
	for _, e := range events {
		told := strings.Join(e.Channels, ", ")
		if told == "" && e.Muted {
			told = "(muted)"
		}
		table = append(table, []string{alertTime(e.At), e.Event, e.Severity, e.Server, e.Rule, e.Subject, channel.FormatValue(e.Value, e.Unit), told, e.Detail})
	}
	return a.printTable([]string{"time", "event", "severity", "server", "rule", "subject", "value", "channels", "detail"}, table, "subject", "value", "channels", "detail")
}
