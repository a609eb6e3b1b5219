package sqlserver_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

func TestQueryStoreReplacesTheOpenIntervalInEachDatabaseAlone(t *testing.T) {
	onEachStore(t, "query_store", func(w world) {
		plan := func(id, executions int64, minute int, text string) sim.PlanStats {
			return sim.PlanStats{PlanID: id, Executions: executions, LastExecution: afterNoon(minute), Text: text}
		}
		w.at(afterNoon(10), func(s *sim.State) {
			s.Databases = map[string]*sim.QueryStore{
				"app": {Plans: []sim.PlanStats{
					plan(1, 5, 9, "SELECT 1"), plan(2, 1, -120, "SELECT 'before first_run'"),
					plan(3, 1, 9, "SELECT /* tidemark:query_store */ 1"), plan(4, 1, 9, "UPDATE users SET password = 'hunter2'"),
				}},
				"vault": {Closed: true, Plans: []sim.PlanStats{plan(1, 7, 1, "SELECT 2")}},
				"off":   {Off: true},
				"copy":  {Secondary: true, Plans: []sim.PlanStats{plan(1, 9, 9, "SELECT 3")}},
			}
		})
		var outcomes []string
		for _, run := range w.TryCollect() {
			outcomes = append(outcomes, fmt.Sprint(run.Database, " ", run.Status))
		}
		if slices.Sort(outcomes); !slices.Equal(outcomes, []string{"app ok", "copy not_applicable", "off not_applicable", "vault permission"}) {
			w.Fatalf("got %q", outcomes)
		}
		w.at(afterNoon(15), func(s *sim.State) {
			s.Databases["app"].Plans[0], s.Databases["vault"].Closed = plan(1, 8, 14, "SELECT 1"), false
		})
		w.lands(2)
		w.lands(0)
		w.Expect("SELECT database_name, plan_id, execution_count, avg_cpu_time_us, query_text FROM query_store_stats ORDER BY 1, 2",
			"app|1|8|2.5|SELECT 1", "app|4|1|2.5|UPDATE users SET password = ***", "vault|1|7|2.5|SELECT 2")
		w.Expect("SELECT plan_id, query_plan LIKE '%SELECT%', query_plan LIKE '%hunter2%' FROM query_store_stats_with_text WHERE database_name = 'app' ORDER BY 1",
			"1|true|false", "4|true|false")
		if counts := w.Spy.Take(); counts[hosttest.ReadMaxima] > 0 {
			w.Errorf("a run that fans out made a server-scoped read: %v", counts)
		}
		hosttest.Eventually(w.T, "no connection to stay in a database", func() bool { return w.server.Connections() <= 1 })
	})
}

func TestACollectorFileLandsEachRowOnce(t *testing.T) {
	const guid = "00112233-4455-6677-8899-aabbccddeeff"
	onEachStore(t, "orders", func(w world) {
		w.Write("collectors/orders.yaml", `
name: orders
engine: sqlserver
kind: events
columns:
  - {name: id, type: int64}
  - {name: placed, type: timestamptz}
  - {name: token, type: text}
  - {name: price, type: "decimal(19,4)"}
key: [id]
watermark: {column: placed, overlap: 0s}
query: SELECT id, placed, token, price FROM dbo.orders WHERE placed >= @since
`)
		// orders holds rows at these fractions of a second past noon, as the server compares them.
		orders := func(sqlType string, fractions ...time.Duration) func(*sim.State) {
			return func(s *sim.State) {
				s.Other = func(_ context.Context, request *tdstest.Request, response *tdstest.Response) error {
					response.Result("id int", "placed "+sqlType, "token uniqueidentifier", "price money")
					for i, fraction := range fractions {
						if placed := noon.UTC().Add(fraction); !placed.Before(request.Params["since"].Value.(time.Time)) {
							response.Row(i+1, placed, guid, "19.99")
						}
					}
					return nil
				}
			}
		}
		const three, seven = 3_333_300, 6_666_700
		w.at(afterNoon(1), orders("datetime", three))
		w.lands(1)
		w.lands(0)
		w.at(afterNoon(1), orders("datetime", three, three, seven))
		w.lands(2)
		w.lands(0)
		w.at(afterNoon(1), orders("datetime", three, three, seven, seven))
		w.lands(1)
		w.at(afterNoon(1), orders("datetime2", 0, 0, 0, 0, 654_321_900))
		w.lands(1)
		w.Restart()
		w.at(afterNoon(1), orders("datetime2", 0, 0, 0, 0, 654_321_900, 654_321_100))
		w.lands(1)
		w.Expect("SELECT placed, token, price, count(*) FROM orders GROUP BY 1, 2, 3 ORDER BY 1",
			"2026-06-10T16:00:00.003Z|"+guid+"|19.9900|2", "2026-06-10T16:00:00.007Z|"+guid+"|19.9900|2", "2026-06-10T16:00:00.654321Z|"+guid+"|19.9900|2")
	})
}
