package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/storage"
)

// build is what `version` says.
type build struct {
	Version string `json:"version"`
	// Commit is empty unless the program was built in a clone.
	Commit      string `json:"commit"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	StoreFormat int    `json:"store_format"`
	Protocol    int    `json:"protocol"`
	DuckDB      bool   `json:"duckdb"`
}

func (a *app) build() build {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	if settings["vcs.modified"] == "true" {
		settings["vcs.revision"] += "-modified"
	}
	return build{
		Version: a.version, Commit: settings["vcs.revision"], Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		StoreFormat: storage.Format(), Protocol: protocol.Version, DuckDB: settings["CGO_ENABLED"] != "0",
	}
}

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Show this program's version, and what it was built with",
		Example: "  tidemark version --format json",
		Args:    arguments(),
	}
	format := addFormat(command)
	command.RunE = func(*cobra.Command, []string) error {
		b := a.build()
		return a.print(format, b, func() error {
			stores := map[bool]string{true: "DuckDB and PostgreSQL", false: "PostgreSQL; no DuckDB, which needs cgo"}[b.DuckDB]
			_, err := fmt.Fprintf(a.stdout, "Tidemark %s\ncommit           %s\nbuilt with       %s for %s\nstores           %s\nstore format     %d\nplugin protocol  %d\n",
				b.Version, cmp.Or(b.Commit, "not recorded"), b.Go, b.Platform, stores, b.StoreFormat, b.Protocol)
			return err
		})
	}
	return command
}
