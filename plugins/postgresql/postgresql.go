// Package postgresql collects from PostgreSQL 13 and later.
package postgresql

import (
	"context"
	_ "embed"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

// Engine is the engine that these collectors run on.
var Engine = postgres.Engine

var (
	//go:embed pg_session_states.yaml
	sessionStates []byte
	//go:embed pg_blocking.yaml
	blocking []byte
	//go:embed pg_database_size_stats.yaml
	databaseSizes []byte
)

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector {
	return []sdk.Collector{
		load(sessionStates, postgres.MonitorCollector),
		load(blocking, postgres.MonitorCollector),
		load(databaseSizes, postgres.CatalogCollector),
		cpuUtilization(),
	}
}

const oldestVersion = 130000

func load(file []byte, as func(sdk.Declaration) sdk.Collector) sdk.Collector {
	engine := Engine
	engine.FromFile = as
	c := engine.LoadFile("", file) // with no file name, a fault names the plugin
	probe := c.Probe
	c.Probe = func(ctx context.Context, p *sdk.Probe) (sdk.Plan, error) {
		if postgres.DetailOf(p).Version < oldestVersion {
			return sdk.Plan{}, sdk.Errorf(sdk.NotApplicable, "it needs PostgreSQL 13 or later, and this is %s", p.Info.Version)
		}
		return probe(ctx, p)
	}
	return c
}
