package plugintest_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/sdk/client"
	kit "github.com/tidemark/tidemark/sdk/plugintest"
)

// trial is the kit on one specimen, whose source has six rows from the start.
type trial struct {
	specimen string
	fed      bool
	servers  []kit.Server
	// fails is the one rule that must fail, if any, and says is part of what it must say.
	fails  kit.Rule
	says   string
	passes []kit.Rule
	notRun []kit.Rule
}

func (tr trial) config(t *testing.T) kit.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "orders.json")
	var events []kit.Event
	for i := range int64(6) {
		events = append(events, kit.Event{ID: i + 1, At: time.Unix(1.7e9+180*i, 0).In(time.FixedZone("", -5*3600))})
	}
	if err := fileFeed(path)(events); err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	config := kit.Config{Command: client.Command{Path: self, Args: []string{tr.specimen, path}}, Servers: tr.servers}
	if tr.fed {
		config.Feeds = map[string]kit.Feed{"orders": fileFeed(path)}
	}
	return config
}

func rulesOf(report kit.Report) (rules []kit.Rule) {
	for _, result := range report {
		rules = append(rules, result.Rule)
	}
	return rules
}

func (tr trial) judge(t *testing.T, report kit.Report) {
	t.Helper()
	failed := report.With(kit.Failed)
	switch {
	case tr.fails == "" && len(failed) > 0:
		t.Error("a correct plugin failed")
	case tr.fails != "" && !slices.Equal(rulesOf(failed), []kit.Rule{tr.fails}):
		t.Errorf("want %q to fail, and no other rule", tr.fails)
	case tr.fails != "" && (!strings.Contains(failed[0].String(), tr.says) || failed[0].Fix == ""):
		t.Errorf("want the failure to say %q, and a fix", tr.says)
	}
	for status, rules := range map[kit.Status][]kit.Rule{kit.Passed: tr.passes, kit.NotRun: tr.notRun} {
		for _, rule := range rules {
			if !slices.Contains(rulesOf(report.With(status)), rule) {
				t.Errorf("want %q to be %s", rule, status)
			}
		}
	}
	for _, result := range report.With(kit.NotRun) {
		if result.Detail == "" {
			t.Errorf("%q did not run, and gives no reason", result.Rule)
		}
	}
	if t.Failed() || testing.Verbose() {
		t.Logf("\n%s", report)
	}
}

// runTrials overlaps more trials than there are cores, since each mostly waits.
func runTrials(t *testing.T, trials []trial) {
	var all sync.WaitGroup
	slots := make(chan struct{}, 8)
	for _, tr := range trials {
		all.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			t.Run(tr.specimen, func(t *testing.T) { tr.judge(t, kit.Check(t.Context(), tr.config(t))) })
		})
	}
	all.Wait()
}

func TestCorrectPluginsPass(t *testing.T) {
	t.Parallel()
	basics := []kit.Rule{kit.Handshake, kit.Declaration, kit.Runs, kit.Fit, kit.Once, kit.Stable, kit.Since, kit.Resume, kit.Secrets}
	stories := []kit.Rule{kit.Ties, kit.Late, kit.Autumn, kit.Upgrade, kit.Reseed}
	all, unrepeatable := slices.Concat(basics, stories), []kit.Rule{kit.Stable, kit.Since}
	runTrials(t, []trial{
		{specimen: "slow", fed: true, passes: append([]kit.Rule{kit.Keys, kit.Twin, kit.Cancel}, all...)},
		{specimen: "plain", passes: basics, notRun: append([]kit.Rule{kit.Twin}, stories...)},
		{specimen: "utc twin key", fed: true, passes: slices.Concat(basics, stories[1:]), notRun: stories[:1]},
		{specimen: "numeric twin", fed: true, passes: all},
		{specimen: "bare local", fed: true, passes: all},
		{specimen: "by id", fed: true, passes: append([]kit.Rule{kit.Late, kit.Upgrade, kit.Reseed}, basics...), notRun: []kit.Rule{kit.Ties, kit.Autumn}},
		{specimen: "upserts", fed: true, passes: all},
		{specimen: "ignores since", fed: true, passes: all},
		{specimen: "remembers what it sent", fed: true, passes: all},
		{specimen: "pins its stamps", passes: basics},
		{specimen: "drifts behind a bookmark", notRun: unrepeatable},
		{specimen: "paged", passes: basics},
		{specimen: "ring buffer", passes: []kit.Rule{kit.Once, kit.Resume}},
		{specimen: "tiny ring", notRun: unrepeatable},
		{specimen: "sampler", passes: []kit.Rule{kit.Fit, kit.Once}, notRun: unrepeatable},
		{specimen: "sampler by second", notRun: unrepeatable},
		{specimen: "sampler by name", notRun: append([]kit.Rule{kit.Once}, unrepeatable...)},
		{specimen: "huge", passes: []kit.Rule{kit.Fit}, notRun: []kit.Rule{kit.Once, kit.Stable}},
		{specimen: "snapshot", passes: []kit.Rule{kit.Runs, kit.Fit, kit.Resume}, notRun: slices.Concat(unrepeatable, stories)},
		{specimen: "empty", passes: []kit.Rule{kit.Runs}, notRun: []kit.Rule{kit.Fit, kit.Keys, kit.Once, kit.Stable, kit.Since}},
		{specimen: "needs a URL", notRun: []kit.Rule{kit.Runs, kit.Since}},
		{specimen: "needs PostgreSQL", notRun: []kit.Rule{kit.Runs, kit.Since, kit.Secrets}},
	})
}

func TestEachBrokenPluginFailsItsOwnRuleAlone(t *testing.T) {
	t.Parallel()
	shop := []kit.Server{{URL: "shop://till"}}
	runTrials(t, []trial{
		{specimen: "sleeps", fails: kit.Cancel, says: "after its deadline"},
		{specimen: "deaf", fails: kit.Cancel, says: "after its deadline"},
		{specimen: "keeps its lock on cancel", fails: kit.Cancel, says: "busy"},
		{specimen: "chatty", fails: kit.Handshake, says: `"starting up"`},
		{specimen: "misspelt engine", fails: kit.Declaration, says: `did you mean "local"?`},
		{specimen: "no key", fails: kit.Declaration, says: `collector "orders": key: missing`},
		{specimen: "panics", fails: kit.Runs, says: "out of cheese"},
		{specimen: "needs a URL", servers: shop, fails: kit.Runs, says: "the URL has no host"},
		{specimen: "price too fine", fails: kit.Fit, says: `column "price" of the row with id=1`},
		{specimen: "key too coarse", fails: kit.Keys, says: "price=2.00"},
		{specimen: "key is the row number", fails: kit.Once, says: "then id=0"},
		{specimen: "stamped now", fails: kit.Stable, says: "then id=1"},
		{specimen: "named, stamped now", fed: true, fails: kit.Stable, says: "then price=1.00"},
		{specimen: "stamped by age", fails: kit.Stable, says: "id=1"},
		{specimen: "stamped from start-up", fails: kit.Stable, says: "then id=1"},
		{specimen: "stamped now, with state", fails: kit.Stable, says: "then id=1"},
		{specimen: "random key", fails: kit.Stable, says: "at=2023-11-14T22:13:20Z"},
		{specimen: "twin of another time", fails: kit.Twin, says: "at=2023-11-14T22:20:20Z, local_at=2023-11-14T17:13:20"},
		{specimen: "skips since", fails: kit.Since, says: "id=4, at=2023-11-14T22:22:20Z"},
		{specimen: "skips since", fed: true, fails: kit.Since, says: ">="},
		{specimen: "skips since, own engine", fails: kit.Since, says: "id=4"},
		{specimen: "skips since, own engine", servers: shop, fails: kit.Since, says: "id=4"},
		{specimen: "skips since, live", fails: kit.Since, says: "id="},
		{specimen: "skips since, capped", fails: kit.Since, says: "id=3"},
		{specimen: "stuck at its cap", fails: kit.Runs, says: "row cap"},
		{specimen: "skips the mark", fails: kit.Since, says: "id=6"},
		{specimen: "skips the id", fails: kit.Since, says: "asked with since 4"},
		{specimen: "ignores since_id", fails: kit.Since, says: "since_id 4"},
		{specimen: "always local", fails: kit.Since, says: "in the utc frame"},
		{specimen: "place in memory", fails: kit.Resume, says: "only a new process"},
		{specimen: "drains its source", fails: kit.Resume, says: "no later run"},
		{specimen: "lock file", fails: kit.Resume, says: "orders.json.lock"},
		{specimen: "logs the secret", fails: kit.Secrets, says: "password [password]"},
		{specimen: "one row for each stamp", fed: true, fails: kit.Ties, says: "lost: the event with ID 2"},
		{specimen: "bookmarks the time", fed: true, fails: kit.Late, says: "lost: the event with ID 3"},
		{specimen: "guesses the instant", fed: true, fails: kit.Autumn, says: "T01:00:00-05:00"},
		{specimen: "always UTC", fed: true, fails: kit.Upgrade, says: "lost: the event with ID 5"},
		{specimen: "bookmarks the id", fed: true, fails: kit.Reseed, says: "lost: the event with ID 1"},
	})
}

func TestAProgramThatIsNoPluginFailsTheHandshake(t *testing.T) {
	path, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	report := kit.Check(t.Context(), kit.Config{Command: client.Command{Path: path, Args: []string{"version"}}})
	trial{fails: kit.Handshake, says: "go version", notRun: []kit.Rule{kit.Declaration, kit.Secrets}}.judge(t, report)
}

func checkWithLog(t *testing.T, tr trial) (report kit.Report, log string) {
	t.Helper()
	var out bytes.Buffer
	config := tr.config(t)
	config.Command.Log = hclog.New(&hclog.LoggerOptions{Output: &out, Level: hclog.Debug})
	return kit.Check(t.Context(), config), out.String()
}

func TestTheAuthorSeesPanicTraces(t *testing.T) {
	if _, log := checkWithLog(t, trial{specimen: "panics"}); !strings.Contains(log, "out of cheese") || !strings.Contains(log, "specimens_test.go:") {
		t.Errorf("the log has no trace:\n%s", log)
	}
}

func TestPasswordsAreFoundAndMasked(t *testing.T) {
	for name, server := range map[string]kit.Server{
		"secret":    {URL: "shop://till", Secret: "s3;cr}et"},
		"in a URL":  {URL: "shop://clerk:s3%3Bcr%7Det@till/"},
		"key=value": {URL: "host=till password='s3;cr}et' user=clerk"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := trial{specimen: "snapshot that logs the secret", servers: []kit.Server{server}, fails: kit.Secrets, says: "[password]"}
			report, log := checkWithLog(t, tr)
			tr.judge(t, report)
			if all := report.String() + log; !strings.Contains(log, "connecting") || strings.Contains(all, "s3;") || strings.Contains(all, "s3%") {
				t.Errorf("want the log line, without the password:\n%s", all)
			}
		})
	}
}

func TestAPlainPasswordIsNotSought(t *testing.T) {
	tr := trial{specimen: "snapshot that logs the secret", servers: []kit.Server{{URL: "shop://till", Secret: "connecting"}}, notRun: []kit.Rule{kit.Secrets}}
	tr.judge(t, kit.Check(t.Context(), tr.config(t)))
}

func TestWrongSetUpFails(t *testing.T) {
	for says, change := range map[string]func(*kit.Config){
		`did you mean "orders"?`: func(c *kit.Config) { c.Feeds = map[string]kit.Feed{"order": nil} },
		"disk full":              func(c *kit.Config) { c.Feeds["orders"] = func([]kit.Event) error { return errors.New("disk full") } },
		"returned no rows":       func(c *kit.Config) { c.Command.Args[0] = "empty" },
	} {
		config := trial{specimen: "plain", fed: true}.config(t)
		change(&config)
		if failed := kit.Check(t.Context(), config).With(kit.Failed); len(failed) != 1 || !strings.Contains(failed[0].Detail, says) {
			t.Errorf("want one failure that says %q, got\n%s", says, failed)
		}
	}
}

func TestAnInterruptedCheckDoesNotPass(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 700*time.Millisecond)
	defer cancel()
	if report := kit.Check(ctx, trial{specimen: "plain"}.config(t)); len(report.With(kit.Failed)) == 0 {
		t.Errorf("want a failure, got\n%s", report)
	}
}
