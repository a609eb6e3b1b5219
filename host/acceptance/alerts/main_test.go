// Package alerts_test follows alerts from collected rows to their channels, through the real host, on each store.
package alerts_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/alert"
	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin { return plugins.Bundle("test") }, OpenDuckDB: duckdb.Open})
}

var noon = time.Date(2026, time.June, 10, 12, 0, 0, 0, time.UTC)

// row is a collector's row by column. Those left out are NULL. An error in it fails the run of its database.
type row map[string]any

func (r row) with(changes row) row {
	merged := maps.Clone(r)
	maps.Copy(merged, changes)
	return merged
}

// world is a host whose clock and passes the test owns.
type world struct {
	*hosttest.Env
	*testing.T
	now    time.Time
	engine *alert.Engine
	// script, unless nil, gives each server's rows in place of its plugin.
	script map[string][]row
	told   int
}

func newWorld(t *testing.T, e *hosttest.Env) *world {
	return &world{Env: e, T: t, now: noon, script: map[string][]row{}}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() { w.Restart(); w.engine = nil }

func (w *world) start() {
	w.Helper()
	if w.SetClock(w.now); w.engine != nil {
		return
	}
	c, err := w.Host().Catalog(w.Context())
	w.must(err)
	for i := 0; w.script != nil && i < len(c.Jobs); i++ {
		c.Jobs[i].Source = scripted{w, c.Jobs[i]}
	}
	w.engine, err = w.Host().AlertEngine(w.Context())
	w.must(err)
}

func (w *world) pass() {
	w.Helper()
	w.start()
	w.must(w.engine.Pass(w.Context()))
}

// tick lets time pass, runs every collector, and makes two passes: the second must count nothing.
func (w *world) tick(d time.Duration) {
	w.Helper()
	w.now = w.now.Add(d)
	w.start()
	for _, run := range w.TryCollect() {
		if run.Status == schemas.Data || run.Status == schemas.Internal {
			w.Fatalf("%+v", run.Result)
		}
	}
	w.pass()
	w.pass()
}

func (w *world) alerts() service.Alerts {
	w.Helper()
	alerts, err := w.Host().Alerts(w.Context(), struct{}{})
	w.must(err)
	return alerts
}

// happened fails the test unless just these events of db1's are new.
func (w *world) happened(want ...string) {
	w.Helper()
	got := w.Rows(`SELECT concat_ws(' ', event, severity, nullif(subject, ''), CASE WHEN muted THEN 'muted' END, '> ' || nullif(channels, ''))
		FROM tidemark_alert_history JOIN servers USING (server_id) WHERE name = 'db1' ORDER BY serial`)[w.told:]
	if w.told += len(got); !slices.Equal(got, want) {
		w.Fatalf("at %s: got %q, want %q; broken: %v", w.now.Format(time.TimeOnly), got, want, w.alerts().Broken)
	}
}

type scripted struct {
	*world
	job *runner.Job
}

func (s scripted) Survey(context.Context, string, time.Time) (*protocol.ProbeResponse, error) {
	plan := &protocol.Plan{}
	for _, r := range s.script[s.job.Server] {
		if database, named := r[s.job.PerDatabase].(string); named {
			plan.FansOut, plan.Databases = true, append(plan.Databases, database)
		}
	}
	return &protocol.ProbeResponse{Plans: map[string]*protocol.Plan{s.job.Name: plan}}, nil
}

func (s scripted) Collect(_ context.Context, request *protocol.CollectRequest, _ func(), onBatch func([]byte) error) (*protocol.Trailer, error) {
	b := rows.NewBatch(s.job.Columns)
	for _, r := range s.script[s.job.Server] {
		if only, given := r["collector"]; given && only != s.job.Name || request.Database != "" && r[s.job.PerDatabase] != request.Database {
			continue
		}
		if err, fails := r["error"].(error); fails {
			return nil, err
		}
		values := make([]any, len(s.job.Columns))
		for name, value := range r {
			if i := s.job.Index(name); i >= 0 {
				values[i] = value
			} else if name != "collector" {
				return nil, fmt.Errorf("there is no column %s", name)
			}
		}
		if err := b.AppendRow(values...); err != nil {
			return nil, err
		}
	}
	stream, err := new(rows.Encoder).Encode(b)
	if err == nil {
		err = onBatch(stream)
	}
	return &protocol.Trailer{}, err
}

// hook is a webhook's receiver.
type hook struct {
	URL string

	mu       sync.Mutex
	status   int
	attempts int
	messages []channel.Message
}

func newHook(t *testing.T) *hook {
	h := &hook{status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m channel.Message
		_ = json.NewDecoder(r.Body).Decode(&m) // a heartbeat has no body
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.attempts++; h.status == http.StatusOK {
			h.messages = append(h.messages, m)
		}
		w.WriteHeader(h.status)
	}))
	t.Cleanup(server.Close)
	h.URL = server.URL
	return h
}

func (h *hook) answer(status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = status
}

func (h *hook) tried() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.attempts
}

// got lists the messages taken, as in "firing db1".
func (h *hook) got() (lines []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.messages {
		lines = append(lines, strings.TrimSpace(m.Status+" "+m.Server+" "+m.Subject))
	}
	return lines
}

// await waits until the hook has taken as many messages as these, and fails the test unless they are these.
func (h *hook) await(t *testing.T, want ...string) {
	t.Helper()
	hosttest.Eventually(t, fmt.Sprintf("the messages %q", want), func() bool { return len(h.got()) >= len(want) })
	if got := h.got(); !slices.Equal(got, want) {
		t.Fatalf("the webhook got %q, want %q", got, want)
	}
}
