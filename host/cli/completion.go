package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidemark/tidemark/host/config"
)

// addCompletions has a shell offer each flag's choices, and the config's servers and tags.
func (a *app) addCompletions(command *cobra.Command) {
	servers := a.completeFromConfig((*config.Config).ServerNames)
	offer := func(flag *pflag.Flag) {
		complete := map[string]cobra.CompletionFunc{"server": servers, "tag": a.completeFromConfig((*config.Config).Tags)}[flag.Name]
		if choices := strings.Split(flag.Value.Type(), "|"); len(choices) > 1 {
			complete = cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
		}
		if complete != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag.Name, complete))
		}
	}
	command.LocalFlags().VisitAll(offer)
	if strings.HasPrefix(command.Use, command.Name()+" SERVER") {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return servers(command, args, typed)
		}
	}
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
}

func (a *app) completeFromConfig(list func(*config.Config) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (words []string, _ cobra.ShellCompDirective) {
		if cfg, _ := config.Load(a.options.ConfigFile); cfg != nil {
			words = list(cfg)
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}
