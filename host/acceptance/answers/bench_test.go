package answers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

var (
	spans = []time.Duration{time.Hour, day, 7 * day, 30 * day}
	// busyServers has one of each engine, with a collector that runs every minute.
	busyServers = []struct{ name, engine, collector string }{
		{"s1", schemas.SQLServer, "wait_stats"}, {"s26", schemas.PostgreSQL, "pg_database_stats"},
	}
)

// BenchmarkAnswers times every page's data and every MCP tool on 50 servers x 30 days. Each should take under 300 ms.
// A pass of the alert rules should take under 1% of its interval for each server.
func BenchmarkAnswers(b *testing.B) {
	for _, store := range []string{"duckdb", "postgres"} {
		b.Run(store, func(b *testing.B) {
			e := filledFleet(b, store)
			b.Run("alerts", func(b *testing.B) { benchmarkAlerts(b, e) })
			b.Run("question", func(b *testing.B) { benchmarkQuestions(b, e) })
			b.Run("page", func(b *testing.B) { benchmarkBrowser(b, e) })
			b.Run("mcp", func(b *testing.B) { b.Cleanup(e.Restart); e.Listen(b); benchmarkTools(b, e) })
			b.Run("alone", func(b *testing.B) { benchmarkTools(b, e) })
		})
	}
}

func measure(b *testing.B, name string, call func() error) {
	b.Run(name, func(b *testing.B) { timeCalls(b, call) })
}

// timeCalls leaves out the first call, which reads the disk.
func timeCalls(b *testing.B, call func() error) {
	must(b, call())
	before := hosttest.CPUOf(os.Getpid())
	for b.Loop() {
		must(b, call())
	}
	b.ReportMetric((hosttest.CPUOf(os.Getpid())-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	reportElapsed(b)
}

func reportElapsed(b *testing.B) {
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
	b.ReportMetric(0, "ns/op")
}

func benchmarkQuestions(b *testing.B, e *hosttest.Env) {
	host, ctx := e.Host(), b.Context()
	defer e.Restart()
	e.Expect("SELECT count(DISTINCT collection_time) FROM wait_stats_hourly", "720")
	measure(b, "fleet", func() error { _, err := host.Fleet(ctx, struct{}{}); return err })
	measure(b, "collection", func() error { _, err := host.Collection(ctx, service.CollectionRequest{}); return err })
	for _, server := range busyServers {
		for _, q := range questions.For(server.engine) {
			name := map[string]string{"runs": server.collector, "gaps": server.collector, "deadlock": "graph_hash_0"}[q.Name]
			request := questions.Request{Question: q.Name, ID: map[bool]string{false: "1", true: "90"}[q.Name == "gaps"], Name: name}
			for _, span := range spansOf(request) {
				request.Server, request.From, request.To = server.name, fleetEnd.Add(time.Second-span), fleetEnd.Add(time.Second)
				measure(b, fmt.Sprintf("%s/%s/%s", server.engine, request.Question, schemas.FormatDuration(span)), func() error {
					answer, err := host.Ask(ctx, request)
					if len(answer.Missing) > 0 {
						return fmt.Errorf("the store lacks %s", answer.Missing)
					}
					return err
				})
			}
		}
	}
}

// spansOf leaves out the ranges for which nothing puts a question.
func spansOf(r questions.Request) []time.Duration {
	switch {
	case r.Question == "trend" || strings.HasPrefix(r.Question, "vital_"):
		return spans[:1]
	case r.Question == "runs":
		return spans[:2]
	}
	return spans
}

// benchmarkTools calls the real binary. With no host, each call on DuckDB also opens the store.
func benchmarkTools(b *testing.B, e *hosttest.Env) {
	a := connect(b, e)
	tool := func(name, tool string, arguments args) {
		measure(b, name, func() error { _, err := a.try(b.Context(), tool, arguments); return err })
	}
	tool("list_servers", "list_servers", nil)
	tool("describe_tables", "describe_tables", nil)
	tool("describe_table", "describe_tables", args{"table": "query_stats"})
	tool("query", "query", args{"sql": "SELECT * FROM wait_stats"})
	for _, server := range busyServers {
		for _, call := range []struct{ tool, key, value string }{
			{tool: "get_health_summary"}, {tool: "get_waits"}, {tool: "get_top_queries"}, {"get_query_text", "id", "1"}, {"get_query_plan", "id", "1"},
			{tool: "get_blocking"}, {tool: "get_deadlocks"}, {tool: "get_alerts"}, {tool: "get_collection_health"}, {"get_topic", "topic", "io"},
		} {
			for _, span := range spans {
				arguments := args{"server": server.name, "from": fleetEnd.Add(-span).Format(time.RFC3339), "to": fleetEnd.Format(time.RFC3339)}
				if call.key != "" {
					arguments[call.key] = call.value
				}
				tool(fmt.Sprintf("%s/%s/%s", server.engine, call.tool, schemas.FormatDuration(span)), call.tool, arguments)
			}
		}
	}
}
