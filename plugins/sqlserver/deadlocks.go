package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

type deadlock struct {
	DeadlockTime      sql.Null[time.Time] `doc:"When the server found the deadlock."`
	DatabaseName      sql.Null[string]    `doc:"The first victim's current database."`
	GraphHash         string              `doc:"A digest of the graph."`
	VictimCount       int                 `unit:"processes" doc:"Tasks that were rolled back. A deadlock within one parallel query can have none."`
	ProcessCount      int                 `unit:"processes" doc:"Tasks in the graph."`
	VictimSessionID   sql.Null[int64]     `doc:"The first victim's session."`
	VictimLoginName   sql.Null[string]    `doc:"Its login."`
	VictimHostName    sql.Null[string]    `doc:"Its client machine."`
	VictimProgramName sql.Null[string]    `doc:"Its client program."`
	VictimProcedure   sql.Null[string]    `doc:"The innermost procedure or trigger that it was in."`
	VictimText        sql.Null[string]    `doc:"The batch that its client sent, or else its statement."`
	ObjectNames       sql.Null[string]    `doc:"The locked tables, in order and separated by commas."`
	IsParallel        bool                `doc:"Tasks of one parallel query were waiting for each other."`
	Processes         string              `doc:"The graph's nodes, as a JSON array of objects with id, victim, session_id, text and more."`
	Edges             string              `doc:"Who waited for whom, as a JSON array of objects with waiter, owner, resource and more."`
	GraphXML          string              `doc:"The graph. Saved as a .xdl file, it opens in Management Studio."`
}

var deadlockSource = eventSource{
	types: []string{"xml_deadlock_report", "database_xml_deadlock_report"}, inHealth: true,
	own: "tidemark_deadlocks", events: "ADD EVENT sqlserver.xml_deadlock_report",
}

var deadlocks = builtin[deadlock]{
	Declaration: sdk.Declaration{
		Name: "deadlocks", Description: "Each deadlock with its victims and its graph, from the system_health session.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Timeout: 2 * time.Minute, PerDatabase: "database_name", Key: []string{"graph_hash"},
		Watermark: sdk.Watermark{Column: "deadlock_time", Overlap: healthOverlap, FirstRun: "24h"},
		Requires:  schemas.Requires{Grants: serverState},
	},
	serverWide: true, scripts: deadlockSource.scripts(),
	statements: func(d mssql.Detail) []sdk.Statement {
		return append(deadlockSource.statements(d), namerStatements(d)...)
	},
	collect: collectDeadlocks,
}

func collectDeadlocks(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[deadlock]) error {
	names := newNamer(s)
	reader := eventReader{server: s, eventSource: deadlockSource, run: run, use: func(e xevent.Event) error {
		d := xevent.DeadlockIn(e.Node)
		if d.EdgesCut {
			run.Warnf("a deadlock has more than %d edges; graph_xml has the rest", len(d.Edges))
		}
		var calls []xevent.Place
		for _, p := range d.Processes {
			calls = append(calls, p.Called)
		}
		return names.once(calls, len(e.Node.XML()), func() error {
			for i, p := range d.Processes {
				d.Processes[i] = names.named(p)
			}
			return rows.Add(deadlockOf(e, d, run.Database))
		})
	}}
	if err := reader.read(ctx); err != nil {
		return err
	}
	return names.finish(ctx, run)
}

// deadlockOf takes the database from the event alone: it is part of the row's identity, so a rename must not change it.
func deadlockOf(e xevent.Event, d xevent.Deadlock, database string) deadlock {
	var victim, first xevent.Process
	if len(d.Victims) > 0 {
		victim = d.Processes[d.Victims[0]]
	}
	if len(d.Processes) > 0 {
		first = d.Processes[0]
	}
	graph := cmp.Or(d.Graph, e.Node)
	return deadlock{
		DeadlockTime: e.At, DatabaseName: nonZero(cmp.Or(database, victim.Database, first.Database)), GraphHash: xevent.Hash(graph),
		VictimCount: len(d.Victims), ProcessCount: len(d.Processes), VictimSessionID: nonZero(victim.SessionID),
		VictimLoginName: nonZero(victim.Login), VictimHostName: nonZero(victim.Host), VictimProgramName: nonZero(victim.Program),
		VictimProcedure: nonZero(victim.Procedure), VictimText: nonZero(cmp.Or(victim.Text, victim.Statement)),
		ObjectNames: nonZero(strings.Join(d.Objects, ", ")), IsParallel: d.Parallel,
		Processes: asJSON(d.Processes), Edges: asJSON(d.Edges), GraphXML: graph.XML(),
	}
}

// asJSON is for values of strings, numbers and booleans, which cannot fail.
func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
