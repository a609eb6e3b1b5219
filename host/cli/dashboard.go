package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/service"
)

func (a *app) dashboardCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "dashboard",
		Short:   "Print a link that signs in to the running host's dashboard",
		Long:    "Print a link that signs in to the running host's dashboard.\nIt works once, within a day, and lets that browser read for 30 days.",
		Example: "  tidemark dashboard --config fleet.yaml",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withHost(func(host *service.Host) error {
				client, err := runningHost(host.Config())
				if err != nil {
					return err
				}
				link, err := client.Link(command.Context())
				if err == nil {
					fmt.Fprintln(a.stdout, link)
				}
				return err
			})
		},
	}
}
