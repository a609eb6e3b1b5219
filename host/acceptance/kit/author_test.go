package kit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

// module is a scaffold in a folder outside the checkout, and the host beside it.
type module struct {
	*hosttest.Env
	t   *testing.T
	dir string
}

func newModule(t *testing.T, env *hosttest.Env, folder string) module {
	t.Helper()
	wantText(t, env.MustRun("plugin", "new", folder, "--sdk", hosttest.Root()), "go test", "tidemark plugin test")
	return module{env, t, folder}
}

// goTool runs go in the module, without cgo or the network.
func (m module) goTool(args ...string) string {
	m.t.Helper()
	command := exec.Command("go", args...)
	command.Dir, command.Env = filepath.Join(m.Dir, m.dir), append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
	output, err := command.CombinedOutput()
	if err != nil {
		m.t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func (m module) build(path string) {
	m.goTool("build", "-ldflags=-s -w", "-o", filepath.Join(m.Dir, path))
}

func (m module) edit(source string, oldAndNew ...string) {
	m.t.Helper()
	for pair := range slices.Chunk(oldAndNew, 2) {
		wantText(m.t, source, pair[0])
		source = strings.Replace(source, pair[0], pair[1], 1)
	}
	m.Write(m.dir+"/main.go", source)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func wantFailure(t *testing.T, env *hosttest.Env, args []string, code int, parts ...string) {
	t.Helper()
	stdout, stderr, got := env.Run(args...)
	if got != code {
		t.Fatalf("%v: exit %d, want %d\n%s%s", args, got, code, stdout, stderr)
	}
	wantText(t, stdout+stderr, parts...)
}

func guide(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(hosttest.Root(), "docs", "plugins.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// snippet is the guide's block of Go that holds a text.
func snippet(t *testing.T, holding string) string {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(guide(t), -1) {
		if strings.Contains(match[1], holding) {
			return match[1]
		}
	}
	t.Fatalf("the guide has no Go that holds %q", holding)
	return ""
}

func TestTheScaffoldWorksAsItIs(t *testing.T) {
	t.Parallel()
	m := newModule(t, hosttest.New(t, nil), "My Files")
	wantText(t, m.goTool("test", "-v", "-count=1", "-ldflags=-s -w"), "passed   since is inclusive", "passed   a reseed", " 0 failed")
	m.build("My Files/plugins/tidemark-plugin-my-files")
	m.Write("My Files/plugins/note.txt", "hello")
	const config = "--config=My Files/tidemark.yaml"
	wantText(t, m.MustRun("plugin", "test", "My Files/plugins/tidemark-plugin-my-files"), "passed   since is inclusive")
	m.MustRun("collect", config)
	m.MustRun("collect", config)
	if got := m.MustRun("query", config, "--format=csv", "SELECT name FROM my_files ORDER BY name"); !slices.Equal(strings.Fields(got), []string{"name", "note.txt", "tidemark-plugin-my-files"}) {
		t.Errorf("stored %q", got)
	}
	wantFailure(t, m.Env, []string{"plugin", "new", "My Files"}, 1, "already has go.mod")
}

// TestTheGuide is an author's three tasks: write a plugin, test it without a server, and ship version 2.
func TestTheGuide(t *testing.T) {
	t.Parallel()
	m := newModule(t, hosttest.New(t, nil), "orders")
	source := snippet(t, "func main()")
	const installed = "plugins/tidemark-plugin-orders"
	order := func(id int) string {
		return fmt.Sprintf(`{"id": %d, "placedAt": "2026-03-02T09:3%[1]d:00Z", "item": "tea", "cups": 2}`+"\n", id)
	}
	m.Configure("collectors: {orders: {options: {file: %q}}}", m.Write("orders.jsonl", order(1)+order(2)))

	m.edit(source)
	m.Write("orders/main_test.go", snippet(t, "func TestConformance"))
	m.Write("orders/more.go", moreImports+snippet(t, "var engine")+snippet(t, "func fromPostgres"))
	m.goTool("vet")
	if err := os.Remove(filepath.Join(m.Dir, "orders/more.go")); err != nil {
		t.Fatal(err)
	}
	wantText(t, m.goTool("test", "-v", "-count=1", "-ldflags=-s -w"), "reading: collector=orders", "passed   the autumn hour")
	m.build(installed)
	m.MustRun("collect")
	m.Expect("SELECT id FROM orders ORDER BY id", "1", "2")
	wantText(t, m.MustRun("status"), "2026-03-02T09:32:00Z")

	m.edit(source, "order.PlacedAt.Before(run.Since)", "!order.PlacedAt.After(run.Since)")
	m.build("buggy")
	wantFailure(t, m.Env, []string{"plugin", "test", "buggy", "--log-level=debug"}, 1, "FAILED   since is inclusive", "id=2, placed_at=2026-03-02T09:32:00Z", "fix: ", "buggy: reading")

	host := m.Start()
	m.edit(source, "Item     string", "Item string\nCups int64", `"1.0.0"`, `"2.0.0"`)
	m.build("plugins/.new")
	if err := os.Rename(filepath.Join(m.Dir, "plugins/.new"), filepath.Join(m.Dir, installed)); err != nil {
		t.Fatal(err)
	}
	m.MustRun("reload")
	m.Write("orders.jsonl", order(1)+order(2)+order(3))
	m.MustRun("collect")
	m.Expect("SELECT id, cups FROM orders ORDER BY id", "1|", "2|", "3|2")
	host.End(os.Interrupt)

	m.InstallScript("future", "echo '1|2|unix|/nowhere|grpc|'; cat")
	refusal := []string{"protocol version 2", "version 1", "upgrade Tidemark"}
	wantFailure(t, m.Env, []string{"plugin", "test", "plugins/tidemark-plugin-future"}, 1, refusal...)
	m.Write("orders.jsonl", order(4))
	wantFailure(t, m.Env, []string{"collect"}, 1, refusal...)
	m.Expect("SELECT count(*) FROM orders", "4")
}

const moreImports = `package main

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
	"github.com/tidemark/tidemark/sdk/sqlserver"
)

type shop struct {
	URL, Token string
	PageSize   int
}

`

func TestTheGuideListsTheEnvironment(t *testing.T) {
	wantText(t, strings.Join(strings.Fields(guide(t)), " "), ": `"+strings.Join(client.AllowedEnv, "`, `")+"` Take")
}

func TestACollectorFileOnALiveServer(t *testing.T) {
	t.Parallel()
	env, db := hosttest.New(t, nil), pgtest.New(t)
	db.Exec("CREATE TABLE audit AS SELECT id, now() - id * interval '1 minute' AS logged_at FROM generate_series(1, 5000) AS id")
	file := func(name, filter string) string {
		return env.Write(name, `name: audit
engine: postgresql
kind: events
columns: [{name: id, type: int64}, {name: logged_at, type: timestamptz}]
key: [id]
watermark: {column: logged_at}
query: SELECT id, logged_at FROM audit WHERE logged_at `+filter)
	}
	good := file("collectors/audit.yaml", ">= @since")
	wantText(t, env.MustRun("plugin", "test", good), "not run  since is inclusive: it needs a postgresql server")

	env.Environ = []string{"APP_PASSWORD=" + password}
	env.Configure("servers: [{name: other, url: 'local://', password_env: UNSET_PASSWORD}, {name: app, url: %q, password_env: APP_PASSWORD}]", db.URL)
	var report plugintest.Report
	if err := json.Unmarshal([]byte(env.MustRun("plugin", "test", good, "--format=json")), &report); err != nil {
		t.Fatal(err)
	}
	wantText(t, report.String(), "passed   since is inclusive", "passed   no secret in logs")

	wantFailure(t, env, []string{"plugin", "test", file("skips.yaml", "> @since")}, 1, `collector "audit" breaks the rule "since is inclusive"`)
	wantFailure(t, env, []string{"plugin", "test", file("typo.yaml", ">= @from")}, 1, "FAILED   declaration", "typo.yaml:7")
	wantFailure(t, env, []string{"plugin", "test", good, "--server=ap"}, 1, `did you mean "app"?`)
}

func TestWrongArguments(t *testing.T) {
	env := hosttest.New(t, nil)
	env.InstallScript("hello", "echo hello")
	wantFailure(t, env, []string{"plugin", "test", "plugins/tidemark-plugin-hello"}, 1, "FAILED   handshake", `"hello"`)
	wantFailure(t, env, []string{"plugin", "test", "absent"}, 1, "absent", "give the path")
	wantFailure(t, env, []string{"plugin", "test", "plugins"}, 1, "it is a folder")
	wantFailure(t, env, []string{"plugin", "new", "x", "--sdk", "plugins"}, 1, "not a checkout")
	wantFailure(t, env, []string{"plugin", "test"}, 2, "needs PATH")
	wantFailure(t, env, []string{"plugin", "tset"}, 2, `did you mean "test"?`)
}
