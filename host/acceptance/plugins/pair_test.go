//go:build linux

package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// pair is a host with two plugins on one server: "good", and "bad", whose fault must be its own.
type pair struct {
	*hosttest.Env
	t *testing.T
}

func newPair(t *testing.T, e *hosttest.Env) pair {
	p := pair{e, t}
	p.install("good", "feed good")
	p.install("bad", "feed bad")
	p.configure("bad", "")
	e.Write("good.sizes", "1 1 1")
	e.Write("bad.sizes", "1 1 1")
	return p
}

// parallelPair is [newPair] on DuckDB, for a parallel test.
func parallelPair(t *testing.T) pair {
	t.Parallel()
	return newPair(t, hosttest.New(t, nil))
}

func (p pair) configure(bad, more string) {
	p.Configure("servers: [{name: local, url: 'local://', collectors: [good, %s]}]\n%s", bad, more)
}

func (p pair) command(mode string) string {
	self, err := os.Executable()
	must(p.t, err)
	return fmt.Sprintf("'%s' %s", self, mode)
}

// install is a specimen that notes the id of each of its processes.
func (p pair) install(name, mode string) {
	p.InstallScript(name, fmt.Sprintf("echo $$ >> %s.pids; exec %s", name, p.command(mode)))
}

func (p pair) pids(name string) (pids []int) {
	file, _ := os.ReadFile(filepath.Join(p.Dir, name+".pids")) // absent before the first start
	for _, word := range strings.Fields(string(file)) {
		pid, err := strconv.Atoi(word)
		must(p.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// badPID passes over the processes that a reload started only to look at.
func (p pair) badPID() (pid int) {
	hosttest.Eventually(p.t, "the bad plugin to run", func() bool {
		alive := slices.DeleteFunc(p.pids("bad"), func(pid int) bool { return !hosttest.Alive(pid) })
		pid = slices.Max(append(alive, 0))
		return len(alive) == 1
	})
	return pid
}

func (p pair) awaitRuns(n int64, collector string) {
	p.t.Helper()
	p.AwaitMore(n, "SELECT count(*) FROM collection_log WHERE status = 'ok' AND collector = '"+collector+"'")
}

// awaitFailure waits until status fails, and says some words of the bad plugin or its stream.
func (p pair) awaitFailure(words string) hosttest.Status {
	p.t.Helper()
	return p.AwaitStatus(words, func(s hosttest.Status) bool {
		return s.Code == 1 && slices.ContainsFunc(append(s.Problems, s.Of("local", "bad").Message), func(said string) bool { return strings.Contains(said, words) })
	})
}

func (p pair) expectGoodUntouched() {
	p.t.Helper()
	p.awaitRuns(1, "good")
	p.Expect("SELECT message FROM collection_log WHERE collector = 'good' AND status <> 'ok'")
	p.Expect("SELECT id FROM good ORDER BY id", "1", "2", "3")
}

// mend ends the bad plugin's fault. All its rows must then land, once each.
func (p pair) mend(rows int) {
	p.t.Helper()
	p.Write("bad.fault", "")
	p.AwaitStatus("recovery", hosttest.Status.Healthy)
	p.awaitRuns(1, "bad")
	p.Expect("SELECT count(*), count(DISTINCT id) FROM bad", fmt.Sprintf("%d|%[1]d", rows))
	p.expectGoodUntouched()
}
