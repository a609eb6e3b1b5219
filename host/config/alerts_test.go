package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/config"
)

func loadAlerts(t *testing.T, alerts, rule string) (*config.Config, string) {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{"tidemark.yaml": "servers: [{name: sales, url: 'local://', tags: [prod]}]\nalerts:\n  " + alerts}
	if rule != "" {
		files["alerts/own.yaml"] = rule
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, faults := config.Load(filepath.Join(dir, "tidemark.yaml"))
	return cfg, strings.ReplaceAll(faults.Error(), dir+string(filepath.Separator), "")
}

func TestFaultsInTheAlertsSection(t *testing.T) {
	for alerts, want := range map[string]string{
		"rules: {high_cpuu: {warning: 1}}":                                     `tidemark.yaml:3: alerts.rules.high_cpuu: unknown rule "high_cpuu"; did you mean "high_cpu"?`,
		"rules: {high_cpu: {hold: 0}}":                                         "alerts.rules.high_cpu.hold: must be 1 or more",
		"rules: {high_cpu: {warning: 80%}}":                                    "is not a number",
		"rules: {high_cpu: {warning: nan}}":                                    "must be a finite number",
		"rules: {high_cpu: {tags: {prod: {warning: 99}}}}":                     `on server "sales", critical (95) would be reached before warning (99)`,
		"rules: {high_cpu: {servers: {sale: {warning: 1}}}}":                   `unknown server "sale"; did you mean "sales"?`,
		"rules: {high_cpu: {values: {x: 1}}}":                                  `rule "high_cpu" has no value of this name`,
		"rule_dir: nowhere":                                                    "cannot read the folder",
		"interval: 1ms":                                                        "too short",
		"heartbeat: {}":                                                        "alerts.heartbeat.url: missing",
		"channels: {a b: {type: slack, url_env: X}}":                           "a name here is",
		"maintenance: {a: {from: 1:00, to: 2:00}}":                             "alerts.maintenance.a.zone: missing; give UTC",
		"maintenance: {a: {from: 1:00, to: 2:00, zone: EST}}":                  `"EST" is not a time zone`,
		"maintenance: {a: {from: 1, to: 2:00, zone: UTC}}":                     `a.from: "1" is not a time of day`,
		"maintenance: {a: {from: 1:00, zone: UTC}}":                            "a.to: missing",
		"maintenance: {a: {from: 1:00, to: 2:00, zone: UTC, days: [sat, s]}}":  `a.days[1]: "s" is not a day`,
		"maintenance: {a: {from: 1:00, to: 2:00, zone: UTC, subjects: ['']}}":  "one is empty",
		"maintenance: {a: {from: 1:00, to: 2:00, zone: UTC, servers: [sale]}}": `did you mean "sales"?`,
		"channels: {a: {url_env: X}}":                                          "alerts.channels.a.type: missing; use one of: webhook",
		"channels: {a: {type: slak, url_env: X}}":                              `did you mean "slack"?`,
		"channels: {a: {type: slack}}":                                         "add url, url_env or url_file",
		"channels: {a: {type: slack, url: 'hooks.invalid/SECRET'}}":            "the URL is not valid; start it with https://",
		"channels: {a: {type: slack, url_env: 'https://x.invalid/SECRET'}}":    "must be the name of an environment variable",
		"channels: {a: {type: slack, url_env: X, tags: [prd]}}":                `alerts.channels.a.tags[0]: unknown tag "prd"; did you mean "prod"?`,
		"channels: {a: {type: slack, url_env: X, severity: high}}":             `unknown severity "high"; use one of: warning, critical`,
		"channels: {a: {type: pagerduty}}":                                     "for the integration key",
		"channels: {a: {type: smtp, url_env: X, from: a@b, to: 'c@d,e@f'}}":    "is not one mail address",
	} {
		if _, got := loadAlerts(t, alerts, ""); !strings.Contains(got, want) || strings.Contains(got, "\n") || strings.Contains(got, "SECRET") {
			t.Errorf("%s\n got %s\nwant %s", alerts, got, want)
		}
	}
}

func TestWhenAMaintenanceWindowOpens(t *testing.T) {
	const layout = "2006-01-02 15:04"
	for _, c := range []struct{ window, now, want string }{ // 10 June 2026 is a Wednesday
		{"from: 01:00, to: 03:00, zone: utc", "2026-06-10 02:59", "06-10 01:00 06-10 03:00"},
		{"from: 01:00, to: 03:00, zone: utc", "2026-06-10 03:00", "06-11 01:00 06-11 03:00"},
		{"from: 11 PM, to: 1am, zone: UTC, days: Tuesday", "2026-06-10 00:30", "06-09 23:00 06-10 01:00"},
		{"from: 00:00, to: 24:00, zone: UTC, days: [fri-mon]", "2026-06-09 00:00", "06-12 00:00 06-13 00:00"},
		{"from: 06:00, to: 06:00, zone: Asia/Tokyo, days: [thu]", "2026-06-10 21:00", "06-10 21:00 06-11 21:00"},
		{"from: 01:15, to: 01:45, zone: America/New_York", "2026-11-01 00:00", "11-01 05:15 11-01 06:45"}, // both turns
		{"from: 02:15, to: 02:45, zone: America/New_York", "2026-03-08 00:00", "03-08 06:15 03-08 07:45"}, // a time that is skipped
		{"from: 04:00, to: 05:00, zone: America/New_York", "2026-03-08 00:00", "03-08 08:00 03-08 09:00"},
	} {
		cfg, faults := loadAlerts(t, "maintenance: {a: {"+c.window+"}}", "")
		now, err := time.Parse(layout, c.now)
		if faults != "" || err != nil {
			t.Fatal(faults, err)
		}
		from, to := new(cfg.Alerts.Maintenance["a"]).Next(now)
		if got := from.UTC().Format("01-02 15:04 ") + to.UTC().Format("01-02 15:04"); got != c.want {
			t.Errorf("%s at %s: got %s, want %s", c.window, c.now, got, c.want)
		}
	}
}

func TestFaultsInARuleFile(t *testing.T) {
	const good = "name: own\nwarning: 1\nquery: SELECT 1\n"
	for rule, want := range map[string]string{
		"# nothing":                          "own.yaml: the file is empty",
		"name: own\nwarning: 1":              "own.yaml:1: query: missing",
		"name: own\nquery: SELECT 1":         "the rule can never fire",
		good + "holld: 2":                    `own.yaml:4: unknown key "holld"; did you mean "hold"?`,
		good + "critical: 0":                 "own.yaml:2: warning: critical (0) would be reached before warning (1)",
		good + "window: 90d":                 "own.yaml:4: window: 90d is too long",
		good + "values: {since: 1}":          "has a column of this name already",
		good + "  + @warning":                "own.yaml:3: query: unknown parameter @warning",
		strings.Replace(good, "own", "'", 1): "own.yaml",
	} {
		if _, got := loadAlerts(t, "rules: {own: {clear: 2}}", rule); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s\n got %s\nwant %s", rule, got, want)
		}
	}
}

func TestARuleFileReplacesTheBuiltInOneOfItsName(t *testing.T) {
	cfg, faults := loadAlerts(t, "rules: {high_cpu: {hold: 9}}", "\ufeffname: high_cpu\r\nwarning: 7\r\nquery: SELECT 1\r\n")
	r, err := cfg.Alerts.Rule("high_cpu")
	if faults != "" || err != nil {
		t.Fatal(faults, err)
	}
	if s := cfg.Alerts.SettingsOf(r, &cfg.Servers[0]); *s.Warning != 7 || s.Critical != nil || *s.Hold != 9 {
		t.Fatalf("got %+v", s)
	}
}
