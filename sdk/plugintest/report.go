package plugintest

import (
	"fmt"
	"slices"
	"strings"
)

// Rule is one thing that a plugin must get right.
type Rule string

// The rules. The last five need a [Feed].
const (
	Handshake   Rule = "handshake"
	Declaration Rule = "declaration"
	Runs        Rule = "runs succeed"
	Fit         Rule = "rows fit their columns"
	Keys        Rule = "keys tell rows apart"
	Once        Rule = "a second run stores nothing twice"
	Stable      Rule = "stamps and keys are stable"
	Twin        Rule = "a local stamp and its twin agree"
	Since       Rule = "since is inclusive"
	Cancel      Rule = "cancel and deadline"
	Resume      Rule = "resumes after a kill"
	Secrets     Rule = "no secret in logs"
	Ties        Rule = "ties"
	Late        Rule = "late rows"
	Autumn      Rule = "the autumn hour"
	Upgrade     Rule = "the upgrade day"
	Reseed      Rule = "a reseed"
)

var (
	fedRules       = []Rule{Ties, Late, Autumn, Upgrade, Reseed}
	collectorRules = append([]Rule{Runs, Fit, Keys, Once, Stable, Twin, Since, Cancel, Resume}, fedRules...)
)

// Status is how a check ended.
type Status string

// The statuses. A check that had nothing to judge by is not run.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	NotRun Status = "not run"
)

// Result is one rule applied to one collector, or to the whole plugin.
type Result struct {
	Collector string `json:"collector"`
	Rule      Rule   `json:"rule"`
	Status    Status `json:"status"`
	// Detail is what went wrong, or why the check did not run.
	Detail string   `json:"detail,omitempty"`
	Rows   []string `json:"rows,omitempty"`
	Fix    string   `json:"fix,omitempty"`
}

// Report is every result: the plugin's own, then each collector's.
type Report []Result

// With is the results that have a status.
func (r Report) With(status Status) Report {
	return slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Status != status })
}

// String is the report as a user reads it.
func (r Report) String() string {
	var out strings.Builder
	for i, result := range r {
		if result.Collector == "" && i == 0 {
			out.WriteString("plugin\n")
		} else if i == 0 || result.Collector != r[i-1].Collector {
			fmt.Fprintf(&out, "collector %s\n", result.Collector)
		}
		if i > 0 && result.Status == NotRun && result.Detail == r[i-1].Detail {
			result.Detail, _, _ = strings.Cut(result.Detail, "; ") // the advice has been given
		}
		out.WriteString(result.String())
	}
	fmt.Fprintf(&out, "%d passed, %d failed, %d not run\n", len(r.With(Passed)), len(r.With(Failed)), len(r.With(NotRun)))
	return out.String()
}

// String is the result's lines in a report.
func (r Result) String() string {
	switch r.Status {
	case Passed:
		return fmt.Sprintf("  passed   %s\n", r.Rule)
	case NotRun:
		return fmt.Sprintf("  not run  %s: %s\n", r.Rule, r.Detail)
	}
	lines := []string{fmt.Sprintf("  FAILED   %s: %s", r.Rule, r.Detail)}
	for _, row := range r.Rows {
		lines = append(lines, "  "+row)
	}
	return strings.ReplaceAll(strings.Join(append(lines, "fix: "+r.Fix), "\n"), "\n", "\n           ") + "\n"
}

// results holds the results of one collector, or of the plugin.
type results map[Rule]Result

// set keeps a rule's first failure, whatever is found later.
func (rs results) set(r Result) {
	if rs[r.Rule].Status != Failed {
		rs[r.Rule] = r
	}
}

func (rs results) pass(rule Rule) { rs.set(Result{Rule: rule, Status: Passed}) }

func (rs results) skip(rule Rule, reason string) {
	rs.set(Result{Rule: rule, Status: NotRun, Detail: reason})
}

func (rs results) fail(rule Rule, detail, fix string, rows ...string) {
	const most = 6
	if len(rows) > most {
		rows = append(rows[:most:most], fmt.Sprintf("and %d more", len(rows)-most))
	}
	rs.set(Result{Rule: rule, Status: Failed, Detail: detail, Rows: rows, Fix: fix})
}

// report lists the rules in order. Those without a result did not run, for the given reason.
func (rs results) report(collector, reason string, rules ...Rule) Report {
	report := make(Report, len(rules))
	for i, rule := range rules {
		if _, ok := rs[rule]; !ok {
			rs.skip(rule, reason)
		}
		report[i] = rs[rule]
		report[i].Collector = collector
	}
	return report
}
