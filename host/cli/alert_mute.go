package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/storage"
)

// namesAlerts gives a command the argument and flags that fill a request's server, rule and subject.
func namesAlerts(command *cobra.Command, request *service.MuteRequest) {
	all := command.Flags().Bool("all", false, "every server, in place of SERVER")
	command.Flags().StringVar(&request.Rule, "rule", "", "only the rule of this `NAME`")
	command.Flags().StringVar(&request.Subject, "subject", "", "only the alert about this database, job, volume or the like, by its `SUBJECT` in the list")
	command.Args = func(command *cobra.Command, args []string) error {
		if request.Server = strings.Join(args, ""); len(args) > 1 || *all == (request.Server != "") {
			return errors.New(command.CommandPath() + " needs one SERVER, or --all")
		}
		return nil
	}
}

func (a *app) muteCommand() *cobra.Command {
	request := service.MuteRequest{For: time.Hour}
	command := &cobra.Command{
		Use:   "mute SERVER",
		Short: "Send no firing messages for a while",
		Long:  "Send no firing messages for a while. The server is still collected, and its alerts are still logged.\nThe mute ends by itself; what is still wrong then is sent.",
		Example: `  tidemark alert mute orders --for 1h --reason "index rebuild"
  tidemark alert mute sales --rule failed_job --subject "Nightly load" --for 7d
  tidemark alert mute --all --for 30m`,
		RunE: func(command *cobra.Command, _ []string) error {
			mute, err := performAlert(command, a, service.AlertOperations.Mute, request)
			if err == nil {
				a.printMute("Muted", mute, " until "+alertTime(mute.ExpiresAt))
			}
			return err
		},
	}
	namesAlerts(command, &request)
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
		RunE: func(command *cobra.Command, _ []string) error {
			ended, err := performAlert(command, a, service.AlertOperations.Unmute, request)
			for _, mute := range ended {
				a.printMute("Unmuted", mute, "")
			}
			return err
		},
	}
	namesAlerts(command, &request)
	return command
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
