package catalog

import (
	"context"
	"reflect"
	"slices"

	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Unchanged lists the jobs whose collector next declares just as it is. The others must end before their tables change.
func (c *Catalog) Unchanged(next *Catalog) []*runner.Job {
	rules := c.unchangedRules(next)
	return slices.DeleteFunc(slices.Clone(c.Jobs), func(job *runner.Job) bool { return rules[job.Name] == nil })
}

func (c *Catalog) unchangedRules(next *Catalog) map[string]*watermark.Rule {
	rules := map[string]*watermark.Rule{}
	for _, job := range c.Jobs {
		if _, seen := rules[job.Name]; seen {
			continue
		}
		rules[job.Name] = nil
		if d, err := next.Collector(job.Name); err == nil && sameDeclaration(*job.Declaration, *d) {
			rules[job.Name] = job.Rule
		}
	}
	return rules
}

// sameDeclaration overlooks where in which file each stands.
func sameDeclaration(a, b schemas.Declaration) bool {
	a.Origin, b.Origin = schemas.Origin{Plugin: a.Origin.Plugin}, schemas.Origin{Plugin: b.Origin.Plugin}
	return reflect.DeepEqual(a, b)
}

// Succeed has a catalog that was just loaded take over every plugin, source, rule and job of old's that has not
// changed: the very same values, and so their processes, connections and caches. Old must not be closed after this.
// Call closeRest once its other jobs have ended.
func (c *Catalog) Succeed(ctx context.Context, old *Catalog) (closeRest func()) {
	rest := slices.Clone(old.plugins)
	for i, p := range c.plugins {
		if was := old.plugin(p.Name); was != nil && was.StandIn(ctx, p) {
			c.plugins[i], rest[slices.Index(rest, was)] = was, p
		}
	}
	rules := old.unchangedRules(c)
	for i, d := range c.Collectors {
		if rule := rules[d.Name]; rule != nil {
			c.Collectors[i] = rule.Declaration
		}
	}
	sources := c.inheritSources(old)
	jobs := make(map[runner.Job]*runner.Job, len(old.Jobs))
	for _, job := range old.Jobs {
		jobs[*job] = job
	}
	for i, job := range c.Jobs {
		if job.Source = sources[job.Source]; rules[job.Name] != nil {
			job.Rule = rules[job.Name]
		}
		if same := jobs[*job]; same != nil {
			c.Jobs[i] = same
		}
	}
	return func() { closeAll(rest) }
}

// inheritSources gives what takes the place of each of the catalog's sources.
func (c *Catalog) inheritSources(old *Catalog) map[runner.Source]*supervisor.Source {
	heirs := map[runner.Source]*supervisor.Source{}
	for server, sources := range c.Sources {
		before, slots := old.Sources[server], sources[0].Slots
		if len(before) > 0 && before[0].Slots.Count() == slots.Count() {
			slots = before[0].Slots
		}
		for i, source := range sources {
			plugin, settings := c.plugin(source.Plugin.Name), source.Settings()
			same := func(s *supervisor.Source) bool {
				was, now := s.Settings().Server, settings.Server
				return s.Plugin == plugin && s.Slots == slots && was.Url == now.Url && was.Engine == now.Engine
			}
			if j := slices.IndexFunc(before, same); j >= 0 {
				sources[i] = before[j]
				sources[i].Update(settings)
			} else {
				sources[i] = supervisor.NewSource(plugin, slots, settings)
			}
			heirs[source] = sources[i]
		}
	}
	return heirs
}
