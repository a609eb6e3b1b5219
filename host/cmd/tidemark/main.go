// Command tidemark collects from SQL Server and PostgreSQL fleets into DuckDB or PostgreSQL, each row exactly once.
package main

import (
	"fmt"
	"os"

	"github.com/tidemark/tidemark/host/cli"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/storage/duckdb"
	"github.com/tidemark/tidemark/storage/postgres"
)

const version = "0.2.0"

func main() {
	releaseStartUpPages()
	// The host starts this same program as its built-in plugin. The argument is only for ps.
	if sdk.Hosted() {
		sdk.Serve(plugins.Bundle(version))
	}
	neverPreempt()
	self, err := os.Executable()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot find this program's own file, to start its built-in plugin:", err)
		os.Exit(1)
	}
	os.Exit(cli.Main(os.Args[1:], version, service.Options{
		Bundle:       client.Command{Path: self, Args: []string{"builtin-plugin"}},
		OpenDuckDB:   duckdb.Open,
		OpenPostgres: postgres.Connect,
	}))
}
