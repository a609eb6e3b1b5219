// The patroni example brings an engine of its own: a Patroni cluster, read through its REST API.
package main

import "github.com/tidemark/tidemark/sdk"

const engineName = "patroni"

func main() {
	sdk.Serve(sdk.Plugin{
		Version:    "1.0.0",
		Engines:    []sdk.Engine{{Name: engineName, Schemes: []string{schemeTLS, schemePlain}, Open: open}},
		Collectors: []sdk.Collector{members, failovers},
	})
}
