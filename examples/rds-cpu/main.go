// The rds-cpu example is the second writer of pg_cpu_utilization. On Amazon RDS and Aurora
// no login can read the machine's CPU, so it reads AWS Performance Insights instead.
package main

import (
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

func main() {
	sdk.Serve(sdk.Plugin{
		Version: "1.0.0",
		// The plugin joins the postgresql engine, but its source is AWS: it never connects to the database.
		Engines:    []sdk.Engine{{Name: schemas.PostgreSQL, Open: open}},
		Collectors: []sdk.Collector{newCollector()},
	})
}
