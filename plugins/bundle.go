// Package plugins is the built-in bundle: one plugin with a folder for each engine.
// It uses the public SDK only, and the host runs it as a process like any other.
package plugins

import (
	"slices"

	"github.com/tidemark/tidemark/plugins/local"
	"github.com/tidemark/tidemark/plugins/postgresql"
	"github.com/tidemark/tidemark/plugins/sqlserver"
	"github.com/tidemark/tidemark/sdk"
)

// Bundle is every built-in engine and collector.
func Bundle(version string) sdk.Plugin {
	second := make(chan []sdk.Collector) // every command waits for the collector files to be read
	go func() { second <- sqlserver.Collectors() }()
	return sdk.Plugin{
		Version:    version,
		Engines:    []sdk.Engine{local.Engine, postgresql.Engine, sqlserver.Engine},
		Collectors: slices.Concat(local.Collectors(), postgresql.Collectors(), <-second),
	}
}
