//go:build linux

package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// speaking is a plugin that gets as far as naming its protocol version.
func speaking(version int) string {
	return fmt.Sprintf("echo '1|%d|unix|none|grpc|'; exec cat", version)
}

func TestRefusedPluginsAreNamedAndTheRestCollect(t *testing.T) {
	p := parallelPair(t)
	refused := map[string]struct {
		script string
		mode   os.FileMode
		said   []string
	}{
		"newer":     {speaking(2), 0o700, []string{"protocol version 2", "host speaks version 1", "upgrade Tidemark"}},
		"older":     {speaking(0), 0o700, []string{"protocol version 0", "host speaks version 1", "upgrade the plugin"}},
		"demanding": {"exec " + p.command("bare demanding"), 0o700, []string{`capability "time_travel"`, "upgrade Tidemark"}},
		"chatty":    {"echo 'starting up'; exec " + p.command("feed"), 0o700, []string{`"starting up"`, "prints nothing to stdout"}},
		"tabular":   {"echo 'a | b | c | d'; exec " + p.command("feed"), 0o700, []string{`"a | b | c | d"`, "prints nothing to stdout"}},
		"spacious":  {"echo; exec " + p.command("feed"), 0o700, []string{`printed ""`, "prints nothing to stdout"}},
		"quitter":   {"echo 'no such library' >&2; exit 4", 0o700, []string{"exit status 4", "no such library"}},
		"mute":      {"exec sleep 100", 0o700, []string{"no handshake within 10s"}},
		"writable":  {"touch ran", 0o702, []string{"world-writable", "chmod o-w"}},
		"plain":     {"touch ran", 0o600, []string{"not executable", "chmod +x"}},
	}
	for name, plugin := range refused {
		p.InstallScript(name, plugin.script)
		must(t, os.Chmod(filepath.Join(p.Dir, "plugins", "tidemark-plugin-"+name), plugin.mode))
	}
	p.Start()
	p.expectGoodUntouched()
	status := p.Status()
	for name, plugin := range refused {
		i := slices.IndexFunc(status.Problems, func(problem string) bool { return strings.Contains(problem, "tidemark-plugin-"+name) })
		if i < 0 || status.Code != 1 {
			t.Fatalf("status exits %d, and must name %s: %q", status.Code, name, status.Problems)
		}
		mentions(t, status.Problems[i], plugin.said...)
	}
	if _, err := os.Stat(filepath.Join(p.Dir, "ran")); err == nil {
		t.Error("a refused file was run")
	}
}

func TestCollectFailsForARefusedPluginButStoresTheRest(t *testing.T) {
	p := parallelPair(t)
	p.InstallScript("bad", speaking(2))
	_, stderr, code := p.Run("collect")
	if mentions(t, stderr, "tidemark-plugin-bad", "protocol version 2"); code != 1 {
		t.Errorf("exit %d", code)
	}
	p.Expect("SELECT count(*) FROM good", "3")
}

func TestAFailedHandshakeIsTriedAgain(t *testing.T) {
	p := parallelPair(t)
	p.InstallScript("bad", "exit 1")
	p.Start()
	p.awaitFailure("before the handshake")
	p.install("bad", "feed bad")
	p.mend(3)
}

func TestALongTemporaryPath(t *testing.T) {
	p := parallelPair(t)
	p.Environ = []string{"TMPDIR=" + filepath.Dir(p.Write(strings.Repeat("long/", 40)+".keep", ""))}
	p.MustRun("collect")
	p.Expect("SELECT count(*) FROM good", "3")
}

func TestAHugeValueBetweenTwoSmallRows(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		newPair(t, e)
		e.Write("good.sizes", fmt.Sprint(1, 60<<20, 2))
		e.Write("bad.sizes", fmt.Sprint(1, 65<<20, 2))
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT length(body) FROM good ORDER BY id", "1", fmt.Sprint(60<<20), "2")
		e.Expect("SELECT length(body) FROM bad ORDER BY id", "1", fmt.Sprint(64<<20), "2")
		e.Expect("SELECT DISTINCT collector FROM collection_log WHERE message LIKE '%was cut%'", "bad")
	})
}

func TestAPluginReplacedUnderARunningHost(t *testing.T) {
	t.Parallel()
	for name, notice := range map[string]func(pair, *hosttest.Process){
		"reload": func(p pair, _ *hosttest.Process) { p.MustRun("reload") },
		"SIGHUP": func(p pair, host *hosttest.Process) { must(p.t, host.Signal(syscall.SIGHUP)) },
		"crash":  func(p pair, _ *hosttest.Process) { must(p.t, syscall.Kill(p.badPID(), syscall.SIGKILL)) },
	} {
		t.Run(name, func(t *testing.T) {
			hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
				p := newPair(t, e)
				host := e.Start()
				p.awaitRuns(1, "bad")
				p.install("bad", "wider bad")
				notice(p, host)
				hosttest.Eventually(t, "the reload", func() bool { return strings.Contains(host.Output.String(), "reloaded") })
				e.Write("bad.sizes", "1 1 1 1")
				p.awaitRuns(1, "bad")
				p.mend(4)
				e.Expect("SELECT id, extra FROM bad ORDER BY id", "1|", "2|", "3|", "4|new")
			})
		})
	}
}

func TestAReplacementForAnotherProtocolIsRefused(t *testing.T) {
	p := parallelPair(t)
	p.Start()
	p.awaitRuns(1, "bad")
	p.InstallScript("bad", speaking(2))
	_, stderr, code := p.Run("reload")
	if mentions(t, stderr, "protocol version 2", "version 1", "upgrade Tidemark"); code != 1 {
		t.Errorf("exit %d", code)
	}
	p.Write("bad.sizes", "1 1 1 1")
	p.awaitRuns(1, "bad") // by the old process
	p.mend(4)

	must(t, syscall.Kill(p.badPID(), syscall.SIGKILL))
	p.awaitFailure("protocol version 2")
	p.install("bad", "feed bad")
	p.MustRun("reload")
	p.mend(4)
}

func TestALongLineOnStdoutBlocksNoPlugin(t *testing.T) {
	p := parallelPair(t)
	p.InstallScript("bad", "(until [ -e go ]; do sleep 0.1; done; head -c 500000 /dev/zero | tr '\\0' x; echo; echo afterwards) &\nexec "+p.command("feed bad"))
	host := p.Start()
	p.Write("go", "")
	hosttest.Eventually(t, "the next line", func() bool { return strings.Contains(host.Output.String(), "bad: afterwards") })
	p.mend(3)
}

func TestABrokenEditLeavesTheOldSetRunning(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	const file = "name: answers\nengine: postgresql\nkind: snapshot\ninterval: 1s\ncolumns: [{name: n, type: int64}]\nquery: SELECT %d AS n\n%s"
	e.Write("collectors/answers.yaml", fmt.Sprintf(file, 1, ""))
	e.Configure("servers: [{name: shop, url: %q, collectors: [answers]}]", pgtest.New(t).URL)
	host := e.Start()
	e.Write("collectors/answers.yaml", fmt.Sprintf(file, 2, "timeot: 5s"))
	_, stderr, code := e.Run("reload")
	if mentions(t, stderr, "answers.yaml:7", "timeout", "last good config"); code != 1 {
		t.Errorf("exit %d", code)
	}
	e.AwaitMore(2, "SELECT count(*) FROM answers")
	must(t, syscall.Kill(hosttest.Children(host.Pid)[0], syscall.SIGKILL))
	e.AwaitMore(2, "SELECT count(*) FROM answers")
	e.Expect("SELECT DISTINCT n FROM answers", "1")
}
