//go:build linux

// Package fleet_test runs real hosts as an operator does: several on one store, reloaded, watched and stopped.
package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // they mostly wait, but many hosts that start at once starve each other
	hosttest.Main(m, hosttest.Parts{Plugin: specimen})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a source under a steady writer, which stands for any number of servers, and a PostgreSQL store.
type site struct {
	t             *testing.T
	source, store *pgtest.Database
	interval      time.Duration
	stopWriter    func()
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return openSite(t, pgtest.New(t), pgtest.New(t), 500*time.Millisecond)
}

func openSite(t *testing.T, source, store *pgtest.Database, interval time.Duration) *site {
	s := &site{t: t, source: source, store: store, interval: interval}
	source.Exec("CREATE TABLE orders (id bigserial PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), note text); CREATE INDEX ON orders (at)")
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() { s.write(ctx) })
	s.stopWriter = func() { cancel(); writer.Wait() }
	t.Cleanup(s.stopWriter)
	return s
}

// write outlasts the source's restarts.
func (s *site) write(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(s.interval / 4) {
		conn, err := pgconn.Connect(ctx, s.source.URL)
		if err != nil {
			continue
		}
		for ; err == nil && ctx.Err() == nil; time.Sleep(s.interval / 4) {
			err = conn.Exec(context.Background(), "INSERT INTO orders (note) VALUES ('a'), ('b')").Close()
		}
		_ = conn.Close(context.Background())
	}
}

// host is one folder, with a collector of each kind, and the process that runs in it.
type host struct {
	*hosttest.Env
	*hosttest.Process
	site *site
}

func (s *site) newHost(settings string, servers ...string) *host {
	return s.newHostOn(s.store, settings, servers...)
}

func (s *site) newHostOn(store *pgtest.Database, settings string, servers ...string) *host {
	h := &host{Env: hosttest.New(s.t, store), site: s}
	h.writeCollector("orders", `kind: events
columns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: note, type: text}]
key: [id]
watermark: {column: at, cacheable: true, overlap: 2s}
query: SELECT id, at, note FROM orders WHERE at >= @since`)
	h.writeCollector("totals", `kind: counters
columns: [{name: name, type: text}, {name: total, type: int64, counter: true}]
key: [name]
query: SELECT 'microseconds' AS name, (extract(epoch FROM now()) * 1e6)::bigint AS total`)
	h.writeCollector("readings", `kind: snapshot
columns: [{name: pid, type: int64}, {name: read_at, type: timestamptz}]
query: SELECT pg_backend_pid() AS pid, clock_timestamp() AS read_at`)
	h.configure(settings, servers...)
	return h
}

func (h *host) writeCollector(name, rest string) {
	h.Write("collectors/"+name+".yaml", fmt.Sprintf("name: %s\nengine: postgresql\ninterval: %s\n%s\n", name, h.site.interval, rest))
}

// configure takes each server as a name, or as its whole YAML. Its sessions on the source have its name.
func (h *host) configure(settings string, servers ...string) {
	config := settings + "\ndefaults: {collectors: [orders, totals, readings]}\nservers:"
	for _, server := range servers {
		if !strings.HasPrefix(server, "{") {
			server = h.site.server(server, "")
		}
		config += "\n- " + server
	}
	h.Configure("%s", config)
}

func (s *site) server(name, more string) string {
	return fmt.Sprintf("{name: %s, url: '%s?application_name=%[1]s', %[3]s}", name, s.source.URL, more)
}

func (h *host) start() *host {
	h.site.t.Helper()
	h.Process = h.Start()
	return h
}

func (h *host) signal(signal syscall.Signal) { must(h.site.t, h.Signal(signal)) }

func (h *host) awaitLog(words string) {
	h.site.t.Helper()
	hosttest.Eventually(h.site.t, "the log to say "+words, func() bool { return strings.Contains(h.Output.String(), words) })
}

func (h *host) get(path string, withToken bool) (code int, body string) {
	t := h.site.t
	t.Helper()
	var instance struct{ Address string }
	announced, err := os.ReadFile(filepath.Join(h.Dir, "data", "host.json"))
	must(t, errors.Join(err, json.Unmarshal(announced, &instance)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+instance.Address+path, nil)
	must(t, err)
	if request.Close = true; withToken {
		token, err := os.ReadFile(filepath.Join(h.Dir, "data", "token"))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

// metrics gives each series' value, by its name and labels.
func (h *host) metrics(query string) map[string]float64 {
	h.site.t.Helper()
	_, body := h.get("/metrics"+query, true)
	values := map[string]float64{}
	for line := range strings.Lines(body) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			must(h.site.t, err)
			values[line[:at]] = value
		}
	}
	return values
}

func await(t *testing.T, db *pgtest.Database, sql string, want ...string) {
	t.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			t.Logf("got %q, want %q", got, want)
		}
	}()
	turn := 0
	hosttest.Eventually(t, sql, func() bool {
		if turn++; turn%4 == 1 { // each costs a connection
			got = db.Rows(sql)
		}
		return slices.Equal(got, want)
	})
}

func expect(t *testing.T, db *pgtest.Database, sql string, want ...string) {
	t.Helper()
	if got := db.Rows(sql); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", sql, got[:min(len(got), 20)], want)
	}
}

// awaitRuns waits until a number of streams have had a good run that began after now.
func (s *site) awaitRuns(streams int) {
	s.t.Helper()
	await(s.t, s.store, fmt.Sprintf("SELECT least(count(*), %d) FROM checkpoints WHERE last_success > '%s'", streams, s.store.Rows("SELECT now()")[0]), strconv.Itoa(streams))
}

// audit stops the writer, lets the hosts catch up on a number of servers, and checks every table.
func (s *site) audit(servers int) {
	s.t.Helper()
	s.stopWriter()
	s.awaitRuns(3 * servers)
	written := s.source.Rows("SELECT count(*), count(*), sum(id) FROM orders")[0]
	expect(s.t, s.store, "SELECT count(*), rows, distinct_rows, ids FROM (SELECT count(*) AS rows, count(DISTINCT id) AS distinct_rows, sum(id) AS ids FROM orders GROUP BY server_id) AS t GROUP BY 2, 3, 4",
		fmt.Sprint(servers, "|", written))
	expect(s.t, s.store, "SELECT server_id, read_at FROM readings GROUP BY 1, 2, pid HAVING count(*) > 1")
	// The counter is a clock, so each delta must reach back exactly to the reading before it.
	expect(s.t, s.store, `SELECT * FROM (SELECT *, total - lag(total) OVER (PARTITION BY server_id ORDER BY total) AS rise FROM totals) AS t
		WHERE total_delta IS DISTINCT FROM rise OR rise = 0`)
	expect(s.t, s.store, "SELECT count(DISTINCT server_id) FROM totals WHERE total_delta > 0", strconv.Itoa(servers))
	s.t.Logf("events, distinct events and the sum of their ids, in the source and for each of %d servers: %s; deltas: %s",
		servers, written, s.store.Rows("SELECT count(total_delta) FROM totals")[0])
}

// signalAll stops or continues a whole PostgreSQL server.
func signalAll(t *testing.T, server *pgtest.Server, signal syscall.Signal) {
	file, err := os.ReadFile(filepath.Join(server.Dir, "postmaster.pid"))
	must(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(file))[0])
	must(t, errors.Join(err, syscall.Kill(postmaster, signal))) // first, so that it starts no other
	for _, pid := range hosttest.Children(postmaster) {
		_ = syscall.Kill(pid, signal) // it may have just ended
	}
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("s", i))
	}
	return names
}
