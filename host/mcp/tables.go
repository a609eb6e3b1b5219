package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/report"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/host/views"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

type queryInput struct {
	SQL string `json:"sql" jsonschema:"One SELECT statement, with its values written in."`
	limited
}

func query(c *call, in queryInput) error {
	answer, err := c.source.Select(c.ctx, questions.Selection{SQL: in.SQL, Limit: in.rows(100)})
	t := c.exact(report.Section{Name: "result", Answer: answer})
	t.whole = "Select one row and column for more of a text, and substr(text, start) for the rest."
	if len(t.Rows) == 1 && len(t.Columns) == 1 {
		t.longest = pageLength
	}
	return err
}

var hostTables = map[string]string{
	"servers":                "Each server's name, by its server_id.",
	storage.LogTable:         "A line for every run of a collector: its status, rows and message. It is large, so bound collection_time.",
	storage.StretchesTable:   "Each hour's stretches of runs without a gap, by collector, with the failures after each.",
	"checkpoints":            "Each stream's mark and last run.",
	"census":                 "Each collector's declaration.",
	storage.TextsTable:       "Statement texts and plans, once for each hash. The views NAME_with_text join them to their rows.",
	"tidemark_alerts":        "Each alert's state now.",
	"tidemark_alert_history": "When each alert fired and resolved.",
	"tidemark_alert_mutes":   "The mutes, with their ends.",
}

// described is what a table or view holds, and the collector whose columns it has.
type described struct {
	description string
	collector   service.Described
}

func describeAll(collectors []service.Described) map[string]described {
	all := map[string]described{}
	for name, description := range hostTables {
		all[name] = described{description: description}
	}
	for _, view := range views.All() {
		all[view.Name] = described{description: "View. " + view.Description}
	}
	for _, d := range collectors {
		all[d.Table] = described{fmt.Sprintf("%s (%s %s, every %g s)", d.Description, d.Engine, d.Kind, d.IntervalSeconds), d}
		all[d.Table+schemas.HourlySuffix] = described{d.Table + " by the hour. Use it for long ranges.", d}
		all[schemas.DailyTable(d.Table)] = described{d.Table + " by the day in UTC. Use it for long ranges.", d}
		all[d.Table+schemas.TextViewSuffix] = described{"View. " + d.Table + " with its long texts.", d}
	}
	return all
}

type describeInput struct {
	Table  string `json:"table,omitempty" jsonschema:"A table or view whose columns to give. Leave it out for the list."`
	Search string `json:"search,omitempty" jsonschema:"List only those whose name or description contains this."`
}

func describeTables(c *call, in describeInput) error {
	collection, err := c.source.Collection(c.ctx, service.CollectionRequest{})
	if err != nil {
		return err
	}
	listed, err := c.source.Select(c.ctx, questions.Selection{SQL: "SHOW TABLES"})
	if err != nil {
		return err
	}
	dialect, _, _ := strings.Cut(collection.Store, " ")
	c.note("The SQL dialect is %s's.", dialect)
	known, names := describeAll(collection.Collectors), make([]string, len(listed.Rows))
	for n, row := range listed.Rows {
		names[n] = fmt.Sprint(row[0])
	}
	if table := strings.ToLower(in.Table); slices.Contains(names, table) {
		return c.columns(table, known[table])
	} else if table != "" {
		return fmt.Errorf("the store has no table %.60q; %s", in.Table, schemas.Suggest(table, names))
	}
	t := c.table("tables", "A collector has a table only if it runs on some server.", "name", "description")
	for _, name := range names {
		if contains(name+" "+known[name].description, in.Search) {
			t.add(MaxRows, name, known[name].description)
		}
	}
	return nil
}

func (c *call) columns(name string, d described) error {
	stored, err := c.source.Select(c.ctx, questions.Selection{SQL: "DESCRIBE " + name})
	meanings := map[string]schemas.Column{
		schemas.ServerIDColumn:       {Description: "Join servers USING (server_id) for the name."},
		schemas.CollectionTimeColumn: {Description: "When the row was collected or, in an hourly or daily table, the start of the hour or day."},
		"interval_seconds":           {Unit: "s", Description: "The time that the deltas cover."},
	}
	for _, column := range d.collector.Columns {
		if column.Counter {
			meanings[column.Name+schemas.DeltaSuffix] = schemas.Column{Unit: column.Unit, Description: "The rise of " + column.Name + " since the last run; NULL if unknown. Sum this."}
			column.Description = "Running total. " + column.Description
		}
		if column.StoredOnce() {
			c.note("%s is in the view %s%s.", column.Name, d.collector.Table, schemas.TextViewSuffix)
		}
		meanings[column.Name] = column
	}
	t := c.table(name, cmp.Or(d.description, "One of Tidemark's own tables, or that of a collector that is no longer loaded."), "column", "type", "unit", "description")
	for _, row := range stored.Rows {
		meaning := meanings[fmt.Sprint(row[0])]
		t.add(MaxRows, row[0], row[1], meaning.Unit, meaning.Description)
	}
	return err
}
