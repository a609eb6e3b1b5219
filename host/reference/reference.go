// Package reference writes docs/collectors.md from the collectors' declarations.
//
// Its test does the writing, since of the host's packages only main may import the bundle.
package reference

//go:generate go test -run TestPageIsCurrent -update

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage"
)

//go:embed page.md.tmpl
var page string

var titles = map[string]string{sdk.Local: "The local machine", schemas.PostgreSQL: "PostgreSQL", schemas.SQLServer: "SQL Server"}

// section is one engine's part of the page.
type section struct {
	Name, Title string
	Collectors  []sdk.Collector
	Views       []storage.View
}

// Write renders the page for a plugin, and for the views that read its tables.
func Write(w io.Writer, plugin sdk.Plugin, views []storage.View) error {
	var sections []section
	for _, engine := range plugin.Engines {
		s := section{Name: engine.Name, Title: cmp.Or(titles[engine.Name], engine.Name)}
		for _, c := range plugin.Collectors {
			if c.Engine == engine.Name {
				s.Collectors = append(s.Collectors, c)
			}
		}
		slices.SortFunc(s.Collectors, func(a, b sdk.Collector) int { return strings.Compare(a.Name, b.Name) })
		for _, view := range views {
			if s.feeds(view, views) {
				s.Views = append(s.Views, view)
			}
		}
		sections = append(sections, s)
	}
	t, err := template.New("").Funcs(template.FuncMap{"cell": cell, "names": names, "interval": interval, "facts": facts}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, sections)
}

// feeds reports whether a view reads one of the section's tables, directly or through another view.
func (s *section) feeds(view storage.View, views []storage.View) bool {
	return slices.ContainsFunc(view.Reads, func(name string) bool {
		table := strings.TrimSuffix(strings.TrimSuffix(name, "_with_text"), "_hourly")
		return slices.ContainsFunc(s.Collectors, func(c sdk.Collector) bool { return c.TableName() == table }) ||
			slices.ContainsFunc(views, func(v storage.View) bool { return v.Name == name && s.feeds(v, views) })
	})
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ").Replace(strings.TrimSpace(text))
}

func names(list []string) string { return "`" + strings.Join(list, "`, `") + "`" }

func interval(c sdk.Collector) string {
	text := schemas.FormatDuration(cmp.Or(c.Interval, schemas.DefaultInterval))
	if c.Disabled {
		text += ", off by default"
	}
	return text
}

// facts is what a declaration says beyond its columns, a line each.
func facts(c sdk.Collector) (lines []string) {
	add := func(has bool, format string, args ...any) {
		if has {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	retention := schemas.FormatDuration(cmp.Or(c.Retention, config.DefaultRetention))
	add(true, "Kind: %s. Interval: %s. Kept for %s.", c.Kind, interval(c), retention)
	add(c.TableName() != c.Name, "Table: `%s`.", c.TableName())
	needs := needs(c.Requires)
	add(len(needs) > 0, "Needs: %s.", strings.Join(needs, "; "))
	required, optional := grants(c, false), grants(c, true)
	add(len(required) > 0, "Grants: %s.", names(required))
	add(len(optional) > 0, "Optional grants: %s.", names(optional))
	add(c.PerDatabase != "", "Per database, by `%s`.", c.PerDatabase)
	add(len(c.Key) > 0, "Key: %s.", names(c.Key))
	add(c.Watermark.Column != "", "Watermark: %s.", watermark(c.Watermark))
	add(c.Epoch != "", "Counts from: `%s`.", c.Epoch)
	add(c.SecondWriter, "Another writer may fill the same table.")
	add(c.RollsUpByText(), "Added up by the hour in `%s_hourly`, and by the day in `%s`: %s.", c.TableName(), schemas.DailyTable(c.TableName()), names(c.Rollup))
	add(len(c.Rollup) > 0 && !c.RollsUpByText(), "Kept by the hour for a year, in `%s_hourly`: %s.", c.TableName(), names(c.Rollup))
	return lines
}

func needs(r schemas.Requires) (list []string) {
	for _, need := range [][2]string{
		{"version %s or later", r.Version}, {"a %s", r.Role}, {"the extension `%s`", r.Extension},
		{"the platform %s", strings.Join(r.OnlyOn, " or ")}, {"a platform other than %s", strings.Join(r.NotOn, " or ")},
	} {
		if need[1] != "" {
			list = append(list, fmt.Sprintf(need[0], need[1]))
		}
	}
	return list
}

var grantedPattern = regexp.MustCompile(`(?:GRANT|ALTER (?:SERVER )?ROLE) (.+?) (?:TO|ADD MEMBER) `)

// grants names what a collector's grant statements give.
func grants(c sdk.Collector, optional bool) (list []string) {
	for _, grant := range c.Grants {
		for _, match := range grantedPattern.FindAllStringSubmatch(grant.SQL, -1) {
			if grant.Optional == optional && !slices.Contains(list, match[1]) {
				list = append(list, match[1])
			}
		}
	}
	return list
}

func watermark(w schemas.Watermark) string {
	text := "`" + w.Column + "`"
	for _, part := range [][2]string{{", UTC twin `%s`", w.UTCTwin}, {", numeric twin `%s`", w.NumericTwin}, {", overlap %s", w.Overlap}, {", first run %s", w.FirstRun}} {
		if part[1] != "" {
			text += fmt.Sprintf(part[0], part[1])
		}
	}
	if w.Cacheable {
		text += ", cached"
	}
	return text
}
