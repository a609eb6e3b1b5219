package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
		"rules: {high_cpuu: {warning: 1}}":                                  `tidemark.yaml:3: alerts.rules.high_cpuu: unknown rule "high_cpuu"; did you mean "high_cpu"?`,
		"rules: {high_cpu: {hold: 0}}":                                      "alerts.rules.high_cpu.hold: must be 1 or more",
		"rules: {high_cpu: {warning: 80%}}":                                 "is not a number",
		"rules: {high_cpu: {warning: nan}}":                                 "must be a finite number",
		"rules: {high_cpu: {tags: {prod: {warning: 99}}}}":                  `on server "sales", critical (95) would be reached before warning (99)`,
		"rules: {high_cpu: {servers: {sale: {warning: 1}}}}":                `unknown server "sale"; did you mean "sales"?`,
		"rules: {high_cpu: {values: {x: 1}}}":                               `rule "high_cpu" has no value of this name`,
		"rule_dir: nowhere":                                                 "cannot read the folder",
		"interval: 1ms":                                                     "too short",
		"heartbeat: {}":                                                     "alerts.heartbeat.url: missing",
		"channels: {a b: {type: slack, url_env: X}}":                        "a channel's name is",
		"channels: {a: {url_env: X}}":                                       "alerts.channels.a.type: missing; use one of: webhook",
		"channels: {a: {type: slak, url_env: X}}":                           `did you mean "slack"?`,
		"channels: {a: {type: slack}}":                                      "add url, url_env or url_file",
		"channels: {a: {type: slack, url: 'hooks.invalid/SECRET'}}":         "the URL is not valid; start it with https://",
		"channels: {a: {type: slack, url_env: 'https://x.invalid/SECRET'}}": "must be the name of an environment variable",
		"channels: {a: {type: slack, url_env: X, tags: [prd]}}":             `alerts.channels.a.tags[0]: unknown tag "prd"; did you mean "prod"?`,
		"channels: {a: {type: slack, url_env: X, severity: high}}":          `unknown severity "high"; use one of: warning, critical`,
		"channels: {a: {type: pagerduty}}":                                  "for the integration key",
		"channels: {a: {type: smtp, url_env: X, from: a@b, to: 'c@d,e@f'}}": "is not one mail address",
	} {
		if _, got := loadAlerts(t, alerts, ""); !strings.Contains(got, want) || strings.Contains(got, "\n") || strings.Contains(got, "SECRET") {
			t.Errorf("%s\n got %s\nwant %s", alerts, got, want)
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
