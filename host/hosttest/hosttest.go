// Package hosttest sets up a real host for a test, on either store.
//
// An [Env] is a folder with a config. Its host runs in the test's process ([Env.Host]), where the
// test owns the clock and spies on the store, or as the real binary ([Env.Run], [Env.Start]).
// Plugins are real processes either way.
package hosttest

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/postgres"
)

// Parts is what only a main package may import. Tests that use just the binary need neither.
type Parts struct {
	// Plugin is what the test binary serves: for "", the built-in bundle, and otherwise a mode given to [Env.InstallSelf].
	Plugin     func(mode string) sdk.Plugin
	OpenDuckDB func(ctx context.Context, path string) (storage.Store, error)
}

var parts Parts

// Main runs a package's tests, or serves as their plugin. Call it from TestMain.
func Main(m *testing.M, p Parts) {
	if parts = p; sdk.Hosted() {
		sdk.Serve(p.Plugin(strings.Join(os.Args[1:], " ")))
	}
	os.Exit(pgtest.Main(m))
}

// Env is a folder with a config, an empty store, and empty plugins and collectors folders.
type Env struct {
	Dir string
	// Postgres is the store's database, or nil for DuckDB.
	Postgres *pgtest.Database
	// Spy watches the store of [Env.Host].
	Spy *Spy
	// Environ is added to the binary's environment.
	Environ []string
	// BufferSize, if set, limits the rows of [Env.Host] that wait for the store.
	BufferSize int64

	t     testing.TB
	host  *service.Host
	clock atomic.Pointer[time.Time]
	log   Buffer
}

// EachStore runs a test on DuckDB and on PostgreSQL.
func EachStore(t *testing.T, test func(*testing.T, *Env)) {
	t.Run("duckdb", func(t *testing.T) { test(t, New(t, nil)) })
	t.Run("postgres", func(t *testing.T) { test(t, New(t, pgtest.NewStore(t))) })
}

// New makes an environment whose store is a database, or DuckDB for nil.
func New(t testing.TB, store *pgtest.Database) *Env {
	t.Helper()
	e := &Env{Dir: t.TempDir(), Postgres: store, Spy: &Spy{}, t: t}
	e.Write("plugins/.keep", "")
	e.Write("collectors/.keep", "")
	e.Configure("")
	t.Cleanup(e.Restart)
	return e
}

func (e *Env) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// Write saves a file, such as "collectors/orders.yaml", and gives its path.
func (e *Env) Write(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.Dir, name)
	e.check(os.MkdirAll(filepath.Dir(path), 0o700))
	e.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Configure writes tidemark.yaml: the given YAML, and then the store, a free port and the two folders.
func (e *Env) Configure(format string, args ...any) {
	e.t.Helper()
	config := fmt.Sprintf(format, args...) + "\nlisten: 127.0.0.1:0\nplugin_dir: plugins\ncollector_dir: collectors\n"
	if e.Postgres != nil {
		config += "store: " + e.Postgres.URL + "\n"
	}
	e.Write("tidemark.yaml", config)
}

// InstallScript puts a shell script in plugin_dir.
func (e *Env) InstallScript(name, script string) {
	e.t.Helper()
	path := e.Write("plugins/.new", "#!/bin/sh\n"+script+"\n")
	e.check(os.Chmod(path, 0o700))
	e.check(os.Rename(path, filepath.Join(e.Dir, "plugins", "tidemark-plugin-"+name)))
}

// InstallSelf puts the test binary in plugin_dir, where it serves [Parts.Plugin] of a mode.
func (e *Env) InstallSelf(name, mode string) {
	e.t.Helper()
	e.InstallScript(name, fmt.Sprintf("exec '%s' '%s'", e.self(), mode))
}

func (e *Env) self() string {
	self, err := os.Executable()
	e.check(err)
	return self
}

// SetClock stops the clock of [Env.Host] at a time.
func (e *Env) SetClock(now time.Time) { e.clock.Store(&now) }

func (e *Env) now() time.Time {
	if now := e.clock.Load(); now != nil {
		return *now
	}
	return time.Now()
}

// Host is a host in this process. It lasts, with its cache, until [Env.Restart].
func (e *Env) Host() *service.Host {
	e.t.Helper()
	if e.host != nil {
		return e.host
	}
	var err error
	e.host, err = service.New(service.Options{
		ConfigFile: filepath.Join(e.Dir, "tidemark.yaml"), Bundle: client.Command{Path: e.self()},
		LogOutput: &e.log, LogLevel: hclog.Debug, Runner: runner.Options{Now: e.now, BufferSize: e.BufferSize},
		OpenDuckDB: func(ctx context.Context, path string) (storage.Store, error) {
			return e.Spy.Watch(parts.OpenDuckDB(ctx, path))
		},
		OpenPostgres: func(ctx context.Context, url string, password func() (string, error)) (storage.Store, error) {
			return e.Spy.Watch(postgres.Connect(ctx, url, password))
		},
	})
	e.check(err)
	return e.host
}

// Restart closes [Env.Host], so that the next reads the config again and starts cold.
func (e *Env) Restart() {
	if e.host != nil {
		e.check(e.host.Close())
		e.host = nil
	}
}

// Log is all that [Env.Host] and its plugins have logged.
func (e *Env) Log() string { return e.log.String() }

// TryCollect runs collectors, or all of them, once on [Env.Host].
func (e *Env) TryCollect(collectors ...string) []service.CollectedRun {
	e.t.Helper()
	collected, err := e.Host().Collect(e.t.Context(), service.CollectRequest{Collectors: collectors})
	e.check(err)
	return collected.Runs
}

// Collect is [Env.TryCollect] for runs that must not fail. It gives the number of rows stored.
func (e *Env) Collect(collectors ...string) (stored int64) {
	e.t.Helper()
	for _, run := range e.TryCollect(collectors...) {
		if stored += run.RowsStored; run.Failed {
			e.t.Fatalf("server %s, collector %s: %s: %s", run.Server, run.Collector, run.Status, run.Message)
		}
	}
	return stored
}

// Import loads CSV text through [Env.Host], and gives the number of rows stored.
func (e *Env) Import(server, collector, text string) int64 {
	e.t.Helper()
	imported, err := e.Host().Import(e.t.Context(), service.ImportRequest{Server: server, Collector: collector, Path: e.Write("import.csv", text)})
	e.check(err)
	return imported.RowsStored
}

// Stream is what `explain` says of a collector on a server, by [Env.Host].
func (e *Env) Stream(server, collector string) service.StreamStatus {
	e.t.Helper()
	streams, err := e.Host().Explain(e.t.Context(), service.StreamRequest{Server: server, Collector: collector})
	e.check(err)
	return streams[0]
}

// Rows runs `query`, on [Env.Host] if that is open and otherwise with the binary.
// Each row is its CSV values joined by "|"; NULL is empty.
func (e *Env) Rows(sql string) []string {
	e.t.Helper()
	var out bytes.Buffer
	if e.host != nil {
		e.check(e.host.Query(e.t.Context(), service.QueryRequest{SQL: sql, Format: "csv"}, &out))
	} else {
		out.WriteString(e.MustRun("query", "--format", "csv", sql))
	}
	records, err := csv.NewReader(&out).ReadAll()
	e.check(err)
	lines := make([]string, len(records)-1)
	for i := range lines {
		lines[i] = strings.Join(records[i+1], "|")
	}
	return lines
}

// Expect fails the test unless a query gives exactly these [Env.Rows].
func (e *Env) Expect(sql string, want ...string) {
	e.t.Helper()
	if got := e.Rows(sql); !slices.Equal(got, want) {
		e.t.Fatalf("%s\n got %q\nwant %q", sql, got, want)
	}
}

// Eventually waits up to a minute for something to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Buffer is output that can be read while it is written.
type Buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
