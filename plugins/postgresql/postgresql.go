// Package postgresql collects from PostgreSQL 13 and later.
//
// Each collector file in this folder is a built-in collector.
package postgresql

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

// Engine is the engine that these collectors run on.
var Engine = postgres.Engine

//go:embed *.yaml
var files embed.FS

const oldestVersion = "13"

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector {
	engine := Engine
	engine.FromFile = fromFile
	collectors := slices.Concat(logCollectors(), checkedCollectors(), []sdk.Collector{cpuUtilization(), waitSampling()})
	names, _ := fs.Glob(files, "*.yaml") // embedded files can always be read
	for _, name := range names {
		content, _ := files.ReadFile(name)
		collectors = append(collectors, engine.LoadFile("", content)) // with no file name, a fault names the plugin
	}
	return collectors
}

func fromFile(d sdk.Declaration) sdk.Collector {
	d.Requires.Version = cmp.Or(d.Requires.Version, oldestVersion)
	switch d.Name {
	case "pg_statement_stats":
		return statementStats(d)
	case "pg_session_states", "pg_blocking":
		return withoutLiterals(d)
	case "pg_server_config":
		return serverConfig(d)
	}
	return postgres.CatalogCollector(d)
}
