// Package postgrestest runs a test's collectors in a real plugin process, and shows what the host would get.
// The process is the test binary: its TestMain calls [Main].
package postgrestest

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
)

// Main serves the plugin if a test started this process, and otherwise runs the tests.
func Main(m *testing.M, plugin sdk.Plugin) {
	if sdk.Hosted() {
		sdk.Serve(plugin)
	}
	os.Exit(pgtest.Main(m))
}

// Handle is the name under which the plugin knows the server.
const Handle = "server"

// Plugin is a plugin process that knows one server.
type Plugin struct {
	*client.Plugin
	t testing.TB
}

// Start launches the plugin with some collector files, and hands it the server at url.
func Start(t testing.TB, url string, files ...string) *Plugin {
	t.Helper()
	command := client.Command{Name: "test", Path: os.Args[0]}
	for _, file := range files {
		command.Files = append(command.Files, &protocol.File{Path: "test.yaml", Content: []byte(file)})
	}
	process, err := client.Start(t.Context(), command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Close)
	if err := append(process.Faults, schemas.Check(process.Collectors)...).Err(); err != nil {
		t.Fatal(err)
	}
	p := &Plugin{process, t}
	if err := p.Use(&protocol.ConfigureRequest{Url: url}); err != nil {
		t.Fatal(err)
	}
	return p
}

// Use replaces the server.
func (p *Plugin) Use(server *protocol.ConfigureRequest) error {
	server.Handle, server.Engine = Handle, schemas.PostgreSQL
	return p.Configure(p.t.Context(), server)
}

// Plan probes for one collector, as `tidemark check` does if thorough. The error is the server's or the plan's.
func (p *Plugin) Plan(collector string, thorough bool) (*protocol.Plan, error) {
	response, err := p.Probe(p.t.Context(), &protocol.ProbeRequest{Handle: Handle, Collectors: []string{collector}, Thorough: thorough})
	if err != nil {
		return nil, err
	}
	return response.Plans[collector], response.Plans[collector].GetError().Err()
}

// Row maps a column's name to its value as [rows.Vector.Format] writes it.
type Row map[string]string

// Result is what a run sent.
type Result struct {
	*protocol.Trailer
	Rows []Row
}

// Select gives each row's values in some columns, joined by "|".
func (r Result) Select(columns ...string) []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		values := make([]string, len(columns))
		for c, column := range columns {
			values[c] = row[column]
		}
		lines[i] = strings.Join(values, "|")
	}
	return lines
}

// Try makes one run. The request needs no handle or limits.
func (p *Plugin) Try(ctx context.Context, request *protocol.CollectRequest) (result Result, err error) {
	if request.Handle, request.DeadlineMs = Handle, 120_000; request.TimeoutMs == 0 {
		request.TimeoutMs = 60_000
	}
	d := p.Collectors[slices.IndexFunc(p.Collectors, func(d *schemas.Declaration) bool { return d.Name == request.Collector })]
	result.Trailer, err = p.Collect(ctx, request, func(stream []byte) error {
		batches, err := rows.Decode(d, request.Database, stream)
		for _, batch := range batches {
			for i := range batch.Len() {
				row := Row{}
				for _, v := range batch.Vectors {
					row[v.Name] = v.Format(i)
				}
				result.Rows = append(result.Rows, row)
			}
		}
		return err
	})
	return result, err
}

// Run is [Plugin.Try] for a run that must succeed.
func (p *Plugin) Run(request *protocol.CollectRequest) Result {
	p.t.Helper()
	result, err := p.Try(p.t.Context(), request)
	if err != nil {
		p.t.Fatalf("%s: %v", request.Collector, err)
	}
	return result
}

// WantError fails the test unless err has the class and its message holds every part.
func WantError(t testing.TB, err error, class schemas.Class, parts ...string) {
	t.Helper()
	if schemas.ClassOf(err) != class || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got %s: %v\nwant %s with %q", schemas.ClassOf(err), err, class, parts)
	}
}

// Want fails the test unless it got the lines that it wants.
func Want(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Await waits until a query gives true.
func Await(t testing.TB, db *pgtest.Database, sql string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !slices.Equal(db.Rows(sql), []string{"t"}); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", sql)
		}
	}
}

// Hold runs statements, such as a BEGIN and more, in a session that lasts until the test ends.
// It returns the function that runs more of them there.
func Hold(t testing.TB, db *pgtest.Database, sql string) (more func(sql string)) {
	t.Helper()
	conn := db.Connect()
	more = func(sql string) {
		t.Helper()
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	more(sql)
	return more
}

// Login makes a role without privileges, named after the database, and gives its name and URL.
func Login(db *pgtest.Database) (role, url string) {
	role = db.Name + "_login"
	db.Exec("ALTER DATABASE " + db.Name + " SET password_encryption = 'scram-sha-256'") // the default only from version 14
	db.Exec("CREATE ROLE " + role + " LOGIN PASSWORD 'secret'")
	return role, db.URLFor(role + ":secret")
}
