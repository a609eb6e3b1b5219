package sdk_test

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// Login is one row. Its fields are the table's columns.
type Login struct {
	ID       int64
	LoginAt  time.Time
	UserName string
}

func readLogins(time.Time) []Login { return nil }

func Example() {
	logins := sdk.NewCollector(sdk.Declaration{
		Name: "logins", Engine: sdk.Local, Kind: sdk.Events,
		Key: []string{"id"}, Watermark: sdk.Watermark{Column: "login_at"},
	}, func(_ context.Context, run *sdk.Run, rows *sdk.Rows[Login]) error {
		for _, login := range readLogins(run.Since) { // at or after Since
			if err := rows.Add(login); err != nil {
				return err
			}
		}
		return nil
	})

	if sdk.Hosted() { // a plugin's main calls Serve without asking
		sdk.Serve(sdk.Plugin{Version: "1.0.0", Collectors: []sdk.Collector{logins}})
	}
	for _, column := range logins.Columns {
		fmt.Println(column.Name, column.Type)
	}
	// Output:
	// id int64
	// login_at timestamptz
	// user_name text
}
