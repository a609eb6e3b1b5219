// Package postgresql collects from PostgreSQL.
package postgresql

import (
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

// Engine is the engine that these collectors run on.
var Engine = postgres.Engine

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector { return nil }
