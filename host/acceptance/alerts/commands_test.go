package alerts_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func expect(t *testing.T, e *hosttest.Env, command string, code int, says string) {
	t.Helper()
	if stdout, stderr, got := e.Run(strings.Fields(command)...); got != code || !strings.Contains(stdout+stderr, says) {
		t.Errorf("%s: exit %d\n%s%s\nwant exit %d and %q", command, got, stdout, stderr, code, says)
	}
}

func TestAlertTestTriesEachChannel(t *testing.T) {
	t.Parallel()
	e, good, bad := hosttest.New(t, nil), newHook(t), newHook(t)
	bad.answer(http.StatusNotFound)
	expect(t, e, "alert test", 1, "the config has no channel")
	e.Configure("alerts: {channels: {good: {type: webhook, url: %q, tags: []}, bad: {type: slack, url: %q}, unset: {type: teams, url_env: NOT_SET}}}", good.URL, bad.URL)
	expect(t, e, "alert test good", 0, "sent")
	good.await(t, "firing tidemark", "resolved tidemark")
	expect(t, e, "alert test", 1, `channel "bad": the service answered 404`)
	expect(t, e, "alert test unset", 1, "NOT_SET is not set")
	expect(t, e, "check", 1, "tidemark.yaml:1: alerts.channels.unset: ")
	expect(t, e, "alert test god", 1, `did you mean "good"?`)
}

func TestMuteAndUnmuteWithNoHostRunning(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	expect(t, e, "alert list", 1, "the store is empty")
	e.MustRun("purge")
	for _, c := range []struct {
		command string
		code    int
		says    string
	}{
		{"alert mute", 2, "needs one SERVER, or --all"},
		{"alert mute local --all", 2, "needs one SERVER, or --all"},
		{"alert mute local --for 5", 2, "is not a duration"},
		{"alert mute local --for 0s", 1, "must last some time"},
		{"alert mute locl", 1, `did you mean "local"?`},
		{"alert mute local --rule high_cpuu", 1, `did you mean "high_cpu"?`},
		{"alert mute local --rule high_cpu --subject o'x --reason why", 0, `Muted high_cpu about "o'x" on local until 20`},
		{"alert mute --all", 0, "Muted all alerts on all servers"},
		{"alert list", 0, "(why)."},
		{"alert unmute local", 0, `Unmuted high_cpu about "o'x" on local`},
		{"alert unmute local", 1, "no such mute is in force"},
		{"alert unmute --all", 0, "Unmuted all alerts on all servers."},
		{"alert history local --rule high_cpu", 0, "No alert has fired or resolved in the last 7d."},
		{"alert history locl", 1, `did you mean "local"?`},
		{"alert lst", 2, "unknown command"},
	} {
		expect(t, e, c.command, c.code, c.says)
	}
}

func TestTheManualsExamplesAndACopiedRulePassCheck(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(hosttest.Root(), "docs", "alerts.md"))
	if err != nil {
		t.Fatal(err)
	}
	e := hosttest.New(t, nil)
	e.Write("alerts/high_cpu.yaml", e.MustRun("alert", "rules", "high_cpu"))
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		if strings.HasPrefix(example[1], "alerts:") {
			e.Configure("servers: [{name: staging, url: 'local://', tags: [prod, batch]}]\n%s", example[1])
			e.MustRun("alert", "rules")
		} else {
			e.Write("alerts/example.yaml", example[1])
		}
	}
	e.MustRun("check", "--offline")
	for line := range strings.Lines(e.MustRun("alert", "rules")) {
		if name := strings.Fields(line)[0]; strings.Contains(line, "built in") && !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual leaves out the rule %s", name)
		}
	}
	e.Write("alerts/example.yaml", "name: x\ncollector: pg_blockin\nwarning: 1\nquery: SELECT 1")
	expect(t, e, "check --offline", 1, `example.yaml:2: collector: unknown collector "pg_blockin"; did you mean "pg_blocking"?`)
	e.Write("alerts/example.yaml", "name: x\ncollector: pg_blocking\nwarning: 1\nquery: SELECT server_id, 1 AS valeu FROM latest")
	expect(t, e, "run", 1, `example.yaml:4: query: its result has a column "valeu", which means nothing to a rule; did you mean "value"?`)
}

func TestTheHeartbeatStopsWithCollection(t *testing.T) {
	t.Parallel()
	e, source, heart := hosttest.New(t, nil), pgtest.New(t), newHook(t)
	liveGauge(e, source, "alerts: {interval: 100ms, heartbeat: {url: %q}}", heart.URL)
	e.Serve()
	hosttest.Eventually(t, "heartbeats", func() bool { return heart.tried() > 1 })
	source.Exec("DROP TABLE gauge")
	const failures = "SELECT count(*) FROM collection_log WHERE status <> 'ok'"
	e.AwaitMore(1, failures)
	hosttest.Eventually(t, "a run with no heartbeat", func() bool {
		before := heart.tried()
		e.AwaitMore(2, failures)
		return heart.tried() == before
	})
}
