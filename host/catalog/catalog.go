// Package catalog loads the plugins and collector files that a config names, checks
// their declarations and the census, and pairs each collector with its servers.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/client"
)

// BundleName is the built-in bundle's name as a plugin.
const BundleName = "builtin"

// Options is what a catalog needs beside its config.
type Options struct {
	// Bundle starts the built-in bundle.
	Bundle client.Command
	// These are for what plugins print.
	LogOutput io.Writer
	LogLevel  hclog.Level
	LogJSON   bool
	// Changed, if set, is called when a plugin's file offers something other than what was loaded.
	Changed func()
	// IgnorePin is for writing a new pin.
	IgnorePin bool
}

// Catalog is a checked set of collectors, with their plugins running.
type Catalog struct {
	Config *config.Config
	// Collectors is the census: every loaded collector, disabled ones too, by name.
	Collectors []*schemas.Declaration
	// Broken lists the plugins that did not load. The rest work without them.
	Broken schemas.Faults
	// Jobs is every enabled collector on every server that it is for, in the config's order.
	Jobs []*runner.Job
	// Sources lists, by server name, the plugins that have jobs on it.
	Sources map[string][]*supervisor.Source

	plugins []*supervisor.Plugin
}

// Load starts the plugins and applies every load-time check. It contacts no server and writes nothing.
// An error is [schemas.Faults], with all of them, those of the config included.
func Load(ctx context.Context, cfg *config.Config, faults schemas.Faults, options Options) (*Catalog, error) {
	commands, missing := discover(cfg, options.Bundle)
	faults = slices.Concat(faults, missing)
	c := &Catalog{Config: cfg, plugins: startAll(ctx, commands, options), Sources: map[string][]*supervisor.Source{}}
	for i, p := range c.plugins {
		switch {
		case p.LoadErr == nil:
			c.Collectors, faults = append(c.Collectors, p.Loaded.Collectors...), append(faults, p.Loaded.Faults...)
		case p.Name == BundleName:
			c.Close()
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the built-in bundle did not start: %w", p.LoadErr))
		default:
			c.Broken = append(c.Broken, schemas.Fault{Plugin: p.Name, Message: fmt.Sprintf("%s did not load: %v", commands[i].Path, p.LoadErr)})
		}
	}
	faults = append(faults, schemas.Check(c.Collectors)...)
	slices.SortStableFunc(c.Collectors, func(a, b *schemas.Declaration) int { return cmp.Compare(a.Name, b.Name) })
	if cfg.CensusPin != "" && !options.IgnorePin {
		faults = append(faults, c.checkPin()...)
	}
	// A file that could not be read may be where a name is declared, so it is not also called unknown.
	unsure := len(c.Broken) > 0 || slices.ContainsFunc(faults, func(f schemas.Fault) bool {
		return f.File != "" && f.File != cfg.File && f.Collector == ""
	})
	if faults = append(faults, c.bind(unsure)...); len(faults) > 0 {
		c.Close()
		return nil, append(faults, c.Broken...).Err()
	}
	return c, nil
}

func startAll(ctx context.Context, commands []client.Command, options Options) []*supervisor.Plugin {
	redactor := &supervisor.Redactor{}
	log := hclog.New(&hclog.LoggerOptions{Level: options.LogLevel, JSONFormat: options.LogJSON, Output: redactor.Writer(options.LogOutput)})
	changed := options.Changed
	if changed == nil {
		changed = func() {}
	}
	plugins := make([]*supervisor.Plugin, len(commands))
	var group sync.WaitGroup
	for i, command := range commands {
		command.Log = log
		group.Go(func() { plugins[i] = supervisor.Start(ctx, command, redactor, changed) })
	}
	group.Wait()
	return plugins
}

// Running lists the collectors that have a job. Only they get a table, so a store holds no empty ones of another engine.
func (c *Catalog) Running() []*schemas.Declaration {
	running := map[string]bool{}
	for _, job := range c.Jobs {
		running[job.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(c.Collectors), func(d *schemas.Declaration) bool { return !running[d.Name] })
}

// Down says why each plugin that loaded, and is not running now, is not.
func (c *Catalog) Down() (problems []string) {
	for _, p := range c.plugins {
		if err := p.Down(); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

// WouldLose lists the plugins that run now and did not load in next.
func (c *Catalog) WouldLose(next *Catalog) schemas.Faults {
	return slices.DeleteFunc(slices.Clone(next.Broken), func(f schemas.Fault) bool {
		p := c.plugin(f.Plugin)
		return p == nil || p.Loaded == nil || p.Down() != nil
	})
}

// Close ends the plugins.
func (c *Catalog) Close() { closeAll(c.plugins) }

func closeAll(plugins []*supervisor.Plugin) {
	var group sync.WaitGroup
	for _, p := range plugins {
		group.Go(p.Close)
	}
	group.Wait()
}

// Collector finds a collector by name, or says which was meant.
func (c *Catalog) Collector(name string) (*schemas.Declaration, error) {
	if i, found := slices.BinarySearchFunc(c.Collectors, name, func(d *schemas.Declaration, name string) int { return cmp.Compare(d.Name, name) }); found {
		return c.Collectors[i], nil
	}
	names := make([]string, len(c.Collectors))
	for i, d := range c.Collectors {
		names[i] = d.Name
	}
	return nil, fmt.Errorf("unknown collector %q; %s", name, schemas.Suggest(name, names))
}

// Find gives a collector's declaration, if both it and the server are known.
func (c *Catalog) Find(server, collector string) (*schemas.Declaration, error) {
	if err := c.Config.HasServer(server); err != nil {
		return nil, err
	}
	return c.Collector(collector)
}

func (c *Catalog) plugin(name string) *supervisor.Plugin {
	if i := slices.IndexFunc(c.plugins, func(p *supervisor.Plugin) bool { return p.Name == name }); i >= 0 {
		return c.plugins[i]
	}
	return nil
}

// engineOf finds a server's engine by its URL, no more of which than its scheme may be repeated.
func (c *Catalog) engineOf(url string) (string, error) {
	if engine := config.EngineOf(url); engine != "" {
		return engine, nil
	}
	engines := map[string]string{}
	for _, p := range slices.Backward(c.plugins) { // the bundle is first, and wins
		if p.Loaded == nil {
			continue
		}
		for _, engine := range p.Loaded.Description.Engines {
			for _, scheme := range engine.UrlSchemes {
				engines[strings.ToLower(scheme)] = engine.Name
			}
		}
	}
	switch scheme := config.SchemeOf(url); {
	case scheme == "":
		return "", fmt.Errorf("it has no scheme; start it with one of: %s://", strings.Join(slices.Sorted(maps.Keys(engines)), "://, "))
	case engines[scheme] == "":
		return "", fmt.Errorf("no loaded plugin has the scheme %q; %s", scheme, schemas.Suggest(scheme, slices.Sorted(maps.Keys(engines))))
	default:
		return engines[scheme], nil
	}
}
