package answers_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/hosttest/synthetic"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

func storeOf(t testing.TB, e *hosttest.Env) storage.Store {
	engine, err := e.Host().AlertEngine(t.Context())
	must(t, err)
	return engine.Store
}

func purge(t *testing.T, e *hosttest.Env, olderThan *time.Duration) {
	_, err := e.Host().Purge(t.Context(), service.PurgeRequest{OlderThan: olderThan})
	must(t, err)
}

// spell cuts texts, and the digits that depend on the order of a sum.
func spell(answer questions.Answer) string {
	var values []string
	for _, value := range slices.Concat(answer.Rows...) {
		if number, is := value.(float64); is {
			value = strconv.FormatFloat(number, 'g', 10, 64)
		}
		values = append(values, fmt.Sprintf("%.30v", value))
	}
	return strings.Join(values, " ")
}

func TestRollupsOfStatementsAnswerAsTheirRowsDo(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		e.Configure(`collectors: {query_stats: {interval: 20m}, pg_statement_stats: {interval: 20m}}
servers:
  - {name: s1, url: 'sqlserver://127.0.0.1:1', collectors: [query_stats]}
  - {name: s2, url: 'postgres://127.0.0.1:1', collectors: [pg_statement_stats]}`)
		synthetic.Fleet{
			Servers: 1, Skip: map[string]int{schemas.PostgreSQL: 1}, End: fleetEnd, Span: 5 * day, Rows: map[string]int{"query_stats": 14, "pg_statement_stats": 14},
			Values: map[string]string{"toplevel": "k <> 3", "database_name": "concat('db', step % 2)", "plan_hash": "step % 7"},
		}.Fill(t, e)
		late := fleetEnd.Add(-50 * time.Hour).Format(time.RFC3339)
		e.Import("s1", "query_stats", "collection_time,sql_handle,statement_start_offset,statement_end_offset,plan_handle,database_name,text_hash,plan_hash,execution_count_delta,duration_us_delta\n"+
			late+",s,0,0,p,db0,1,2,1000,9000000\n")
		e.Import("s2", "pg_statement_stats", "collection_time,userid,dbid,database_name,query_id,toplevel,calls_delta,total_exec_time_delta\n"+late+",0,0,db0,1,true,1000,9000\n")

		midnight := fleetEnd.Truncate(day)
		compare := func(from, to time.Time, level string) {
			t.Helper()
			for id, engine := range []string{schemas.SQLServer, schemas.PostgreSQL} {
				for _, q := range questions.For(engine) {
					if !q.Hourly || q.Reads[0] != "query_stats" && q.Reads[0] != "pg_statement_stats" {
						continue
					}
					request := questions.Request{Question: q.Name, Server: fmt.Sprint("s", id+1), From: from, To: to, ID: "1", Bucket: 7200, Limit: 200}
					rolled, err := e.Host().Ask(t.Context(), request)
					must(t, err)
					raw, err := q.Ask(t.Context(), storeOf(t, e), request, int64(id+1), nil)
					must(t, err)
					if len(raw.Rows) == 0 || spell(rolled) != spell(raw) {
						t.Errorf("%s of %s from %s to %s:\n%.2000s\nbut the rows give\n%.2000s", q.Name, engine, from, to, spell(rolled), spell(raw))
					}
					if q.Name == "top_queries" {
						holds(t, "the tables that were read", rolled.Reads, level)
					}
				}
			}
		}
		compare(fleetEnd.Add(-9*day), fleetEnd.Add(time.Hour), "_daily")
		compare(midnight.Add(-3*day-110*time.Minute), midnight.Add(150*time.Minute), "_daily")
		compare(midnight.Add(-3*day), midnight, "_daily")
		compare(fleetEnd.Add(-5*time.Hour), fleetEnd.Add(time.Second), "_hourly")

		purge(t, e, new(3*day))
		compare(fleetEnd.Add(-3*day), fleetEnd, "_daily")
		for _, table := range []string{"query_stats_hourly", "tidemark_query_stats_daily", "pg_statement_stats_hourly", "tidemark_pg_statement_stats_daily"} {
			e.Expect("SELECT min(collection_time) FROM "+table, midnight.Add(-3*day).Format(time.RFC3339))
		}
		e.SetClock(fleetEnd.Add(31 * day))
		purge(t, e, nil)
		e.Expect("SELECT count(*) FROM query_stats_hourly UNION ALL SELECT count(*) FROM tidemark_query_stats_daily", "0", "0")
	})
}
