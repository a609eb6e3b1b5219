// Package service is the host put together: config, catalog, store, runner and schedule.
//
// Each command is a method of [Host]. [Host.Serve] is `tidemark run`; while it holds
// a DuckDB store, package api carries the [Operations] of other commands to it.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/views"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/storage"
)

// Operations is the commands that need the store.
type Operations interface {
	Collect(context.Context, CollectRequest) (Collected, error)
	Status(context.Context, struct{}) (Status, error)
	Explain(context.Context, StreamRequest) ([]StreamStatus, error)
	Rewind(context.Context, RewindRequest) (Rewound, error)
	Purge(context.Context, PurgeRequest) ([]Purged, error)
	Verify(context.Context, []Declared) (schemas.Faults, error)
	Import(context.Context, ImportRequest) (Imported, error)
	Query(context.Context, QueryRequest, io.Writer) error
	Backup(context.Context, io.Writer) error
	Questions
}

// Options is what a host is built from.
type Options struct {
	ConfigFile string
	// Bundle starts the built-in bundle.
	Bundle client.Command
	// OpenDuckDB takes a file, or "" for a store in memory.
	OpenDuckDB   func(ctx context.Context, path string) (storage.Store, error)
	OpenPostgres func(ctx context.Context, url string, password func() (string, error)) (storage.Store, error)
	LogOutput    io.Writer
	LogLevel     hclog.Level
	// LogJSON writes each line of the log as a JSON object.
	LogJSON bool
	// IgnorePin is for writing a new census pin.
	IgnorePin bool
	// Runner may set the clock and the size of the buffer.
	Runner runner.Options
}

// Host opens its parts as commands need them. It is safe for concurrent use.
type Host struct {
	Log      hclog.Logger
	options  Options
	changed  chan struct{} // a plugin's file has changed
	reloads  chan chan error
	reloaded chan struct{} // the servers may have changed
	queries  chan struct{} // a slot for each query under way

	// Commands that write hold this for reading, and a reload for writing: it alters their tables.
	work sync.RWMutex

	config  atomic.Pointer[config.Config]
	faults  schemas.Faults // of the first config
	holding atomic.Pointer[holding]
	shared  atomic.Bool // leases decide what it holds

	// The store has a mutex of its own, so that it can open while the plugins start.
	opening sync.Mutex
	store   storage.Store

	mu      sync.Mutex
	catalog *catalog.Catalog
	runner  *runner.Runner
	serving bool
}

// New reads the config. Unless that is unreadable, its faults come later, with those of the collectors.
func New(options Options) (*Host, error) {
	cfg, faults := config.Load(options.ConfigFile)
	if cfg == nil {
		return nil, faults.Err()
	}
	h := &Host{options: options, faults: faults, changed: make(chan struct{}, 1), reloads: make(chan chan error), reloaded: make(chan struct{}, 1), queries: make(chan struct{}, maxQueries)}
	h.setConfig(cfg)
	h.Log = hclog.New(&hclog.LoggerOptions{Level: options.LogLevel, JSONFormat: options.LogJSON, Output: options.LogOutput})
	if h.options.Runner.Log = h.Log; options.Runner.Now == nil {
		h.options.Runner.Now = time.Now
	}
	return h, nil
}

// Config is the config in force.
func (h *Host) Config() *config.Config { return h.config.Load() }

func (h *Host) setConfig(cfg *config.Config) {
	if h.config.Store(cfg); !h.shared.Load() {
		h.holding.Store(&holding{servers: setOf(cfg.ServerNames())})
	}
}

// signal wakes whoever waits on a channel of one place, now or next.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Close ends the plugins and closes the store. Every call must have returned.
func (h *Host) Close() error {
	var plugins sync.WaitGroup
	defer plugins.Wait()
	if h.catalog != nil {
		plugins.Go(h.catalog.Close)
	}
	if h.runner != nil {
		h.runner.Close()
	}
	if h.store != nil {
		return h.store.Close()
	}
	return nil
}

// Catalog starts the plugins and checks everything, once.
func (h *Host) Catalog(ctx context.Context) (c *catalog.Catalog, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.catalog == nil {
		h.catalog, err = h.load(ctx, h.Config(), h.faults)
	}
	return h.catalog, err
}

func (h *Host) load(ctx context.Context, cfg *config.Config, faults schemas.Faults) (*catalog.Catalog, error) {
	o, changed := h.options, func() { signal(h.changed) }
	return catalog.Load(ctx, cfg, faults, catalog.Options{Bundle: o.Bundle, LogOutput: o.LogOutput, LogLevel: o.LogLevel, LogJSON: o.LogJSON, Changed: changed, IgnorePin: o.IgnorePin})
}

// loadAgain loads the config and the collectors as they are on disk now.
func (h *Host) loadAgain(ctx context.Context) (*catalog.Catalog, error) {
	cfg, faults := config.Load(h.Config().File)
	if cfg == nil {
		return nil, faults.Err()
	}
	return h.load(ctx, cfg, faults)
}

// DuckDBFile is where a config's DuckDB store is, or "" if its store is PostgreSQL.
func DuckDBFile(cfg *config.Config) string {
	if cfg.Store != "" {
		return ""
	}
	return filepath.Join(cfg.DataDir, "tidemark.duckdb")
}

// A command waits this long for another to finish with a DuckDB store.
const lockPatience = 30 * time.Second

// open opens the store. Without create, a DuckDB store that does not exist is [storage.ErrEmpty].
func (h *Host) open(ctx context.Context, create bool) (storage.Store, error) {
	h.opening.Lock()
	defer h.opening.Unlock()
	if h.store != nil {
		return h.store, nil
	}
	if err := h.faults.Err(); err != nil {
		return nil, err
	}
	var err error
	if file := DuckDBFile(h.Config()); file != "" {
		h.store, err = h.openDuckDB(ctx, file, create)
		return h.store, err
	}
	h.store, err = h.options.OpenPostgres(ctx, h.Config().Store, func() (string, error) { return h.Config().StorePassword() })
	return h.store, err
}

func (h *Host) openDuckDB(ctx context.Context, file string, create bool) (storage.Store, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && !create {
		return nil, fmt.Errorf("%s: %w", file, storage.ErrEmpty)
	}
	if err := MakeDataDir(h.Config()); err != nil {
		return nil, err
	}
	for start := time.Now(); ; time.Sleep(storage.LockRetry) {
		store, err := h.options.OpenDuckDB(ctx, file)
		switch {
		case !errors.Is(err, storage.ErrLocked):
			return store, err
		case ctx.Err() != nil || time.Since(start) > lockPatience:
			return nil, fmt.Errorf("%w; DuckDB allows one at a time, so wait for the other command or close the program that has it open", err)
		}
	}
}

// MakeDataDir makes the data folder, for its owner alone.
func MakeDataDir(cfg *config.Config) error {
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return fmt.Errorf("cannot make data_dir: %w; set data_dir to a folder that this user can write", err)
	}
	return nil
}

// ready gives a runner on a store that has the catalog's tables.
func (h *Host) ready(ctx context.Context) (*catalog.Catalog, *runner.Runner, error) {
	c, err := h.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	store, err := h.open(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runner == nil {
		r := runner.New(store, h.options.Runner)
		if err := prepare(ctx, store, r, c); err != nil {
			r.Close()
			return nil, nil, err
		}
		h.runner = r
	}
	return c, h.runner, nil
}

func prepare(ctx context.Context, store storage.Store, r *runner.Runner, c *catalog.Catalog) error {
	err := unblocking(ctx, store, leaseOf(c.Config), func() error { return store.Prepare(ctx, c.Running(), c.Config.ServerNames(), views.All()...) })
	if err != nil {
		return err
	}
	return r.Refresh(ctx)
}

// Progress is how far a long command has come. Total is 0 if unknown.
type Progress struct{ Done, Total, Rows int64 }

type progressKey struct{}

// WithProgress has the operations that are given the context report as they go. Calls do not overlap.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ReportProgress calls the context's reporter, if it has one.
func ReportProgress(ctx context.Context, p Progress) {
	if report, ok := ctx.Value(progressKey{}).(func(Progress)); ok {
		report(p)
	}
}
