package postgres_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

type value struct{ V string }

// inGo runs the SQL in its collector's options through [postgres.ReadOnly].
var inGo = sdk.NewCollector(sdk.Declaration{Name: "in_go", Engine: "postgresql", Kind: sdk.Snapshot},
	func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[value]) error {
		var options struct{ SQL string }
		if err := run.Options.Decode(&options); err != nil {
			return err
		}
		return postgres.ReadOnly(ctx, run, func(conn *pgx.Conn) error {
			var row value
			if err := conn.QueryRow(ctx, options.SQL).Scan(&row.V); err != nil {
				return err
			}
			return rows.Add(row)
		})
	})

var inCatalog = postgres.CatalogCollector(sdk.Declaration{
	Name: "in_catalog", Engine: "postgresql", Kind: sdk.Snapshot, Columns: []sdk.Column{{Name: "v", Type: "text"}}, Query: "SELECT upper(1) AS v",
})

func TestMain(m *testing.M) {
	postgrestest.Main(m, sdk.Plugin{Engines: []sdk.Engine{postgres.Engine}, Collectors: []sdk.Collector{inGo, inCatalog, counted()}})
}

var (
	start     = postgrestest.Start
	want      = postgrestest.Want
	wantError = postgrestest.WantError
	await     = postgrestest.Await
	hold      = postgrestest.Hold
)

// snapshot is a collector file with one column, v.
func snapshot(name, columnType, query string) string {
	return fmt.Sprintf("{name: %s, engine: postgresql, kind: snapshot, columns: [{name: v, type: %q}], query: %q}", name, columnType, query)
}

// events is a collector file with the columns id and at.
func events(name, query string) string {
	return fmt.Sprintf(`{name: %s, engine: postgresql, kind: events, key: id, watermark: {column: at},
		columns: [{name: id, type: int64}, {name: at, type: timestamptz}], query: %q}`, name, query)
}

func all(collector string) *protocol.CollectRequest {
	return &protocol.CollectRequest{Collector: collector}
}

func since(collector string, frame protocol.Frame, at time.Time) *protocol.CollectRequest {
	return &protocol.CollectRequest{Collector: collector, Frame: frame, Since: new(at.UnixMicro())}
}

func failure(t *testing.T, p *postgrestest.Plugin, request *protocol.CollectRequest) error {
	_, err := p.Try(t.Context(), request)
	return err
}
