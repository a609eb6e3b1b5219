// Package rule reads and checks alert rules: the built-in ones and a user's have one form.
//
// A rule is a query over the store and the [Settings] that judge its values. Start at [Parse] and [Defaults].
package rule

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/sqltext"
)

// Rule is a rule file.
type Rule struct {
	Name        string   `yaml:"name" required:"true" doc:"Its name in messages, the config and mutes. A built-in rule of the same name is replaced."`
	Description string   `yaml:"description" doc:"One line on what is wrong when it fires. Messages repeat it."`
	Collector   string   `yaml:"collector" doc:"The collector whose successful runs are its samples. Leave it out for a rule about collection itself."`
	Reads       []string `yaml:"reads" doc:"Other collectors whose tables it reads. It applies only to servers that run them all."`
	Unit        string   `yaml:"unit" doc:"What its value counts, such as percent or minutes."`
	Below       bool     `yaml:"below" doc:"true if low values are the bad ones."`
	Repeat      bool     `yaml:"repeat" doc:"true sends another message when the value of a firing alert gets worse."`
	Settings
	Query string `yaml:"query" required:"true" doc:"One SELECT that gives server_id and value, and perhaps subject, detail, severity, sample and ongoing."`

	// File is empty for a built-in rule. Source is the file's text.
	File   string        `yaml:"-"`
	Source string        `yaml:"-"`
	Lines  schemas.Lines `yaml:"-"`
}

// Settings is the part of a rule that a config can override, for each server if need be.
type Settings struct {
	Enabled         *bool              `yaml:"enabled" doc:"Whether the rule runs."`
	Warning         *float64           `yaml:"warning" doc:"The value from which it is a warning."`
	Critical        *float64           `yaml:"critical" doc:"The value from which it is critical."`
	Hold            *int               `yaml:"hold" doc:"How many bad samples in a row make it fire. Default: 1."`
	CriticalHold    *int               `yaml:"critical_hold" doc:"The same, when the newest sample is critical. Default: hold."`
	Clear           *int               `yaml:"clear" doc:"How many good samples in a row resolve it. Default: 1."`
	ResolveWhenOver *bool              `yaml:"resolve_when_over" doc:"true counts a sample as good once the query says that the trouble is not ongoing, though the window still holds it."`
	Window          time.Duration      `yaml:"window" doc:"How far back the query's table recent goes. Default: 10m."`
	Values          map[string]float64 `yaml:"values" doc:"Further numbers for the query, which are columns of its table runs."`
}

const (
	defaultWindow = 10 * time.Minute
	longestWindow = 31 * 24 * time.Hour
)

// With is the settings with those that another sets in their place.
func (s Settings) With(other Settings) Settings {
	values := map[string]float64{}
	maps.Copy(values, s.Values)
	maps.Copy(values, other.Values)
	return Settings{
		Enabled: cmp.Or(other.Enabled, s.Enabled), Warning: cmp.Or(other.Warning, s.Warning), Critical: cmp.Or(other.Critical, s.Critical),
		Hold: cmp.Or(other.Hold, s.Hold), CriticalHold: cmp.Or(other.CriticalHold, s.CriticalHold), Clear: cmp.Or(other.Clear, s.Clear),
		ResolveWhenOver: cmp.Or(other.ResolveWhenOver, s.ResolveWhenOver), Window: cmp.Or(other.Window, s.Window), Values: values,
	}
}

// Parse reads a rule file and reports all its faults. The rule is nil if the file holds none.
func Parse(file string, data []byte) (*Rule, schemas.Faults) {
	r := &Rule{File: file, Source: string(data), Settings: Settings{Enabled: new(true), Hold: new(1), Clear: new(1), ResolveWhenOver: new(false), Window: defaultWindow}}
	var faults schemas.Faults
	switch r.Lines, faults = schemas.DecodeYAML(file, data, r); {
	case len(r.Lines) <= 1 && len(faults) > 0:
		return nil, faults
	case len(r.Lines) <= 1:
		return nil, schemas.Faults{{File: file, Message: "the file is empty; write a rule in it, or remove it"}}
	}
	refuse := func(field, format string, args ...any) { faults = append(faults, r.Fault(field, format, args...)) }
	r.check(refuse)
	r.CheckSettings(r.Settings, refuse)
	r.CheckOrder(r.Settings, refuse)
	return r, faults
}

// Fault reports a problem with one of the rule's fields.
func (r *Rule) Fault(field, format string, args ...any) schemas.Fault {
	return schemas.Fault{File: r.File, Line: r.Lines.Of(field), Fields: []string{field}, Message: fmt.Sprintf(format, args...)}
}

// Refuse reports a fault in a field.
type Refuse func(field, format string, args ...any)

var (
	namePattern = regexp.MustCompile(schemas.NamePattern)
	// runColumns are the columns of runs that every rule has.
	runColumns = []string{"server_id", "run_time", "since", "warning", "critical"}
	parameters = []string{"now", "since"}
)

// CheckName refuses a name that could not stand unquoted in SQL, a list or a command.
func CheckName(field, name string, refuse Refuse) {
	if !namePattern.MatchString(name) || len(name) > schemas.MaxNameLength {
		refuse(field, "%.80q is not a valid name; start with a letter, and use at most %d lower-case letters, digits and underscores", name, schemas.MaxNameLength)
	}
}

func (r *Rule) check(refuse Refuse) {
	if r.Name == "" {
		refuse("name", "missing; give the rule a name")
	} else {
		CheckName("name", r.Name, refuse)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Values)) {
		if CheckName("values."+name, name, refuse); slices.Contains(runColumns, name) {
			refuse("values."+name, "the table runs has a column of this name already; choose another")
		}
	}
	switch {
	case strings.TrimSpace(r.Query) == "":
		refuse("query", "missing; add a SELECT that gives server_id and value")
	case r.Warning == nil && r.Critical == nil && !strings.Contains(strings.ToLower(r.Query), "severity"):
		refuse("warning", "missing; without warning, critical or a column named severity the rule can never fire")
	}
	for _, p := range sqltext.Scan(r.Query, sqltext.PostgreSQL).Parameters {
		if !slices.Contains(parameters, p.Name) {
			refuse("query", "unknown parameter @%s; there are @now and @since, and thresholds and values are columns of the table runs", p.Name)
		}
	}
}

// CheckSettings checks the rule's own settings, or an override of them.
func (r *Rule) CheckSettings(s Settings, refuse Refuse) {
	for field, count := range map[string]*int{"hold": s.Hold, "critical_hold": s.CriticalHold, "clear": s.Clear} {
		if count != nil && *count < 1 {
			refuse(field, "must be 1 or more; it counts samples")
		}
	}
	if s.Window > longestWindow {
		refuse("window", "%s is too long to read at every sample; use %s or less", schemas.FormatDuration(s.Window), schemas.FormatDuration(longestWindow))
	}
	numbers := map[string]*float64{"warning": s.Warning, "critical": s.Critical}
	for name, value := range s.Values {
		numbers["values."+name] = &value
		if _, declared := r.Values[name]; !declared {
			refuse("values."+name, "rule %q has no value of this name; %s", r.Name, schemas.Suggest(name, slices.Sorted(maps.Keys(r.Values))))
		}
	}
	for field, number := range numbers {
		if number != nil && (math.IsNaN(*number) || math.IsInf(*number, 0)) {
			refuse(field, "must be a finite number")
		}
	}
}

// CheckOrder refuses settings under which a value would be critical before it is a warning.
func (r *Rule) CheckOrder(s Settings, refuse Refuse) {
	if s.Warning != nil && s.Critical != nil && r.Worse(*s.Warning, *s.Critical) {
		refuse("warning", "critical (%g) would be reached before warning (%g); set both, or check the rule's below", *s.Critical, *s.Warning)
	}
}

// Worse reports whether a is a worse value than b.
func (r *Rule) Worse(a, b float64) bool {
	if r.Below {
		return a < b
	}
	return a > b
}

// Collectors lists those whose tables the rule needs, its own first.
func (r *Rule) Collectors() []string {
	if r.Collector == "" {
		return r.Reads
	}
	return append([]string{r.Collector}, r.Reads...)
}
