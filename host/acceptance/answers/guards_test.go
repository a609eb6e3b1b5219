package answers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

const (
	secret   = "confidential"
	password = "s3cret-of-the-store"
	// endless gives no row, and takes no more memory or disk as it goes.
	endless = "SELECT sum(a.n % 7 * b.n % 5 * c.n % 3) AS endless FROM generate_series(1, 100000) AS a (n), generate_series(1, 100000) AS b (n), generate_series(1, 100000) AS c (n)"
)

// guarded is a running host whose store login, on PostgreSQL, is a superuser.
type guarded struct {
	*hosttest.Env
	assistant      *assistant
	address, token string
}

func startGuarded(t *testing.T, e *hosttest.Env) *guarded {
	if e.Postgres != nil {
		e.Postgres.Exec("CREATE TABLE payroll AS SELECT '" + secret + "' AS pay")
		e.Postgres.URL = strings.Replace(e.Postgres.URL, "postgres@", "postgres:"+password+"@", 1)
	}
	e.Configure(`data_dir: data
servers: [{name: machine, url: "local://", collectors: [local_memory]}]
collectors: {local_memory: {interval: 1s}}`)
	host := e.Start()
	token, err := os.ReadFile(filepath.Join(e.Dir, "data", "token"))
	must(t, err)
	return &guarded{e, connect(t, e), regexp.MustCompile(`Dashboard: (\S+)`).FindStringSubmatch(host.Output.String())[1], strings.TrimSpace(string(token))}
}

func (g *guarded) post(ctx context.Context, key, operation string, body any, host ...string) (string, error) {
	encoded, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.address+"api/v1/"+operation, bytes.NewReader(encoded))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	request.Host = strings.Join(host, "")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || bytes.HasPrefix(text, []byte(`{"error"`)) {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	return string(text), err
}

// interfaces are the ways in for a reader's own SQL. Cancelling is Ctrl-C, a closed connection, and MCP's notification.
func (g *guarded) interfaces() map[string]func(context.Context, string) (string, error) {
	return map[string]func(context.Context, string) (string, error){
		"query": func(ctx context.Context, sql string) (string, error) {
			var output bytes.Buffer
			command := g.Command("query", sql)
			command.Stdout, command.Stderr = &output, &output
			if err := command.Start(); err != nil {
				return "", err
			}
			defer context.AfterFunc(ctx, func() { _ = command.Process.Signal(os.Interrupt) })()
			if command.Wait() != nil {
				return "", errors.New(output.String())
			}
			return output.String(), nil
		},
		"api": func(ctx context.Context, sql string) (string, error) {
			return g.post(ctx, g.token, "select", args{"sql": sql})
		},
		"mcp": func(ctx context.Context, sql string) (string, error) {
			r, err := g.assistant.try(ctx, "query", args{"sql": sql})
			return r.raw, err
		},
	}
}

func TestGuards(t *testing.T) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		g := startGuarded(t, e)
		t.Run("SQL only reads Tidemark's tables", g.checkRefusals)
		t.Run("the page has no SQL", g.checkPage)
		ways := g.interfaces()
		t.Run("a runaway by each way", func(t *testing.T) { g.checkRunaways(t, ways["query"], ways["api"], ways["mcp"]) })
		export := func(ctx context.Context, sql string) (string, error) { // it has minutes, so no slot comes free
			return g.post(ctx, g.token, "query", args{"sql": sql, "format": "csv"})
		}
		t.Run("a runaway in each slot", func(t *testing.T) { g.checkRunaways(t, export, export, export, export) })
	})
}

// checkRefusals takes one statement of each kind. The stores' own suite has the rest.
func (g *guarded) checkRefusals(t *testing.T) {
	file, made := g.Write("pay.csv", "pay\n"+secret+"\n"), filepath.Join(g.Dir, "made")
	refusals := map[string]string{
		"DELETE FROM servers":                "read-only",
		"COMMIT; DELETE FROM servers":        "statement",
		"COPY servers TO '" + made + "'":     "read-only",
		"SELECT * FROM payroll":              "not one of Tidemark's tables",
		"SELECT current_setting('TimeZone')": "not allowed",
	}
	if g.Postgres == nil {
		refusals["SELECT * FROM read_csv('"+file+"')"] = "not allowed"
	} else {
		refusals["SELECT pg_read_file('"+file+"')"] = "not allowed"
	}
	for name, run := range g.interfaces() {
		for sql, want := range refusals {
			_, err := run(t.Context(), sql)
			holds(t, name+": "+sql, err, want)
		}
		got, err := run(t.Context(), "SELECT name FROM servers")
		holds(t, name+" afterwards", fmt.Sprint(got, err), "machine", "<nil>")
	}
	if _, err := os.Stat(made); err == nil {
		t.Error("a statement made a file")
	}
}

func (g *guarded) checkPage(t *testing.T) {
	var signedIn struct{ Result string }
	text, err := g.post(t.Context(), "", "sign-in", args{"secret": g.token})
	must(t, errors.Join(err, json.Unmarshal([]byte(text), &signedIn)))
	key, sql := signedIn.Result, args{"sql": "SELECT 1", "format": "csv"}
	for _, operation := range []string{"query", "select", "purge"} {
		_, err := g.post(t.Context(), key, operation, sql)
		holds(t, operation+" with the page's key", err, "401")
	}
	_, err = g.post(t.Context(), "", "select", sql)
	holds(t, "no token", err, "401")
	_, err = g.post(t.Context(), g.token, "select", sql, "elsewhere.example")
	holds(t, "another Host", err, "403")

	const typed = "' UNION SELECT pay FROM payroll; DELETE FROM servers --"
	var seen []string
	for _, request := range []args{
		{"question": "alert_history", "name": typed},
		{"question": "gaps", "server": "machine", "id": typed},
		{"question": "series", "server": "machine", "collector": "local_memory", "name": typed},
		{"question": "rows", "server": "machine", "collector": "payroll"},
	} {
		text, err := g.post(t.Context(), key, "ask", request)
		if seen = append(seen, text); (err == nil) != (request["question"] == "alert_history") {
			t.Errorf("%v gave %s", request, text)
		}
	}
	text, err = g.post(t.Context(), key, "collection", nil)
	must(t, err)
	seen = append(seen, text, g.assistant.call("describe_tables", nil).raw, g.assistant.call("get_collection_health", nil).raw)
	if all := strings.Join(seen, "\n"); strings.Contains(all, secret) || strings.Contains(all, password) {
		t.Errorf("a secret is shown:\n%s", all)
	}
	g.Expect("SELECT name FROM servers", "machine")
}

// checkRunaways starts endless statements. Collection and the questions go on, and cancelling ends them in the store.
func (g *guarded) checkRunaways(t *testing.T, ways ...func(context.Context, string) (string, error)) {
	ctx, cancel := context.WithCancel(t.Context())
	var runaways sync.WaitGroup
	defer runaways.Wait()
	defer cancel()
	for _, way := range ways {
		runaways.Go(func() {
			if got, err := way(ctx, endless); err == nil {
				t.Errorf("it ended with %s", got)
			}
		})
	}
	if g.Postgres != nil {
		hosttest.Eventually(t, "the statements to start", func() bool { return endlessInStore(g.Env) == fmt.Sprint(len(ways)) })
	}
	since := time.Now().Add(time.Second).UTC().Format(time.RFC3339Nano)
	hosttest.Eventually(t, "two more runs, as the page shows them", func() bool {
		text, err := g.post(t.Context(), g.token, "ask", args{"question": "rows", "server": "machine", "collector": "local_memory", "from": since, "to": time.Now().Add(time.Hour), "limit": 1})
		must(t, err)
		return strings.Contains(text, `"truncated":true`)
	})
	if text, err := g.post(t.Context(), g.token, "fleet", nil); err != nil || !strings.Contains(text, `"problems":[]`) {
		t.Errorf("the fleet beside the runaways: %s, %v", text, err)
	}
	cancel()
	runaways.Wait()
	if g.Postgres != nil {
		hosttest.Eventually(t, "the statements to end", func() bool { return endlessInStore(g.Env) == "0" })
	}
	g.Expect("SELECT count(*) FROM collection_log WHERE status <> 'ok'", "0")
}

func TestAKilledQueryEndsInTheStore(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, pgtest.New(t))
	if e.Postgres.Rows("SELECT current_setting('server_version_num')::int >= 140000 AND version() LIKE '%linux%'")[0] != "t" {
		t.Skip("this server cannot watch for a client that has gone")
	}
	e.Configure(`servers: [{name: machine, url: "local://", collectors: [local_memory]}]`)
	e.Collect()
	command := e.Command("query", endless)
	must(t, command.Start())
	hosttest.Eventually(t, "the statement to start", func() bool { return endlessInStore(e) == "1" })
	must(t, command.Process.Kill())
	_ = command.Wait()
	hosttest.Eventually(t, "the statement to end", func() bool { return endlessInStore(e) == "0" })
}

func endlessInStore(e *hosttest.Env) string {
	return e.Postgres.Rows(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND backend_type = 'client backend'
		AND query LIKE 'SELECT sum(a.n%' AND query_start < now() - interval '0.5 s'`)[0]
}

func TestARunawayEndsByItself(t *testing.T) {
	if os.Getenv("TIDEMARK_LONG") == "" {
		t.Skip("it takes a core for 20 s on each store; set TIDEMARK_LONG=1")
	}
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		t.Parallel()
		g := startGuarded(t, e)
		for sql, want := range map[string]string{
			endless: "cancelled after 20s",
			"SELECT length(string_agg(repeat('x', 1000), '')) FROM generate_series(1, 100000) AS a (n), generate_series(1, 100000) AS b (n)": "memory",
		} {
			_, err := g.interfaces()["mcp"](t.Context(), sql)
			t.Log(err)
			holds(t, sql, strings.ToLower(fmt.Sprint(err)), want)
		}
		g.Expect("SELECT count(*) FROM collection_log WHERE status <> 'ok'", "0")
	})
}
