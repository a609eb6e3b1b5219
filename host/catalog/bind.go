package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// bind makes the jobs. If unsure, a name or scheme that nothing declares may belong to what did not load.
func (c *Catalog) bind(unsure bool) (faults schemas.Faults) {
	cfg, engines := c.Config, c.engines()
	unknown := func(field string, err error) {
		if fault := cfg.Fault(field, "%v", err); !unsure {
			faults = append(faults, fault)
		} else if len(c.Broken) > 0 {
			c.Broken = append(c.Broken, fault)
		}
	}
	for name := range cfg.Collectors {
		if _, err := c.Collector(name); err != nil {
			unknown("collectors."+name, err)
		}
	}
	for i, name := range cfg.Defaults.Collectors {
		if _, err := c.Collector(name); err != nil {
			unknown(fmt.Sprintf("defaults.collectors[%d]", i), err)
		}
	}
	rules := map[*schemas.Declaration]*watermark.Rule{}
	for _, d := range c.Collectors {
		settings := cfg.Collectors[d.Name]
		d.Interval, d.Timeout = cmp.Or(settings.Interval, d.Interval, schemas.DefaultInterval), cmp.Or(settings.Timeout, d.Timeout, schemas.DefaultTimeout)
	}
	for i := range cfg.Servers {
		server, field := &cfg.Servers[i], cfg.Servers[i].Entry
		first := i == 0 || cfg.Servers[i-1].Entry != field // the servers of one entry share its faults
		engine, err := c.engineOf(server.URL)
		if err != nil && server.URL != "" && first {
			unknown(field+".url", fmt.Errorf("server %q: %w", server.Name, err))
		}
		for j, name := range server.Collectors {
			at := fmt.Sprintf("%s.collectors[%d]", field, j)
			if _, own := cfg.Lines[at]; !own || !first { // a default list may hold several engines' collectors
				break
			}
			if d, err := c.Collector(name); err != nil {
				unknown(at, err)
			} else if engine != "" && d.Engine != engine && slices.Contains(engines, d.Engine) {
				faults = append(faults, cfg.Fault(at, "collector %q is for engine %s, and server %q is %s; remove it from the list", name, d.Engine, server.Name, engine))
			}
		}
		slots := supervisor.NewSlots(server.MaxConnections)
		for _, d := range c.Collectors {
			if d.Engine != engine || !cfg.RunsOn(d, server) {
				continue
			}
			if rules[d] == nil {
				rules[d] = watermark.NewRule(d)
			}
			c.Jobs = append(c.Jobs, &runner.Job{Server: server.Name, Rule: rules[d], Source: c.source(server, slots, d)})
		}
	}
	for _, d := range c.Collectors {
		if d.Engine != "" && d.Origin.File == "" && !slices.Contains(engines, d.Engine) && !unsure {
			faults = append(faults, d.Fault(fmt.Sprintf("no loaded plugin has the engine %q, so no server could run it; list it in the plugin's engines, or %s", d.Engine, schemas.Suggest(d.Engine, engines)), "engine"))
		}
	}
	return faults
}

// engines lists those that the loaded plugins bring.
func (c *Catalog) engines() (names []string) {
	for _, p := range c.plugins {
		if p.Loaded != nil {
			for _, engine := range p.Loaded.Description.Engines {
				names = append(names, engine.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// source adds a collector to its plugin's view of a server. A plugin with no job on a server never hears of it.
func (c *Catalog) source(server *config.Server, slots *supervisor.Slots, d *schemas.Declaration) *supervisor.Source {
	sources := c.Sources[server.Name]
	i := slices.IndexFunc(sources, func(s *supervisor.Source) bool { return s.Plugin.Name == d.Origin.Plugin })
	if i < 0 {
		options, _ := server.Options.JSON() // checked with the config
		i, sources = len(sources), append(sources, supervisor.NewSource(c.plugin(d.Origin.Plugin), slots, &supervisor.Settings{
			Server:   &protocol.ConfigureRequest{Handle: server.Name, Engine: d.Engine, Url: server.URL, OptionsJson: options, CollectorOptionsJson: map[string]string{}},
			Password: server.Password, Intervals: map[string]time.Duration{},
		}))
		c.Sources[server.Name] = sources
	}
	settings := sources[i].Settings()
	settings.Intervals[d.Name] = d.Interval
	settings.Server.CollectorOptionsJson[d.Name], _ = c.Config.Collectors[d.Name].Options.JSON()
	return sources[i]
}
