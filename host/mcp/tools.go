package mcp

import (
	"fmt"
	"strings"

	"github.com/tidemark/tidemark/host/questions"
)

func addTools(box toolbox) {
	add(box, "list_servers", "List servers", "The monitored servers, worst health first: name, engine, tags, what is wrong now, and current readings such as CPU and blocked sessions. Start here for the names that other tools take.", listServers)
	add(box, "get_health_summary", "Health summary", "What was wrong on one server in a range of time, in one call: its health now, then gaps in collection, alerts, top waits, top queries, head blockers and deadlocks in the range. Use it first for 'why was it slow at 02:10?'.", healthSummary)
	add(box, "get_waits", "Waits", "What a server's sessions waited for in a range: totals by wait, largest first. For the waits over time, use get_topic with waits.", waits)
	add(box, "get_top_queries", "Top queries", "The statements that cost most on a server in a range, with the start of their text. Pass a row's id to get_query_text or get_query_plan.", topQueries)
	add(box, "get_query_text", "Query text", "The whole text of one statement from get_top_queries, and its executions and mean time over the range.", queryText)
	add(box, "get_query_plan", "Query plan", "The plans that one statement from get_top_queries ran with in the range, and the text of one: showplan XML on SQL Server, auto_explain's output on PostgreSQL. A long plan comes in parts.", queryPlan)
	add(box, "get_blocking", "Blocking", "Lock blocking on a server in a range: the head blockers with their statements, worst first, and who waited for whom in the worst sample. It is sampled, so blocking between two samples is not seen.", blocking)
	add(box, "get_deadlocks", "Deadlocks", "A server's deadlocks in a range, newest first, with their victims. With an id, that deadlock's graph: its sessions, statements and locks.", deadlocks)
	add(box, "get_alerts", "Alerts", "The alerts that are firing now, those that fired or resolved in a range, and the mutes in force, on one server or all. A stale alert has lost its data and has not recovered.", alerts)
	add(box, "get_collection_health", "Collection health", "Whether Tidemark itself is collecting: each collector's status, last success and error, failing ones first, and for one server the gaps in a range. Without a server it lists only what is failing. Use it when data seems to be missing.", collectionHealth)
	add(box, "get_topic", "Other topics", "One more topic on a server in a range, as a series over time or as its state at the range's end. "+topicsByEngine(), topic)
	add(box, "describe_tables", "Describe tables", "The store's tables and views with what each holds or, for one table, its columns with their types, units and meaning. Use it before query.", describeTables)
	add(box, "query", "Query the store", fmt.Sprintf("One read-only SELECT on Tidemark's own tables, for what no other tool answers. It runs on the store, never on a monitored server, and is cancelled after %s. "+
		"describe_tables gives the tables and the SQL dialect. Join servers USING (server_id) for names, bound collection_time (UTC), and sum a counter's NAME_delta, never the running total.", questions.Timeout), query)
}

func topicsByEngine() string {
	var text strings.Builder
	for _, engine := range []string{"sqlserver", "postgresql", "local"} {
		fmt.Fprintf(&text, "Topics for %s: %s. ", engine, strings.Join(topics(engine), ", "))
	}
	return strings.TrimSpace(text.String())
}
