package cli

import (
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/config"
)

// selection is a command's --server and --tag.
type selection struct {
	app         *app
	names, tags []string
}

func (a *app) addSelection(command *cobra.Command) *selection {
	s := &selection{app: a}
	command.Flags().StringArrayVar(&s.names, "server", nil, "only the server `NAME`; may be repeated")
	command.Flags().StringSliceVar(&s.tags, "tag", nil, "only the servers that have the `TAG`; may be repeated")
	return s
}

// servers is nil if neither flag was given.
func (s *selection) servers() ([]string, error) {
	if len(s.names)+len(s.tags) == 0 {
		return nil, nil
	}
	cfg, faults := config.Load(s.app.options.ConfigFile)
	if cfg == nil {
		return nil, faults.Err()
	}
	return cfg.Select(s.names, s.tags)
}
