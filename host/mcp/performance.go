package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
)

type listInput struct {
	oneServer
	limited
}

func waits(c *call, in listInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	_, err = c.ask(i, questions.Request{Question: "top_waits", Limit: in.rows(defaultRows)})
	return errors.Join(err, c.gaps(i, defaultRows))
}

type topQueriesInput struct {
	listInput
	OrderBy string `json:"order_by,omitempty" jsonschema:"time (default), executions, reads, cpu (SQL Server only) or temp (PostgreSQL only)."`
}

// ranks are the names that each engine's top_queries orders by.
var ranks = map[string][]string{schemas.SQLServer: {"time", "cpu", "executions", "reads"}, schemas.PostgreSQL: {"time", "executions", "reads", "temp"}}

const wholeStatement = "get_query_text gives a statement whole."

func topQueries(c *call, in topQueriesInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	rank := strings.ToLower(cmp.Or(in.OrderBy, "time"))
	if known := ranks[i.Engine]; known != nil && !slices.Contains(known, rank) {
		return fmt.Errorf("statements of %s cannot be ordered by %.60q; use one of: %s", i.Engine, rank, strings.Join(known, ", "))
	}
	t, err := c.ask(i, questions.Request{Question: "top_queries", Name: rank, Limit: in.rows(10)})
	if err != nil {
		return err
	}
	t.whole = wholeStatement
	return c.gaps(i, defaultRows)
}

type statementInput struct {
	oneServer
	ID string `json:"id" jsonschema:"The statement's id from get_top_queries, as a string."`
	paged
}

func queryText(c *call, in statementInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	text, err := i.Ask(c.ctx, questions.Request{Question: "query_text", ID: in.ID})
	switch {
	case err != nil:
		return err
	case len(text.Rows) == 0:
		return noSuch("statement", in.ID, "get_top_queries")
	case in.Offset == 0:
		_, err = c.ask(i, questions.Request{Question: "query_history", ID: in.ID, Bucket: bucket(i, 24)})
	}
	return errors.Join(err, c.page(fmt.Sprint(text.Rows[0][0]), in.Offset))
}

type planInput struct {
	statementInput
	PlanID string `json:"plan_id,omitempty" jsonschema:"Which of the listed plans to give. Default: the newest."`
}

func queryPlan(c *call, in planInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	section, err := i.Ask(c.ctx, questions.Request{Question: "query_plans", ID: in.ID})
	if err != nil {
		return err
	}
	plans := c.table("plans", section.Description, "plan_id", "last_seen", "executions", "mean_time_ms", "is_stored")
	plans.Notes = section.Notes
	for _, p := range section.Records() {
		plans.add(MaxRows, p["plan_id"], p["last_seen"], p["executions"], rounded(p["mean_time_ms"]), p["plan"] != nil)
		if text, stored := p["plan"].(string); stored && c.Text == "" && (in.PlanID == "" || in.PlanID == p["plan_id"]) {
			c.note("The text is that of plan %s.", p["plan_id"])
			err = c.page(text, in.Offset)
		}
	}
	if c.Notes == nil && in.PlanID != "" {
		return noSuch("plan", in.PlanID, "this tool without plan_id")
	} else if c.Notes == nil {
		c.note("No plan of this statement was captured in this range. Try the range in which get_top_queries listed it. PostgreSQL has plans only where auto_explain logged them.")
	}
	return err
}

func blocking(c *call, in listInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	limit := in.rows(10)
	_, err = c.ask(i, questions.Request{Question: "head_blockers", Limit: limit}, questions.Request{Question: "blocking_chain", Limit: limit})
	for _, t := range c.Tables {
		t.longest = 1000
	}
	return errors.Join(err, c.gaps(i, defaultRows))
}

type deadlocksInput struct {
	listInput
	ID string `json:"id,omitempty" jsonschema:"A deadlock's id from this tool's list, as a string. Keep the range in which it was listed."`
	paged
}

func deadlocks(c *call, in deadlocksInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	if in.ID == "" {
		section, err := i.Deadlocks(c.ctx, in.rows(defaultRows))
		c.section(section).whole = "Call again with a row's id for its graph."
		return err
	}
	graph, err := i.Ask(c.ctx, questions.Request{Question: "deadlock", ID: in.ID, Name: in.ID})
	if err != nil {
		return err
	} else if len(graph.Rows) == 0 {
		return noSuch("deadlock", in.ID, "this tool without id")
	}
	var text strings.Builder
	for n, column := range graph.Columns {
		fmt.Fprintf(&text, "%s: %v\n", column.Name, graph.Rows[0][n])
	}
	return c.page(text.String(), in.Offset)
}

// topics are the questions about one server that need only a range, and have no tool of their own.
func topics(engine string) (names []string) {
	for _, q := range questions.For(engine) {
		uses := q.Parameters()
		if q.Engine == engine && slices.Contains(uses, "server") && !slices.Contains(uses, "id") && !slices.Contains(uses, "name") &&
			!slices.Contains([]string{"top_waits", "head_blockers", "blocking_chain", "deadlocks", "clock"}, q.Name) {
			names = append(names, q.Name)
		}
	}
	return names
}

type topicInput struct {
	listInput
	Topic string `json:"topic" jsonschema:"One of the topics of the server's engine."`
}

func topic(c *call, in topicInput) error {
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	if known := topics(i.Engine); !slices.Contains(known, in.Topic) {
		return fmt.Errorf("a server of the engine %s has no topic %.60q; %s", i.Engine, in.Topic, schemas.Suggest(in.Topic, known))
	}
	section, err := i.Ask(c.ctx, questions.Request{Question: in.Topic, Bucket: bucket(i, 30), Limit: in.rows(250)})
	if q, _ := questions.Find(i.Engine, in.Topic); slices.Contains(q.Parameters(), "bucket") { // it is among the topics
		section.Notes = append(section.Notes, fmt.Sprintf("Each time starts %d seconds. Where one is left out, nothing was stored.", section.Bucket))
	}
	c.section(section)
	return err
}
