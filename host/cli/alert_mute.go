package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/storage"
)

// namesAlerts gives a command the argument and flags that fill a request's server, rule and subject.
// It returns what lists the request for each server that they name.
func (a *app) namesAlerts(command *cobra.Command, request *service.MuteRequest) (each func() ([]service.MuteRequest, error)) {
	tagged := selection{app: a}
	command.Flags().StringSliceVar(&tagged.tags, "tag", nil, "the servers that have the `TAG`, in place of SERVER")
	all := command.Flags().Bool("all", false, "every server, in place of SERVER")
	command.Flags().StringVar(&request.Rule, "rule", "", "only the rule of this `NAME`")
	command.Flags().StringVar(&request.Subject, "subject", "", "only the alert about this database, job, volume or the like, by its `SUBJECT` in the list")
	command.Args = func(command *cobra.Command, args []string) error {
		several := *all || tagged.tags != nil
		if request.Server = strings.Join(args, ""); len(args) > 1 || several == (request.Server != "") || *all && tagged.tags != nil {
			return errors.New(command.CommandPath() + " needs one SERVER, or --all, or --tag")
		}
		return nil
	}
	return func() (requests []service.MuteRequest, err error) {
		if tagged.tags == nil {
			return []service.MuteRequest{*request}, nil
		}
		servers, err := tagged.servers()
		for _, server := range servers {
			requests = append(requests, *request)
			requests[len(requests)-1].Server = server
		}
		return requests, err
	}
}

func (a *app) muteCommand() *cobra.Command {
	request := service.MuteRequest{For: time.Hour}
	command := &cobra.Command{
		Use:   "mute SERVER",
		Short: "Send no firing messages for a while",
		Long:  "Send no firing messages for a while. The server is still collected, and its alerts are still logged.\nThe mute ends by itself; what is still wrong then is sent.\nFor one that recurs, put a window in the config's alerts.maintenance.",
		Example: `  tidemark alert mute orders --for 1h --reason "index rebuild"
  tidemark alert mute sales --rule failed_job --subject "Nightly load" --for 7d
  tidemark alert mute --tag staging --for 2h
  tidemark alert mute --all --for 30m`,
	}
	each := a.namesAlerts(command, &request)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.withMutes(each, func(operations service.AlertOperations, requests []service.MuteRequest) error {
			for _, request := range requests {
				mute, err := operations.Mute(command.Context(), request)
				if err != nil {
					return err
				}
				a.printMute("Muted", mute, " until "+alertTime(mute.ExpiresAt))
			}
			return nil
		})
	}
	durationFlag(command, &request.For, "for", "how long, as a `DURATION` (default 1h)")
	command.Flags().StringVar(&request.Reason, "reason", "", "a `TEXT` that the list shows")
	return command
}

func (a *app) unmuteCommand() *cobra.Command {
	var request service.MuteRequest
	command := &cobra.Command{
		Use:   "unmute SERVER",
		Short: "End a server's mutes now",
		Example: `  tidemark alert unmute orders
  tidemark alert unmute --all`,
	}
	each := a.namesAlerts(command, &request)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.withMutes(each, func(operations service.AlertOperations, requests []service.MuteRequest) error {
			alerts, err := operations.Alerts(command.Context(), struct{}{})
			if err != nil {
				return err
			}
			// It is no fault that some of a tag's servers have no mute. If none has, the host says so.
			if muted := slices.DeleteFunc(slices.Clone(requests), func(r service.MuteRequest) bool { return !endsAny(r, alerts.Mutes) }); len(muted) > 0 {
				requests = muted
			}
			for i := 0; err == nil && i < len(requests); i++ {
				var ended []storage.Mute
				ended, err = operations.Unmute(command.Context(), requests[i])
				for _, mute := range ended {
					a.printMute("Unmuted", mute, "")
				}
			}
			return err
		})
	}
	return command
}

func endsAny(request service.MuteRequest, mutes []storage.Mute) bool {
	named := storage.Mute{Server: request.Server, Rule: request.Rule, Subject: request.Subject}
	return slices.ContainsFunc(mutes, func(m storage.Mute) bool { return m.Maintenance == "" && named.Covers(m.Server, m.Rule, m.Subject) })
}

func (a *app) withMutes(each func() ([]service.MuteRequest, error), use func(service.AlertOperations, []service.MuteRequest) error) error {
	requests, err := each()
	if err != nil {
		return err
	}
	return a.withOperations(forCatalog, func(operations service.Operations) error { return use(operations.(service.AlertOperations), requests) })
}

func (a *app) printMute(verb string, m storage.Mute, until string) {
	what, where := "all alerts", "all servers"
	if m.Rule != "" {
		what = m.Rule
	}
	if m.Subject != "" {
		what += " about " + strconv.Quote(m.Subject)
	}
	if m.Server != "" {
		where = m.Server
	}
	if m.Reason != "" {
		until += " (" + m.Reason + ")"
	}
	fmt.Fprintln(a.stdout, output.Safe(verb+" "+what+" on "+where+until+"."))
}
