// Package sdk is what a Tidemark plugin imports. A struct and one function make a collector:
// the function returns rows at or after [Run.Since], and the host stores each exactly once.
//
// Start at [NewCollector] and [Serve]. Packages postgres and sqlserver connect to those
// servers, and package plugintest proves a plugin right.
package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
)

// Declaration says what a collector returns. A collector file has the same fields.
type Declaration = schemas.Declaration

// Watermark names the columns by which a stream marks its place.
type Watermark = schemas.Watermark

// Column is one declared column.
type Column = schemas.Column

// The kinds of collector.
const (
	Snapshot = schemas.Snapshot
	Counters = schemas.Counters
	Events   = schemas.Events
	Upserts  = schemas.Upserts
)

// Local is the engine of the machine that the host runs on. It needs no connection.
const Local = "local"

// Plugin is what one executable offers.
type Plugin struct {
	Version string
	// Engines lists the kinds of server that the plugin connects to.
	Engines    []Engine
	Collectors []Collector
}

// Engine is a kind of server.
type Engine struct {
	Name string
	// Schemes are the URL schemes that select this engine.
	Schemes []string
	// Open, if set, makes [Server.Source]. It is called once for each server, even one that
	// is down, so it should not connect yet. The source may be an [io.Closer] or a [Prober].
	Open func(context.Context, *Server) (any, error)
	// FromFile, if set, makes a collector of a collector file.
	FromFile func(Declaration) Collector
	// Statements, if set, lists the SQL that the engine sends for itself.
	Statements func(version string) []Statement
}

// Collector is a declaration and the code that fills it. [NewCollector] makes one from a struct.
type Collector struct {
	Declaration
	// Collect makes one run. Runs of one stream never overlap; others do.
	Collect func(context.Context, *Run) error
	// Probe, if set, says whether the collector applies to a server and where it fans out.
	Probe func(context.Context, *Probe) (Plan, error)
	// Statements, if set, lists the SQL that the collector would send to an engine version.
	Statements func(version string) []Statement
	Grants     []Grant
	// Faults are reasons for the host to refuse the collector at load.
	Faults schemas.Faults
}

// Statement is SQL for a DBA to review.
type Statement struct{ Name, SQL string }

// Grant is a permission that a collector needs: a statement with {login} for the login.
type Grant struct {
	SQL      string
	Optional bool
}

// Server is one monitored server. Never log its URL or Secret.
type Server struct {
	Name, URL, Secret string
	Options           Options
	// Source is what [Engine.Open] returned.
	Source any
}

// Options is the `options` of a server or a collector in the config, as JSON.
type Options string

// Decode fills a struct that has json tags. What the options leave out keeps its value.
func (o Options) Decode(into any) error {
	if o == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(o), into); err != nil {
		return Errorf(Data, "options: %w; correct them in the config", err)
	}
	return nil
}

// Prober is a source that can say what it is. An error means that the server cannot be used.
type Prober interface {
	Probe(context.Context) (Info, error)
}

// Info describes a server.
type Info struct {
	Version, Edition string
	// Now is the server's clock, from which first_run counts back. A zero time is unknown.
	// NowLocal counts only by what its wall clock shows.
	Now, NowLocal time.Time
	// Detail is anything else that the engine's collectors want to know.
	Detail any
}

// Probe asks one collector about one server.
type Probe struct {
	Server  *Server
	Info    Info
	Options Options // the collector's
	// Thorough is set by `tidemark check`: test permissions even where that costs a query.
	Thorough bool
}

// Plan is a collector's answer to a probe. The zero plan is one run for the whole server.
type Plan struct {
	FansOut   bool
	Databases []string
}

// FanOut plans a run for each database that the `databases` option lets in and `exclude_databases` does not keep out.
// Each is the collector's option or else the server's. In a name, * stands for any text.
func (p *Probe) FanOut(databases []string) (Plan, error) {
	var chosen struct {
		Include []string `json:"databases"`
		Exclude []string `json:"exclude_databases"`
	}
	for _, options := range []Options{p.Server.Options, p.Options} {
		if err := options.Decode(&chosen); err != nil {
			return Plan{}, err
		}
	}
	if chosen.Include != nil {
		// A name in full is planned even if the server does not list it, so that a misspelt one fails.
		named := slices.DeleteFunc(slices.Clone(chosen.Include), func(name string) bool { return strings.Contains(name, "*") })
		databases = slices.Compact(slices.Sorted(slices.Values(append(named, matching(databases, chosen.Include, true)...))))
	}
	return Plan{FansOut: true, Databases: matching(databases, chosen.Exclude, false)}, nil
}

// matching gives the names that match a pattern or, if want is false, those that match none.
func matching(names, patterns []string, want bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return want != slices.ContainsFunc(patterns, func(pattern string) bool { return matches(name, pattern) })
	})
}

func matches(name, pattern string) bool {
	pieces := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(name, pieces[0])
	if len(pieces) == 1 {
		return name == pattern
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// The classes of error. An error without one is internal.
const (
	Unreachable   = schemas.Unreachable
	Permission    = schemas.Permission
	NotApplicable = schemas.NotApplicable // no failure
	Timeout       = schemas.Timeout
	Data          = schemas.Data
)

// Errorf makes an error of a class. Give the cause and the fix; the host adds the server and the collector.
func Errorf(class schemas.Class, format string, args ...any) error {
	return schemas.Errorf(class, format, args...)
}

// OptionalGrantf is the error for a missing permission that only an optional grant gives. It is no failure.
func OptionalGrantf(format string, args ...any) error {
	return &schemas.Error{Class: Permission, Optional: true, Err: fmt.Errorf(format, args...)}
}

// LoadFile makes a collector of a collector file's content, such as an embedded one.
func (e Engine) LoadFile(name string, content []byte) Collector {
	return loadFile([]Engine{e}, name, content)
}

func loadFile(engines []Engine, name string, content []byte) Collector {
	d, faults := schemas.ParseFile(name, content)
	if d == nil {
		return Collector{Faults: faults}
	}
	if name == "" { // no message could name its lines, and a bundle has thousands
		d.Origin.Lines = nil
	}
	collector := Collector{Declaration: *d}
	for _, e := range engines {
		if e.Name == d.Engine && e.FromFile != nil {
			collector = e.FromFile(*d)
		}
	}
	collector.Faults = append(collector.Faults, faults...)
	return collector
}
