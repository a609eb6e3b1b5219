//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// The defaults keep the suite quick. For a longer trial: go test ./host/acceptance/faults -v -args -cycles 1000
var (
	cycles    = flag.Int("cycles", 24, "how many times to insert and purge")
	largeRows = flag.Int("rows", 1_000_000, "the rows of the large run")
	rowSize   = flag.Int("row-size", 320, "the bytes in each of them")
	frozenFor = flag.Duration("frozen", 10*time.Second, "how long the store is frozen")
	lockedFor = flag.Duration("locked", 0, "how long the source table is locked, at least")
)

func TestALargeRunTakesBoundedMemory(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		writeEvents(e, "orders", fmt.Sprintf(`SELECT n AS id, timestamptz '2020-01-01Z' + n * interval '1 ms' AS at, repeat('x', %d) || n AS note
			FROM (SELECT generate_series(1, %d) AS n) AS numbers`, *rowSize, *largeRows))
		e.Configure("servers: [{name: shop, url: %q, collectors: [orders]}]\ncollectors: {orders: {interval: 1h}}", pgtest.New(t).URL)
		host := e.Start("--log-level", "debug")
		for !strings.Contains(host.Output.String(), "collector=orders") && hosttest.Alive(host.Pid) {
			time.Sleep(100 * time.Millisecond)
		}
		var peaks []int
		for _, pid := range family(host.Pid) {
			kB, err := strconv.Atoi(hosttest.ProcessField(pid, "VmHWM"))
			must(t, err)
			peaks = append(peaks, kB>>10)
		}
		const limitMiB = 400
		if t.Logf("for %d MiB of rows, the host and the plugin took at most %d MiB", *largeRows**rowSize>>20, peaks); slices.Max(peaks) > limitMiB {
			t.Fail()
		}
		e.Expect("SELECT count(*) FROM orders", strconv.Itoa(*largeRows))
	})
}

func TestTheDuckDBFileStopsGrowing(t *testing.T) {
	t.Parallel()
	e, source := hosttest.New(t, nil), pgtest.New(t)
	writeEvents(e, "orders", "SELECT n AS id, now() AS at, md5(random()::text) || md5(random()::text) AS note FROM generate_series(1, 2000) AS n")
	e.Configure("servers: [{name: shop, url: %q, collectors: [orders]}]", source.URL)
	const kept = 5
	var began []time.Time
	var sizes []int64
	for cycle := range *cycles {
		began = append(began, time.Now())
		e.SetClock(began[cycle])
		e.Collect()
		_, err := e.Host().Purge(t.Context(), service.PurgeRequest{OlderThan: new(began[cycle].Sub(began[max(cycle-kept+1, 0)]))})
		must(t, err)
		sizes = append(sizes, e.Status().StoreSize)
	}
	e.Expect("SELECT count(*) FROM orders", strconv.Itoa(kept*2000))
	early, late := slices.Max(sizes[:*cycles/2]), slices.Max(sizes[*cycles/2:])
	if t.Logf("at most %d bytes in the first half, and %d in the second", early, late); late > early*5/4 {
		t.Errorf("the file grows: %d", sizes)
	}
	file, err := os.Stat(filepath.Join(e.Dir, "data", "tidemark.duckdb"))
	must(t, err)
	if shown := e.Status().StoreSize; shown < file.Size() || shown > 2*file.Size() {
		t.Errorf("status shows %d bytes for a file of %d", shown, file.Size())
	}
}

func TestASecondHostIsRefusedWhileQueriesAnswer(t *testing.T) {
	t.Parallel()
	s := openShop(t, hosttest.New(t, nil))
	first := s.Start()
	s.progress()
	if _, stderr, code := s.Run("run"); code != 1 || !strings.Contains(stderr, fmt.Sprintf("another host (process %d) is already running", first.Pid)) {
		t.Errorf("the second host exits %d: %s", code, stderr)
	}
	s.audit()
}

func TestALowerRetentionAppliesThoughTheHostKeepsRestarting(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		source, start := pgtest.New(t), time.Now().Add(-100*time.Hour)
		source.Exec(ordersTable)
		writeEvents(e, "orders", "SELECT id, at, note FROM orders")
		const config = "servers: [{name: shop, url: %q, collectors: [orders]}]\nretention: %s"
		e.Configure(config, source.URL, "30d")
		for day := range 3 {
			at := start.Add(time.Duration(day) * 24 * time.Hour)
			source.Exec("INSERT INTO orders (at) VALUES ($1)", at)
			e.SetClock(at.Add(time.Minute))
			e.Collect()
		}
		mark := e.Stream("shop", "orders").Watermark

		// No host lives until its hourly purge.
		for _, step := range []struct {
			retention string
			left      int64
		}{{"36h", 2}, {"12h", 1}, {"2h", 0}} {
			e.Restart()
			e.Configure(config, source.URL, step.retention)
			e.SetClock(start.Add(52 * time.Hour))
			stop := e.Serve()
			hosttest.Patiently(t, "old rows to go", func() bool { return e.Number("SELECT count(*) FROM orders") == step.left })
			stop()
		}
		if stored, now := e.Collect(), e.Stream("shop", "orders").Watermark; stored != 0 || now != mark || mark == "" {
			t.Errorf("%d purged rows came back, and the mark went from %q to %q", stored, mark, now)
		}
	})
}
