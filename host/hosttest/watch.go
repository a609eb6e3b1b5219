package hosttest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// MostlyWaiting lets more parallel tests run than there are cores. Call it before [Main].
func MostlyWaiting() { _ = flag.Set("test.parallel", "20") }

// EachStoreAtOnce is [EachStore] for a parallel test.
func EachStoreAtOnce(t *testing.T, test func(*testing.T, *Env)) {
	t.Parallel()
	t.Run("duckdb", func(t *testing.T) { t.Parallel(); test(t, New(t, nil)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, New(t, pgtest.NewStore(t))) })
}

// Serve has [Env.Host] collect on schedule until stop is called or the test ends.
func (e *Env) Serve() (stop func()) {
	e.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	host, started, ended := e.Host(), make(chan error, 2), make(chan struct{})
	go func() {
		defer close(ended)
		started <- host.Serve(ctx, func(*catalog.Catalog) { started <- nil })
	}()
	stop = func() { cancel(); <-ended }
	e.t.Cleanup(stop)
	e.check(<-started)
	return stop
}

// Number is the one value of a query, and 0 for NULL.
func (e *Env) Number(sql string) int64 {
	e.t.Helper()
	n, err := strconv.ParseInt(e.Rows("SELECT coalesce((" + sql + "), 0) AS n")[0], 10, 64)
	e.check(err)
	return n
}

// AwaitMore waits until the [Env.Number] of a query has risen by n.
func (e *Env) AwaitMore(n int64, sql string) {
	e.t.Helper()
	from := e.Number(sql)
	Patiently(e.t, fmt.Sprintf("%d more in: %s", n, sql), func() bool { return e.Number(sql) >= from+n })
}

// Status is what `status` says, on [Env.Host] if that is open and otherwise with the binary.
type Status struct {
	service.Status
	// Code is the binary's exit code.
	Code int
}

// Status asks for the status.
func (e *Env) Status() (s Status) {
	e.t.Helper()
	var err error
	if e.host != nil {
		s.Status, err = e.host.Status(e.t.Context(), struct{}{})
		e.check(err)
		return s
	}
	stdout, stderr, code := e.Run("status", "--format", "json")
	if s.Code = code; json.Unmarshal([]byte(stdout), &s.Status) != nil {
		e.t.Fatalf("tidemark status: exit %d\n%s%s", code, stdout, stderr)
	}
	return s
}

// AwaitStatus waits for a status of which something holds.
func (e *Env) AwaitStatus(what string, holds func(Status) bool) (s Status) {
	e.t.Helper()
	held := false
	defer func() {
		if !held {
			e.t.Logf("the last status: %+v", s)
		}
	}()
	Patiently(e.t, "status to show "+what, func() bool { s = e.Status(); return holds(s) })
	held = true
	return s
}

// Of is a collector's first stream on a server, or the zero value.
func (s Status) Of(server, collector string) service.StreamStatus {
	if i := slices.IndexFunc(s.Streams, func(s service.StreamStatus) bool { return s.Server == server && s.Collector == collector }); i >= 0 {
		return s.Streams[i]
	}
	return service.StreamStatus{}
}

// Healthy reports whether every stream has run, and nothing fails.
func (s Status) Healthy() bool {
	return s.Code == 0 && !s.Failing() && !slices.ContainsFunc(s.Streams, func(s service.StreamStatus) bool { return s.Status == service.Pending })
}

// Patiently is [Eventually] for a check that costs a process, and so is made less often.
func Patiently(t testing.TB, what string, holds func() bool) {
	t.Helper()
	const skipped = 8
	turn := -1
	Eventually(t, what, func() bool { turn++; return turn%skipped == 0 && holds() })
}

// Children lists the processes that a process has started and not yet waited for. It needs Linux.
func Children(pid int) (children []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is good
	for _, thread := range threads {
		list, _ := os.ReadFile(thread)
		for field := range strings.FieldsSeq(string(list)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

// Alive reports whether a process exists and is no zombie. It needs Linux.
func Alive(pid int) bool {
	state := ProcessField(pid, "State")
	return state != "" && state != "Z"
}

// ProcessField is the first word of a line in /proc/PID/status, or "" if the process has gone.
func ProcessField(pid int, name string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, found := strings.Cut(string(status), "\n"+name+":"); found {
		return strings.Fields(rest)[0]
	}
	return ""
}
