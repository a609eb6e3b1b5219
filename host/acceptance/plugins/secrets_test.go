//go:build linux

package plugins_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/sdk/client"
)

func TestAPluginSeesOnlyWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	e.InstallSelf("one", "tell one")
	e.InstallSelf("two", "tell two")
	e.Environ = []string{"ONE_PASSWORD=first-secret", "TWO_PASSWORD=second-secret", "REGION=north", "LANG=C"}
	e.Configure(`servers:
  - {name: a, url: "one://", password_env: ONE_PASSWORD}
  - {name: b, url: "two://", password_env: TWO_PASSWORD}
plugins: {one: {env: [REGION]}}`)
	e.MustRun("collect")
	const ours = " WHERE value LIKE '%-secret%' OR name IN ('REGION', 'LANG') ORDER BY value"
	e.Expect("SELECT name, value FROM one"+ours, "LANG|C", "server a|first-secret", "REGION|north")
	e.Expect("SELECT name, value FROM two"+ours, "LANG|C", "server b|second-secret")
	fromTheShell := []string{"PWD", "SHLVL", "_"}
	for _, name := range e.Rows("SELECT name FROM two WHERE name NOT IN ('arguments', 'server b') AND name NOT LIKE 'PLUGIN%' AND name NOT LIKE 'TIDEMARK%'") {
		if !slices.Contains(client.AllowedEnv, name) && !slices.Contains(fromTheShell, name) {
			t.Errorf("the plugin sees %s", name)
		}
	}
	e.Expect("SELECT name FROM two WHERE name LIKE 'TIDEMARK%' ORDER BY name", "TIDEMARK_LOG_LEVEL", "TIDEMARK_PLUGIN")
}

func TestAPasswordThatAPluginSaysGoesNowhere(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		// Each secret holds "Zq9", which no quoting or escaping changes.
		e.InstallSelf("leak", "leak leak")
		e.InstallSelf("brittle", "leak brittle")
		e.Environ = []string{`PASSWORD=Zq9 a"b\c<d&e;f@g/Zq9`, "LEAK_TOKEN=tokenZq9"}
		e.Configure(`defaults: {password_env: PASSWORD}
servers:
  - {name: warns, url: "leak://login:url%%40Zq9@db/?password=query+Zq9", options: {api_key: optionZq9}}
  - {name: fails, url: "leak://"}
  - {name: panics, url: "leak://"}
  - {name: dies, url: "brittle://"}
plugins: {leak: {env: [LEAK_TOKEN]}}`)
		var said []string
		run := func(args ...string) {
			stdout, stderr, _ := e.Run(append(args, "--log-level", "trace")...)
			said = append(said, stdout, stderr)
		}
		run("collect")
		run("check")
		host := e.Start("--log-level", "trace")
		e.AwaitMore(1, "SELECT count(*) FROM collection_log WHERE collector = 'brittle'")
		run("status")
		run("explain", "fails", "leak")
		run("query", "--format", "csv", "SELECT * FROM checkpoints")
		messages := e.Rows("SELECT message FROM collection_log")
		host.End(syscall.SIGTERM)

		mentions(t, strings.Join(messages, "\n"), "said *****", "panicked: said *****", "exit status 3")
		mentions(t, host.Output.String(), "said *****", "field=")
		for line := range strings.Lines(strings.Join(slices.Concat(said, messages, []string{host.Output.String()}), "\n")) {
			if strings.Contains(line, "Zq9") {
				t.Fatalf("leaked: %s", line)
			}
		}
	})
}
