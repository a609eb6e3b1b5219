package sqlserver_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/sqlserver"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// The test binary is also the plugin.
func TestMain(m *testing.M) {
	if sdk.Hosted() {
		sdk.Serve(sdk.Plugin{Engines: []sdk.Engine{sqlserver.Engine}})
	}
	os.Exit(m.Run())
}

var serverTime = time.Date(2026, time.March, 2, 9, 30, 0, 0, time.FixedZone("", -5*3600))

// answering handles the engine's own statements, and leaves the rest to query.
func answering(query tdstest.Handler) tdstest.Handler {
	return func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
		response.Result("server_time datetimeoffset")
		response.Row(serverTime)
		if !strings.Contains(request.SQL, "tidemark:probe") {
			return query(ctx, request, response)
		}
		response.Result("version nvarchar", "edition nvarchar", "engine_edition int", "linux bit", "login nvarchar")
		response.Row("15.0.4430.1", "Standard Edition", 2, false, "monitor")
		response.Result("name nvarchar")
		response.Row("app")
		response.Row("empty")
		return nil
	}
}

func serve(t *testing.T, query tdstest.Handler) *tdstest.Server {
	return tdstest.Start(t, tdstest.Config{Handle: answering(query)})
}

func oneID(_ context.Context, _ *tdstest.Request, response *tdstest.Response) error {
	response.Result("id int")
	response.Row(1)
	return nil
}

const (
	header   = "name: c\nengine: sqlserver\n"
	idsFile  = header + "kind: snapshot\ncolumns: [{name: id, type: int64}]\nquery: SELECT id FROM t\n"
	password = "ab;c}d=e"
)

// plugin is a plugin process that serves one collector file.
type plugin struct {
	*client.Plugin
	t *testing.T
}

func start(t *testing.T, file, url string, env ...string) plugin {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	started, err := client.Start(t.Context(), client.Command{Name: "test", Path: self, Env: env, Files: []*protocol.File{{Path: "c.yaml", Content: []byte(file)}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	if faults := slices.Concat(started.Faults, schemas.Check(started.Collectors)); len(faults) > 0 {
		t.Fatal(faults)
	}
	if err := started.Configure(t.Context(), &protocol.ConfigureRequest{Handle: "s", Engine: schemas.SQLServer, Url: url, Secret: password}); err != nil {
		t.Fatal(err)
	}
	return plugin{started, t}
}

// collect makes a run, and returns each row's values joined by "|".
func (p plugin) collect(ctx context.Context, request *protocol.CollectRequest) (lines []string, trailer *protocol.Trailer, err error) {
	request.Handle, request.Collector, request.DeadlineMs = "s", "c", time.Minute.Milliseconds()
	if request.TimeoutMs == 0 {
		request.TimeoutMs = 30_000
	}
	trailer, err = p.Collect(ctx, request, func(arrow []byte) error {
		batches, err := rows.Decode(p.Collectors[0], request.Database, arrow)
		for _, b := range batches {
			for row := range b.Len() {
				var values []string
				for _, v := range b.Vectors {
					values = append(values, v.Format(row))
				}
				lines = append(lines, strings.Join(values, "|"))
			}
		}
		return err
	})
	return lines, trailer, err
}

func (p plugin) run() error {
	_, _, err := p.collect(p.t.Context(), &protocol.CollectRequest{})
	return err
}

func (p plugin) probe(thorough bool) (*protocol.ProbeResponse, error) {
	return p.Probe(p.t.Context(), &protocol.ProbeRequest{Handle: "s", Collectors: []string{"c"}, Thorough: thorough})
}

func wantError(t *testing.T, err error, class schemas.Class, parts ...string) {
	t.Helper()
	if got := schemas.ClassOf(err); got != class {
		t.Fatalf("got %s (%v), want %s", got, err, class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
