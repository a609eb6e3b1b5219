package postgresql

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

type capturedPlan struct {
	CaptureTime *time.Time `doc:"When the statement ended. NULL if log_line_prefix has no time."`
	logPlace
	QueryID       *int64  `doc:"The statement's queryid, if the log or the plan gives it."`
	DurationMs    float64 `unit:"ms" doc:"How long the statement ran."`
	TopNode       *string `doc:"The type of the plan's top node."`
	StatementHash int64   `doc:"The hash of statement."`
	Statement     *string `tidemark:",once_per=statement_hash" doc:"The statement, without its literals."`
	PlanHash      int64   `doc:"The same for plans of the same shape, whatever their costs, counts and times."`
	Plan          *string `tidemark:",once_per=plan_hash" doc:"The first plan seen of this shape, as EXPLAIN's JSON without literals."`
}

func planCapture() logCollector[capturedPlan] {
	return logCollector[capturedPlan]{
		Declaration: sdk.Declaration{
			Name: "pg_plan_capture", Description: "The plans that auto_explain logs for slow statements.", Interval: time.Hour, Retention: 14 * day,
		},
		markers: []string{" ms  plan:"},
		applies: func(s *logSettings) error {
			if !s.autoExplain {
				return sdk.Errorf(sdk.NotApplicable, "auto_explain is not loaded; pg_plan_capture_readiness lists the settings to make")
			}
			return nil
		},
		row: planRow,
	}
}

var planHeading = regexp.MustCompile(`^duration: ([\d.]+) ms  plan:\s*`)

func planRow(run *sdk.Run, e *logEntry, place func() (*time.Time, logPlace)) *capturedPlan {
	heading := planHeading.FindStringSubmatch(e.Message)
	if heading == nil || e.isRaised() {
		return nil
	}
	var explained map[string]any
	decoder := json.NewDecoder(strings.NewReader(e.Message[len(heading[0]):]))
	decoder.UseNumber() // a query identifier takes all 64 bits
	err := decoder.Decode(&explained)
	top, ok := explained["Plan"].(map[string]any)
	if err != nil || !ok {
		run.Warnf("a plan was skipped: it is too long or not JSON; set auto_explain.log_format = json")
		return nil
	}
	p := &capturedPlan{DurationMs: milliseconds(heading[1]), QueryID: orNull(e.QueryID)}
	p.CaptureTime, p.logPlace = place()
	if id, ok := explained["Query Identifier"].(json.Number); ok { // the log's is that of the outermost statement
		p.QueryID = orNull(integer(id.String()))
	}
	if node, ok := top["Node Type"].(string); ok {
		p.TopNode = &node
	}
	text, _ := explained["Query Text"].(string)
	text = redactSQL(text)
	if p.StatementHash = sdk.Hash(text); !run.Holds("statement", p.StatementHash) {
		p.Statement = &text
	}
	// A plan is shared by every statement of its shape, so it keeps nothing of this one.
	for _, key := range []string{"Query Text", "Query Parameters", "Query Identifier"} {
		delete(explained, key)
	}
	redactPlan("", explained)
	var shape strings.Builder
	writeShape(&shape, top)
	if p.PlanHash = sdk.Hash(shape.String()); !run.Holds("plan", p.PlanHash) {
		plan, _ := json.Marshal([]any{explained}) // it was just decoded
		p.Plan = new(string(plan))
	}
	return p
}

// redactPlan takes every text but a name for SQL, so that a property added by a later version cannot leak a value.
func redactPlan(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = redactPlan(key, item)
		}
	case []any:
		for i, item := range v {
			v[i] = redactPlan(key, item)
		}
	case string:
		if !strings.HasSuffix(key, " Name") && key != "Alias" && key != "Schema" {
			return redactSQL(v)
		}
	}
	return value
}

// writeShape writes what the planner chose, and leaves out what was estimated or measured.
func writeShape(out *strings.Builder, value any) {
	switch v := value.(type) {
	case map[string]any:
		out.WriteByte('{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			switch v[key].(type) {
			case string, []any:
				if !hasPrefix(key, "Sort Method", "Sort Space", "Workers", "Storage") {
					out.WriteString(key + ":")
					writeShape(out, v[key])
				}
			}
		}
		out.WriteByte('}')
	case []any:
		for _, item := range v {
			writeShape(out, item)
		}
	case string:
		out.WriteString(v + "\x00")
	}
}
