//go:build linux

package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
)

func TestAPluginThatExitsAfterItsFirstBatch(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		p := newPair(t, e)
		e.Write("bad.sizes", strings.Repeat("600000 ", 20))
		e.Write("bad.fault", "exit at 2")
		host := e.Start()
		p.awaitFailure("exit status 3")
		e.Write("bad.fault", "exit at 15") // by then the run has a transaction of its own
		restartIn := regexp.MustCompile(`plugin=bad .* restart_in=(\S+)`)
		hosttest.Eventually(t, "four restarts", func() bool { return len(restartIn.FindAllString(host.Output.String(), -1)) >= 4 })
		for i, match := range restartIn.FindAllStringSubmatch(host.Output.String(), 4) {
			if want := 250 * time.Millisecond << i; match[1] != want.String() {
				t.Errorf("restart %d came after %s, not %s", i+1, match[1], want)
			}
		}
		e.Expect("SELECT count(*) FROM bad", "0")
		p.mend(20)
	})
}

func TestACrashIsQuoted(t *testing.T) {
	p := parallelPair(t)
	p.Write("bad.fault", "panic")
	host := p.Start()
	p.awaitFailure("panic: a bug in bad")
	p.mend(3)
	mentions(t, host.Output.String(), "specimens_test.go:")
}

func TestStatusShowsAPluginThatIsDownBetweenItsRuns(t *testing.T) {
	p := parallelPair(t)
	p.configure("bad", "collectors: {bad: {interval: 1h}}")
	p.Start()
	p.AwaitStatus("the first runs", hosttest.Status.Healthy)
	p.InstallScript("bad", "echo 'no licence' >&2; exit 7")
	must(t, syscall.Kill(p.badPID(), syscall.SIGKILL))
	mentions(t, p.awaitFailure("no licence").Problems[0], `plugin "bad" is down`, "exit status 7")
	p.install("bad", "feed bad")
	p.AwaitStatus("recovery", hosttest.Status.Healthy)
	p.expectGoodUntouched()
}

func TestAFrozenPluginIsReplaced(t *testing.T) {
	p := parallelPair(t)
	p.configure("bad", "collectors: {bad: {timeout: 3s}}")
	p.Start()
	p.awaitRuns(1, "bad")
	frozen := p.badPID()
	must(t, syscall.Kill(frozen, syscall.SIGSTOP))
	p.Write("bad.sizes", "1 1 1 1")
	p.awaitFailure("no answer for 3s")
	hosttest.Eventually(t, "the frozen process to go", func() bool { return hosttest.ProcessField(frozen, "State") == "" })
	p.mend(4)
}

func TestAFrozenPluginLeavesTheOthersASlot(t *testing.T) {
	p := parallelPair(t)
	p.install("bad", "feed bad b c d")
	p.configure("bad, b, c, d", "collectors: {bad: {timeout: 5m}, b: {timeout: 5m}, c: {timeout: 5m}, d: {timeout: 5m}}")
	p.Start()
	p.awaitRuns(1, "bad")
	must(t, syscall.Kill(p.badPID(), syscall.SIGSTOP))
	p.awaitRuns(4, "good")
}

func TestACollectorThatIgnoresItsContextIsRestarted(t *testing.T) {
	p := parallelPair(t)
	p.install("bad", "feed bad sibling")
	p.configure("bad, sibling", "collectors: {bad: {timeout: 2s}}")
	p.Write("bad.fault", "hang")
	host := p.Start()
	p.awaitFailure("no answer for 2s")
	p.awaitRuns(2, "sibling")
	time.Sleep(20 * time.Second) // of the 30 that the run is given to return
	p.mend(3)
	mentions(t, host.Output.String(), "ignores its cancelled context")
}

func TestAPluginThatDropsItsConnectionIsReplaced(t *testing.T) {
	p := parallelPair(t)
	p.install("bad", "bare rude")
	p.Write("bad.fault", "")
	p.Start()
	p.awaitRuns(1, "bad")
	if first := p.pids("bad")[0]; hosttest.Alive(first) {
		t.Error("the first process is still there")
	}
	p.expectGoodUntouched()
}

func TestAnUnreachableCollectorDoesNotTakeItsServerDown(t *testing.T) {
	p := parallelPair(t)
	p.install("bad", "feed bad sibling")
	p.configure("bad, sibling", "")
	p.Write("bad.fault", "unreachable")
	p.Start()
	p.awaitFailure("its own endpoint is down")
	p.awaitRuns(5, "sibling")
	p.Expect("SELECT message FROM collection_log WHERE collector = 'sibling' AND status <> 'ok'")
	p.mend(3)
}

func TestNoPluginOutlivesItsHost(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			p := parallelPair(t)
			// This one is a script's child, and its stdin never closes.
			p.InstallScript("deaf", "sleep 100 | "+p.command("feed"))
			host := p.Start()
			p.awaitRuns(1, "bad")
			must(t, syscall.Kill(p.badPID(), syscall.SIGSTOP))
			processes := hosttest.Children(host.Pid)
			for _, pid := range processes {
				processes = append(processes, hosttest.Children(pid)...)
			}
			if len(processes) != 6 {
				t.Fatalf("want four plugins and a script's two children, not %d", processes)
			}
			if code := host.End(signal); signal == syscall.SIGTERM && code != 0 {
				t.Errorf("exit %d", code)
			}
			for deadline := time.Now().Add(5 * time.Second); len(processes) > 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
				processes = slices.DeleteFunc(processes, func(pid int) bool { return !hosttest.Alive(pid) })
			}
			for _, pid := range processes {
				t.Errorf("process %d outlived the host", pid)
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		})
	}
}

func TestRestartsLeaveNothingBehind(t *testing.T) {
	p := parallelPair(t)
	temp, err := os.MkdirTemp("", "t") // short enough to hold sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	p.Environ = []string{"TMPDIR=" + temp}
	host := p.Start()
	p.awaitRuns(1, "bad")
	openFiles := func() int {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", host.Pid))
		return len(files)
	}
	before := openFiles()
	for range 3 {
		must(t, syscall.Kill(p.badPID(), syscall.SIGKILL))
		p.awaitRuns(2, "bad")
		p.MustRun("reload")
	}
	hosttest.Eventually(t, "three plugins, no zombie, and no more open files", func() bool {
		children := hosttest.Children(host.Pid)
		return len(children) == 3 && len(slices.DeleteFunc(children, hosttest.Alive)) == 0 && openFiles() <= before
	})
	host.End(syscall.SIGKILL)
	if left, _ := filepath.Glob(temp + "/*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}
