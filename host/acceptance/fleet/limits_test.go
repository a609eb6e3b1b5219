//go:build linux

package fleet_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

func locals(n int, collectors string) (servers []string) {
	for _, name := range numbered(n) {
		servers = append(servers, fmt.Sprintf("{name: %s, url: 'local://', collectors: [%s]}", name, collectors))
	}
	return servers
}

func (h *host) expectPeakUnder(mib int) {
	t := h.site.t
	t.Helper()
	kB, err := strconv.Atoi(hosttest.ProcessField(h.Pid, "VmHWM"))
	if must(t, err); kB>>10 > mib {
		t.Fail()
	}
	t.Logf("the host took at most %d MiB", kB>>10)
}

func TestFloodsOfAllButRowsAreCutShort(t *testing.T) {
	s := newSite(t)
	habits := []string{"logs", "warnings", "errors", "state", "fan"}
	h := s.newHost("collectors: {logs: {timeout: 5m}}", locals(1, strings.Join(habits, ", "))...)
	for _, habit := range habits {
		h.InstallSelf(habit, habit+" "+habit)
	}
	h.Write("databases", strings.Join(numbered(10_001), " "))
	_, log, _ := h.Run("collect")
	expect(t, s.store, `SELECT collector, status, substring(message FROM 'limit is \d+|over 1 MiB') FROM collection_log ORDER BY 1`,
		"errors|unreachable|", "fan|data|limit is 10000", "logs|ok|", "state|data|over 1 MiB", "warnings|ok|")
	if strings.Count(log, "chatter") > 100_000 || len(log) > 10<<20 || !strings.Contains(log, "1000 lines within a second") {
		t.Errorf("%d of 500,000 lines were logged, in %d bytes", strings.Count(log, "chatter"), len(log))
	}

	// The host keeps each stream's last error, and the warnings of runs that wait for the store.
	for _, habit := range []string{"warnings", "errors"} {
		plugin, err := client.Start(t.Context(), client.Command{Path: filepath.Join(h.Dir, "plugins", "tidemark-plugin-"+habit)})
		must(t, err)
		defer plugin.Close()
		must(t, plugin.Configure(t.Context(), &protocol.ConfigureRequest{}))
		trailer, err := plugin.Collect(t.Context(), &protocol.CollectRequest{Collector: habit, TimeoutMs: 60_000, DeadlineMs: 60_000}, nil)
		if kept := fmt.Sprint(trailer.GetWarnings(), err); len(kept) > 100_000 || !strings.Contains(kept, "the rest is cut") {
			t.Errorf("%s: %d bytes of 10 MB are kept", habit, len(kept))
		}
	}
}

func TestEndlessRowsFromManyServersTakeBoundedMemory(t *testing.T) {
	s := openSite(t, pgtest.New(t), pgtest.New(t), 500*time.Millisecond) // not in parallel, since it takes every core
	h := s.newHost("collectors: {flood: {interval: 1h}}", append(locals(200, "flood"), "shop")...)
	h.InstallSelf("flood", "rows flood")
	h.start()
	await(t, s.store, "SELECT pg_total_relation_size('flood') > 1e6", "t") // it compresses some 80 times
	s.awaitRuns(3)
	h.expectPeakUnder(1200)
}

func TestBulkyRunsThatFindNoRoomAreStoredOnce(t *testing.T) {
	s := newSite(t)
	h := s.newHost("", locals(40, "bulky")...)
	h.InstallSelf("bulky", "bulky bulky")
	h.MustRun("collect")
	expect(t, s.store, "SELECT count(*), count(DISTINCT (server_id, n)) FROM bulky", "120|120")
}

func TestFanOutCollectorsShareFewProbes(t *testing.T) {
	s := newSite(t)
	h := s.newHost("", locals(1, "a, b, c, d")...)
	h.InstallSelf("fan", "fan a b c d")
	h.Write("databases", "first")
	h.start()
	s.awaitRuns(4)
	h.Write("databases", "first second")
	s.awaitRuns(8)
	await(t, s.store, "SELECT count(*) >= 8 FROM a", "t")
	expect(t, s.store, "SELECT max(n) - min(n) <= 1.5 + extract(epoch FROM max(collection_time) - min(collection_time)) / 2.5 FROM a", "t")
}

func TestAStopWaitsForNothingThatHangs(t *testing.T) {
	t.Parallel()
	server := pgtest.Private(t)
	s := openSite(t, server.NewDatabase(t), server.NewDatabase(t), 500*time.Millisecond)
	h := s.newHost("", append(locals(1, "hang"), "shop")...)
	h.InstallSelf("hang", "hang hang")
	h.start()
	s.awaitRuns(3)
	h.awaitLog("it hangs")
	signalAll(t, server, syscall.SIGSTOP)
	defer signalAll(t, server, syscall.SIGCONT)
	for _, plugin := range hosttest.Children(h.Pid) {
		must(t, syscall.Kill(plugin, syscall.SIGSTOP))
	}
	h.signal(syscall.SIGHUP) // a reload hangs on the store too
	time.Sleep(time.Second)
	asked := time.Now()
	code := h.End(syscall.SIGTERM)
	if t.Logf("exit %d after %s", code, time.Since(asked)); code != 0 || time.Since(asked) > 10*time.Second {
		t.Fail()
	}
}
