package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/report"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

type serversInput struct {
	Search string `json:"search,omitempty" jsonschema:"Only servers whose name, engine or one of whose tags contains this, in any letter case."`
	limited
}

func listServers(c *call, in serversInput) error {
	fleet, err := c.source.Fleet(c.ctx, struct{}{})
	if err != nil {
		return err
	}
	utc, _ := report.NamedZone("utc")
	c.health("servers", fleet, utc, in.rows(100), func(s service.Health) bool {
		return slices.ContainsFunc(append([]string{s.Server, s.Engine}, s.Tags...), func(word string) bool { return contains(word, in.Search) })
	})
	return nil
}

func contains(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func (c *call) health(name string, fleet service.Fleet, zone report.Zone, limit int, wanted func(service.Health) bool) {
	c.problems(fleet.Problems)
	t := c.table(name, "Health now: critical, warning, unknown or ok.", "server", "engine", "tags", "health", "concerns", "last_collected", "readings")
	t.whole = "get_alerts and get_collection_health have more."
	for _, s := range fleet.Servers {
		var concerns, readings []string
		for _, concern := range s.Concerns {
			concerns = append(concerns, strings.TrimSuffix(concern.Title+": "+concern.Detail, ": "))
		}
		for _, vital := range slices.Sorted(maps.Keys(s.Vitals)) {
			readings = append(readings, fmt.Sprint(vital, "=", rounded(s.Vitals[vital])))
		}
		if wanted(s) {
			t.add(limit, s.Server, s.Engine, strings.Join(s.Tags, ", "), s.Health, strings.Join(concerns, "; "), stamp(zone, s.LastSuccess), strings.Join(readings, " "))
		}
	}
	if len(t.Rows) == 0 {
		c.note("None of the %d servers matches. Leave search out to list them all.", len(fleet.Servers))
	}
}

func (c *call) problems(problems []string) {
	if len(problems) > 0 {
		c.note("Tidemark itself has problems: %s", strings.Join(problems, "; "))
	}
}

func healthSummary(c *call, in listInput) error {
	c.withHealth = true
	i, err := c.openOne(in.oneServer)
	if err != nil {
		return err
	}
	c.health("health_now", i.Health, i.Zone, 1, func(service.Health) bool { return true })
	sections, err := i.Sections(c.ctx, report.Parts, func(part report.Part) int {
		if part.Name == "gaps" {
			return defaultRows
		}
		return in.rows(5)
	})
	if err != nil {
		return err
	}
	for _, section := range sections {
		if section.Name != "gaps" || len(section.Rows)+len(section.Notes) > 0 {
			c.section(section).whole = "get_query_text, get_blocking and get_deadlocks give more."
		}
	}
	return nil
}

type fleetInput struct {
	anyServer
	limited
}

func alerts(c *call, in fleetInput) error {
	i, err := c.open(in.anyServer)
	if err != nil {
		return err
	}
	limit := in.rows(50)
	// Two of the questions answer for the whole fleet. In a mute, no server stands for all.
	for _, question := range []string{"firing_alerts", "alert_history", "mutes"} {
		section, err := i.Ask(c.ctx, questions.Request{Question: question, Name: i.Server})
		if err != nil {
			return err
		}
		server := slices.IndexFunc(section.Columns, func(column schemas.Column) bool { return column.Name == "server" })
		section.Rows = slices.DeleteFunc(section.Rows, func(row []any) bool { return i.Server != "" && row[server] != "" && row[server] != i.Server })
		section.Rows, section.Truncated = section.Rows[:min(len(section.Rows), limit)], len(section.Rows) > limit
		c.section(section)
	}
	return nil
}

func collectionHealth(c *call, in fleetInput) error {
	i, err := c.open(in.anyServer)
	if err != nil {
		return err
	}
	if c.problems(i.Problems); !i.Running {
		c.note("No host is running with this config on this machine. The streams are as the store last saw them.")
	}
	urgency := func(s service.StreamStatus) int {
		return slices.Index([]bool{s.Failing, s.Status != schemas.OK, true}, true)
	}
	slices.SortStableFunc(i.Streams, func(a, b service.StreamStatus) int { return cmp.Compare(urgency(a), urgency(b)) })
	t := c.table("streams", "A stream is one collector on one server, and database.",
		"server", "collector", "database", "status", "failing", "last_run", "last_success", "watermark", "rows_waiting", "rows_dropped", "message")
	t.longest = 1000
	failing := 0
	for _, s := range i.Streams {
		if s.Failing {
			failing++
		}
		if s.Failing || i.Server != "" {
			t.add(in.rows(100), s.Server, s.Collector, s.Database, s.Status, s.Failing, stamp(i.Zone, s.LastRun), stamp(i.Zone, s.LastSuccess), s.Watermark, s.RowsWaiting, s.RowsDropped, s.Message)
		}
	}
	if c.note("%d of %d streams are failing.", failing, len(i.Streams)); i.Server == "" {
		return nil
	}
	return c.gaps(i, in.rows(100))
}
