package service

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// healthTimeout is under the 5 s that most health checks wait.
const healthTimeout = 3 * time.Second

// Health lists what keeps the host itself from collecting. A server that is down is not among it: no restart would help.
func (h *Host) Health(ctx context.Context) (problems []string) {
	ctx, cancel := context.WithTimeoutCause(ctx, healthTimeout, fmt.Errorf("%w: it did not answer", storage.ErrUnavailable))
	defer cancel()
	c, _, err := h.ready(ctx)
	if err != nil {
		return []string{err.Error()}
	}
	for _, fault := range c.Broken {
		problems = append(problems, fault.Error())
	}
	problems = append(problems, c.Down()...)
	tx, _, err := h.store.Begin(ctx, nil)
	if err != nil {
		return append(problems, err.Error())
	}
	tx.Close()
	return problems
}

// WriteMetrics writes the host's metrics in Prometheus's text format, from memory alone. Each stream has series
// of its own if that is asked for. They are written as they are worked out, since a fleet has some 100,000.
func (h *Host) WriteMetrics(ctx context.Context, w io.Writer, perStream bool) error {
	c, r, err := h.ready(ctx)
	if err != nil {
		return err
	}
	e, results := exposition{bufio.NewWriterSize(w, 64<<10)}, r.Latest()
	e.process()
	e.runner(r.Stats())
	e.one("tidemark_plugins_down", "gauge", "Plugins that did not load or are not running.", float64(len(c.Broken)+len(c.Down())))
	e.servers(c, slices.DeleteFunc(c.Config.ServerNames(), func(name string) bool { return !h.holding.Load().servers[name] }), results)
	if perStream {
		e.streams(results, h.options.Runner.Now())
	}
	return e.Flush()
}

// exposition keeps its first error for Flush.
type exposition struct{ *bufio.Writer }

func (e exposition) family(name, kind, help string) {
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (e exposition) sample(name, labels string, value float64) {
	line := append(append(append(e.AvailableBuffer(), name...), labels...), ' ')
	_, _ = e.Write(append(strconv.AppendFloat(line, value, 'f', -1, 64), '\n'))
}

func (e exposition) one(name, kind, help string, value float64) {
	e.family(name, kind, help)
	e.sample(name, "", value)
}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

var processStart = time.Now()

func (e exposition) process() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	e.one("go_goroutines", "gauge", "Goroutines in the host.", float64(runtime.NumGoroutine()))
	e.one("go_gc_heap_live_bytes", "gauge", "The host's Go heap after the last collection.", float64(heap[0].Value.Uint64()))
	e.one("process_start_time_seconds", "gauge", "When the host started.", float64(processStart.Unix()))
	if files, err := os.ReadDir("/proc/self/fd"); err == nil {
		e.one("process_open_fds", "gauge", "The host's open files and sockets.", float64(len(files)))
	}
	var pages, resident int
	statm, _ := os.ReadFile("/proc/self/statm") // only Linux has it
	if _, err := fmt.Sscan(string(statm), &pages, &resident); err == nil {
		e.one("process_resident_memory_bytes", "gauge", "The host's resident memory, without its plugins'.", float64(resident*os.Getpagesize()))
	}
}

func (e exposition) runner(stats runner.Stats) {
	e.one("tidemark_cache_hits_total", "counter", "Runs that began without reading the store.", float64(stats.CacheHits))
	e.one("tidemark_cache_misses_total", "counter", "Runs that read their checkpoint from the store.", float64(stats.CacheMisses))
	e.family("tidemark_commit_seconds", "summary", "Transactions, each of one run or many, from begin to commit.")
	e.sample("tidemark_commit_seconds_sum", "", stats.CommitTime.Seconds())
	e.sample("tidemark_commit_seconds_count", "", float64(stats.Commits))
	e.one("tidemark_commit_failures_total", "counter", "Transactions that failed.", float64(stats.CommitFailures))
	e.one("tidemark_buffered_bytes", "gauge", "Rows that wait in memory for the store.", float64(stats.BufferedBytes))
}

func (e exposition) servers(c *catalog.Catalog, names []string, results []runner.Result) {
	failing := map[string]int{}
	for _, result := range results {
		if result.Failed {
			failing[result.Server]++
		}
	}
	labels := func(name string) string { return `{server="` + escapeLabel(name) + `"}` }
	e.one("tidemark_servers", "gauge", "Servers that this host collects from.", float64(len(names)))
	e.family("tidemark_server_up", "gauge", "1 if the server answered when it was last probed, and took the login.")
	for _, name := range names {
		reached, probed := false, false
		for _, source := range c.Sources[name] {
			up, known := source.Up()
			reached, probed = reached || up && known, probed || known
		}
		if probed {
			e.sample("tidemark_server_up", labels(name), oneIf(reached))
		}
	}
	e.family("tidemark_server_failing_streams", "gauge", "The server's streams whose last run failed.")
	for _, name := range names {
		e.sample("tidemark_server_failing_streams", labels(name), float64(failing[name]))
	}
}

func (e exposition) streams(results []runner.Result, now time.Time) {
	results = slices.DeleteFunc(results, func(r runner.Result) bool { return !r.Failed && r.Status != schemas.OK }) // it does not apply
	slices.SortFunc(results, func(a, b runner.Result) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Collector, b.Collector), cmp.Compare(a.Database, b.Database))
	})
	labels := make([]string, len(results))
	for i, r := range results {
		if labels[i] = `{server="` + escapeLabel(r.Server) + `",collector="` + r.Collector; r.Database != "" {
			labels[i] += `",database="` + escapeLabel(r.Database)
		}
		labels[i] += `"}`
	}
	each := func(name, kind, help string, value func(*runner.Result) (_ float64, known bool)) {
		e.family(name, kind, help)
		for i := range results {
			if value, known := value(&results[i]); known {
				e.sample(name, labels[i], value)
			}
		}
	}
	each("tidemark_stream_failing", "gauge", "1 if the stream's last run failed.", func(r *runner.Result) (float64, bool) { return oneIf(r.Failed), true })
	each("tidemark_stream_last_success_timestamp_seconds", "gauge", "When the stream's last good run on this host began.", func(r *runner.Result) (float64, bool) {
		return float64(r.LastSuccess.Unix()), !r.LastSuccess.IsZero()
	})
	each("tidemark_stream_lag_seconds", "gauge", "How far the store is behind the source: the time since that run.", func(r *runner.Result) (float64, bool) {
		return float64(max(now.Sub(r.LastSuccess).Milliseconds(), 0)) / 1000, !r.LastSuccess.IsZero()
	})
	each("tidemark_stream_rows_stored_total", "counter", "Rows that this host has stored of the stream.", func(r *runner.Result) (float64, bool) {
		return float64(r.Totals.RowsStored), true
	})
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
