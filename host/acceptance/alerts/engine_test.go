package alerts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/alert"
	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/storage"
)

const gaugeCollector = `
name: gauge
engine: postgresql
kind: snapshot
interval: 1m
columns: [{name: name, type: text}, {name: level, type: float64}]
query: SELECT name, level FROM gauge
`

const gaugeRule = `
name: high_gauge
collector: gauge
warning: 80
critical: 95
query: SELECT server_id, name AS subject, level AS value FROM latest;
`

// No test of a world runs a courier or a plugin's query, so nothing connects to these.
const (
	unusedHook = "http://127.0.0.1:1/"
	unusedPG   = "postgres://127.0.0.1:1/none"
)

var denied = row{"error": schemas.Errorf(schemas.Permission, "denied")}

// onOneStore is for what does not depend on the store.
func onOneStore(t *testing.T, test func(*testing.T, *hosttest.Env)) {
	t.Parallel()
	test(t, hosttest.New(t, pgtest.New(t)))
}

// gauges has db1 collect the gauge, with the channel ops and further lines of the alerts section.
func gauges(alerts string, test func(*world)) func(*testing.T, *hosttest.Env) {
	return func(t *testing.T, e *hosttest.Env) {
		w := newWorld(t, e)
		e.Write("collectors/gauge.yaml", gaugeCollector)
		e.Write("alerts/gauge.yaml", gaugeRule)
		w.configure(alerts)
		test(w)
	}
}

func (w *world) configure(alerts string) {
	w.restart()
	w.Configure("servers: [{name: db1, url: %q, collectors: [gauge]}]\nalerts:\n  channels: {ops: {type: webhook, url: %q}}\n  %s", unusedPG, unusedHook, alerts)
}

// reads has db1 give one level a minute. A negative one is a failed run.
func (w *world) reads(levels ...float64) {
	w.Helper()
	for _, level := range levels {
		if w.script["db1"] = []row{{"level": level}}; level < 0 {
			w.script["db1"] = []row{denied}
		}
		w.tick(time.Minute)
	}
}

func TestHoldsAndClearsCountSamplesAcrossRestarts(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("rules: {high_gauge: {hold: 3, clear: 2}}", func(w *world) {
		w.reads(90, 90, 10, 90, -1, 90)
		w.happened()
		// A new engine finds the same sample, and must not count it.
		var err error
		w.engine, err = w.Host().AlertEngine(w.Context())
		w.must(err)
		w.pass()
		w.happened()
		w.restart()
		w.reads(80)
		w.happened("firing warning > ops")
		w.reads(90, 95, 90, 99)
		w.happened("escalated critical > ops", "escalated critical")
		w.reads(10, 90, 10)
		w.restart()
		w.happened()
		w.reads(79.9)
		w.happened("resolved warning > ops")
		w.Expect("SELECT count(*) FROM tidemark_alert_outbox", "3")
		w.reads(10, 10)
		w.Expect("SELECT count(*) FROM tidemark_alerts", "0")
	}))
}

func TestMissingDataIsStaleAndAnEmptyResultIsARecovery(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.reads(90)
		w.happened("firing warning > ops")
		if w.alerts().Firing[0].Stale {
			w.Fatal("it is stale at once")
		}
		w.reads(-1, -1, -1, -1)
		w.restart()
		w.reads(-1)
		if firing := w.alerts().Firing; len(firing) != 1 || !firing[0].Stale {
			w.Fatalf("got %+v, want one stale alert", firing)
		}
		w.script["db1"] = []row{{"level": nil}}
		w.tick(time.Minute)
		w.reads(90)
		if w.happened(); w.alerts().Firing[0].Stale {
			w.Fatal("it stays stale after a new sample")
		}
		w.script["db1"] = nil
		w.tick(time.Minute)
		w.happened("resolved warning > ops")
	}))
}

func TestCooldownHoldsBackAFlappingAlertButNotACriticalOne(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.reads(90, 10, 90, 10, 90)
		w.happened("firing warning > ops", "resolved warning > ops", "firing warning", "resolved warning", "firing warning")
		w.reads(90)
		w.happened("announced warning > ops")
		w.reads(10, 99)
		w.happened("resolved warning > ops", "firing critical > ops")
	}))
}

func TestMailHasALongerCooldownAndStillHearsOfARise(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.Write("alerts/gauge.yaml", gaugeRule+"repeat: true\n")
		w.Configure(`servers: [{name: db1, url: %q, collectors: [gauge]}]
alerts:
  channels:
    chat: {type: webhook, url: %[2]q}
    eager: {type: webhook, url: %[2]q, cooldown: 1m}
    mail: {type: smtp, url: "smtp://127.0.0.1:1", from: a@example.com, to: b@example.com}`, unusedPG, unusedHook)
		after := func(minutes time.Duration, level float64, want ...string) {
			w.Helper()
			w.now = w.now.Add((minutes - 1) * time.Minute)
			w.reads(level)
			w.happened(want...)
		}
		after(1, 80, "firing warning > chat eager mail")
		after(1, 81, "repeated warning > eager")
		after(4, 81, "announced warning > chat")
		w.restart()
		after(9, 81)
		after(1, 81, "announced warning > mail")
		after(1, 10, "resolved warning > chat eager mail")
		after(5, 10)
		after(1, 80, "firing warning > chat eager")
		after(1, 99, "escalated critical > chat eager mail")
	}))
}

func TestAMaintenanceWindowMutesEachNight(t *testing.T) {
	const window = "maintenance: {etl: {from: 07:00, to: 07:05, zone: America/Chicago, servers: db1, rules: high_gauge}}" // from noon, UTC
	hosttest.EachStoreAtOnce(t, gauges(window, func(w *world) {
		const shown = "SELECT server, rule, reason FROM tidemark_alert_mutes WHERE maintenance <> ''"
		w.reads(90, 10, 90, 90)
		w.happened("firing warning muted", "resolved warning muted", "firing warning muted")
		w.Expect(shown, "db1|high_gauge|maintenance window etl")
		if _, err := w.Host().Unmute(w.Context(), service.MuteRequest{Server: "db1"}); err == nil || !strings.Contains(err.Error(), `window "etl"`) {
			w.Fatalf("unmute: got %v", err)
		}
		w.reads(90, 10)
		w.happened("announced warning > ops", "resolved warning > ops")
		if next := w.alerts().Maintenance[0]; next.Open || !next.From.Equal(noon.AddDate(0, 0, 1)) {
			w.Fatalf("the next opening: got %+v", next)
		}

		// The next night's leaves a mute of the same alerts alone, and ends once the config no longer has it.
		w.mute(service.MuteRequest{Server: "db1", Rule: "high_gauge", For: 24*time.Hour - 5*time.Minute})
		w.now = noon.AddDate(0, 0, 1)
		w.pass()
		if mutes := w.alerts().Mutes; len(mutes) != 2 {
			w.Fatalf("got %+v, want both", mutes)
		}
		w.reads(10, 90)
		w.happened("firing warning muted")
		w.configure("")
		w.reads(90)
		w.happened("announced warning > ops")
		w.Expect(shown)
	}))
}

func TestAMessageLinksToItsServerAndTime(t *testing.T) {
	onOneStore(t, gauges("dashboard_url: 'https://user:secret@monitor.example/tidemark#code=secret'", func(w *world) {
		w.reads(90)
		var m channel.Message
		w.must(json.Unmarshal([]byte(w.Rows("SELECT message FROM tidemark_alert_outbox")[0]), &m))
		if want := "https://monitor.example/tidemark/#/server/db1?from=2026-06-10T11:46:00Z&to=2026-06-10T12:16:00Z"; m.Link != want {
			w.Fatalf("got %s, want %s", m.Link, want)
		}
	}))
}

func (w *world) mute(request service.MuteRequest) {
	w.Helper()
	_, err := w.Host().Mute(w.Context(), request)
	w.must(err)
}

func TestMutedAlertsAreLoggedAndWhatLastsIsSentAfterwards(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		w.reads(10)
		w.mute(service.MuteRequest{Server: "db1", For: 4 * time.Minute})
		w.mute(service.MuteRequest{Rule: "high_cpu", For: time.Hour})
		w.mute(service.MuteRequest{Subject: "other", For: time.Hour})
		w.reads(90, 10, 90)
		w.happened("firing warning muted", "resolved warning muted", "firing warning muted")
		w.Expect("SELECT count(*) FROM tidemark_alert_outbox", "0")
		w.reads(90)
		w.happened("announced warning > ops")
		w.mute(service.MuteRequest{For: time.Hour})
		w.reads(10)
		w.happened("resolved warning muted > ops")
	}))
}

// blocking has db1 run the built-in rule with some settings.
func blocking(settings string, test func(*world)) func(*testing.T, *hosttest.Env) {
	return func(t *testing.T, e *hosttest.Env) {
		e.Configure("servers: [{name: db1, url: %q, collectors: [pg_blocking]}]\nalerts: {rules: {pg_blocking: {%s}}, channels: {ops: {type: webhook, url: %q}}}", unusedPG, settings, unusedHook)
		test(newWorld(t, e))
	}
}

// blockedBy gives a sample for each head blocker, and one without blocking for 0.
func (w *world) blockedBy(every time.Duration, pids ...int) {
	w.Helper()
	for _, pid := range pids {
		if w.script["db1"] = nil; pid != 0 {
			w.script["db1"] = []row{{"blocked_pid": 1, "blocking_pid": pid, "blocking_is_head": true}}
		}
		w.tick(every)
	}
}

func TestBlockingResolvesSoonAfterItEndsAndIsNotSentAgain(t *testing.T) {
	onOneStore(t, blocking("", func(w *world) {
		w.blockedBy(time.Minute, 7, 0, 0, 7, 0, 0)
		w.happened("firing warning > ops")
		w.blockedBy(time.Minute, 0)
		w.happened("resolved warning > ops")
		w.restart()
		w.blockedBy(10*time.Minute, 0, 0)
		w.happened()

		// What only a sample that was not judged has seen still counts.
		w.now, w.script["db1"] = w.now.Add(10*time.Second), []row{{"blocked_pid": 1, "blocking_pid": 8, "blocking_is_head": true}}
		w.start()
		w.Collect()
		w.blockedBy(10*time.Second, 0)
		w.happened("firing warning > ops")
		w.blockedBy(2*time.Minute, 0, 0, 0, 8)
		w.happened("resolved warning > ops", "firing warning > ops")
		w.Expect("SELECT value FROM tidemark_alerts", "2")
	}))
}

func TestWhatBeganAndEndedUnderAMuteIsNotSentAfterwards(t *testing.T) {
	onOneStore(t, blocking("resolve_when_over: false", func(w *world) {
		const every = 10 * time.Minute
		w.blockedBy(every, 0)
		w.mute(service.MuteRequest{Server: "db1", For: 15 * time.Minute})
		w.blockedBy(every, 7, 0)
		w.blockedBy(time.Minute, 0, 0)
		w.happened("firing warning muted")
		w.blockedBy(every, 8)
		w.happened("repeated warning > ops")
		w.blockedBy(every, 8)
		w.happened()
		w.blockedBy(every, 9)
		w.happened("repeated warning > ops")
	}))
}

func TestOverridesAndRoutes(t *testing.T) {
	onOneStore(t, func(t *testing.T, e *hosttest.Env) {
		w := newWorld(t, e)
		e.Write("collectors/gauge.yaml", gaugeCollector)
		e.Write("alerts/gauge.yaml", gaugeRule)
		e.Configure(`
defaults: {collectors: [gauge], tags: [prod]}
servers: [{name: plain, url: %[1]q}, {name: batch, url: %[1]q, tags: [batch]}, {name: own, url: %[1]q, tags: [batch]}, {name: quiet, url: %[1]q}]
alerts:
  rules:
    high_gauge: {warning: 50, tags: {batch: {warning: 70}}, servers: {own: {warning: 10, critical: 60}, quiet: {enabled: false}}}
  channels:
    all: {type: webhook, url: %[2]q, resolved: false}
    prod: {type: webhook, url: %[2]q, tags: [prod]}
    named: {type: webhook, url: %[2]q, servers: [own]}
    pager: {type: webhook, url: %[2]q, severity: critical}
    cpu: {type: webhook, url: %[2]q, rules: [high_cpu]}`, unusedPG, unusedHook)
		for _, level := range []int{60, 0} {
			for _, name := range []string{"plain", "batch", "own", "quiet"} {
				w.script[name] = []row{{"level": level}}
			}
			w.tick(time.Minute)
		}
		w.Expect("SELECT name, event, severity, channels FROM tidemark_alert_history JOIN servers USING (server_id) ORDER BY name, serial",
			"own|firing|critical|all named pager", "own|resolved|critical|named pager", "plain|firing|warning|all prod", "plain|resolved|warning|prod")
	})
}

func TestARuleThatIsTurnedOffResolvesItsAlerts(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		w.reads(90)
		w.configure("rules: {high_gauge: {enabled: false}}")
		w.pass()
		w.happened("firing warning > ops", "resolved warning > ops")
		w.Expect("SELECT count(*) FROM tidemark_alerts", "0")
	}))
}

func TestAFailingDatabaseKeepsItsAlertAndADroppedOneLosesIt(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.Write("collectors/gauge.yaml", gaugeCollector+"per_database: name\n")
		a, b, c := row{"name": "a", "level": 90}, row{"name": "b", "level": 90}, row{"name": "c", "level": 10}
		w.script["db1"] = []row{a, b, c}
		w.tick(time.Minute)
		w.happened("firing warning a > ops", "firing warning b > ops")
		w.script["db1"] = []row{a.with(denied), c}
		for range 4 {
			w.tick(time.Minute)
		}
		w.happened("resolved warning b > ops")
	}))
}

func TestOneServerHasAtMostTwentyAlertsOfARuleTheWorstFirst(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		for i := range 50 {
			w.script["db1"] = append(w.script["db1"], row{"name": fmt.Sprint("n", i), "level": 100 + i})
		}
		w.tick(time.Minute)
		w.tick(time.Minute)
		w.Expect("SELECT count(*), min(value) FROM tidemark_alert_history", "20|130")
	}))
}

func TestABrokenRuleStopsNoOtherAndCanOnlyRead(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		broken := map[string]string{
			"a_cast":     "SELECT server_id, CAST(name AS bigint) AS value FROM latest",
			"a_catalog":  "SELECT 1 AS server_id, count(*) AS value FROM information_schema.tables",
			"a_severity": "SELECT server_id, 1 AS value, 'dire' AS severity FROM latest",
			"a_write":    "DELETE FROM gauge RETURNING server_id, level AS value",
		}
		for name, query := range broken {
			w.Write("alerts/"+name+".yaml", fmt.Sprintf("{name: %s, collector: gauge, warning: 1, query: %q}", name, query))
		}
		w.Write("alerts/absent.yaml", "{name: absent, collector: gauge, reads: [pg_blocking], warning: 1, query: 'SELECT server_id, 1 AS value FROM pg_blocking'}")
		w.script["db1"] = []row{{"name": "x", "level": 90}}
		w.tick(time.Minute)
		w.tick(time.Minute)
		w.happened("firing warning x > ops")
		if got := w.alerts().Broken; len(got) != len(broken) || !strings.Contains(got["a_catalog"], "not one of Tidemark's tables") {
			w.Fatalf("got %q, want %d broken rules", got, len(broken))
		}
		if n := strings.Count(w.Log(), "an alert rule failed"); n != len(broken) {
			w.Fatalf("%d failures were logged, want each once", n)
		}
		w.Expect("SELECT count(*) FROM gauge", "2")
	}))
}

// watchedStore lets a test act between a pass's reads and its commit.
type watchedStore struct {
	storage.Store
	beforeSave func() error
}

func (s watchedStore) SaveAlerts(ctx context.Context, changes []storage.AlertChange) error {
	if err := s.beforeSave(); err != nil {
		return err
	}
	return s.Store.SaveAlerts(ctx, changes)
}

func TestAHostThatFrozeBeforeItsCommitIsFenced(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.start()
		for _, step := range []struct {
			level float64
			want  string
		}{{90, "firing warning > ops"}, {10, "resolved warning > ops"}} {
			w.now, w.script["db1"] = w.now.Add(time.Minute), []row{{"level": step.level}}
			w.start()
			w.Collect()
			frozen := alert.Engine{Host: w.engine.Host}
			frozen.Store = watchedStore{frozen.Store, func() error { return w.engine.Pass(w.Context()) }}
			w.must(frozen.Pass(w.Context()))
			w.happened(step.want)
		}
		w.Expect("SELECT count(*) FROM tidemark_alert_outbox", "2")
	}))
}

func TestAFailedCommitIsJudgedAgain(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		w.script["db1"] = []row{{"level": 90}}
		w.start()
		w.Collect()
		store := w.engine.Store
		w.engine.Store = watchedStore{store, func() error { return storage.ErrUnavailable }}
		if err := w.engine.Pass(w.Context()); !errors.Is(err, storage.ErrUnavailable) {
			w.Fatalf("got %v", err)
		}
		w.engine.Store = store
		w.pass()
		w.happened("firing warning > ops")
	}))
}

func TestAPassWithNoNewDataAsksNothingOfTheStore(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		w.reads(90)
		w.engine.Store = nil
		w.pass()
	}))
}

func TestAnotherHostsServerIsLeftAlone(t *testing.T) {
	onOneStore(t, gauges("", func(w *world) {
		w.start()
		w.engine.Watches = func(string) bool { return false }
		w.reads(90)
		w.happened()
	}))
}

func TestARunningHostPurgesHistoryAfterNinetyDays(t *testing.T) {
	hosttest.EachStoreAtOnce(t, gauges("", func(w *world) {
		w.reads(90)
		w.now = w.now.Add(48 * time.Hour)
		w.reads(10)
		w.Configure("servers: []\nalerts: {interval: 100ms}")
		w.restart()
		w.SetClock(noon.AddDate(0, 0, 91))
		w.Serve()
		hosttest.Eventually(w.T, "the purge", func() bool { return w.Number("SELECT count(*) FROM tidemark_alert_history") < 2 })
		w.Expect("SELECT event FROM tidemark_alert_history", "resolved")
	}))
}
