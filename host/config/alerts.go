package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/schemas"
)

// Defaults for what the alerts section leaves out.
const (
	DefaultAlertInterval  = 30 * time.Second
	DefaultAlertCooldown  = 5 * time.Minute
	DefaultMailCooldown   = 15 * time.Minute
	DefaultAlertRetention = 90 * 24 * time.Hour
)

// Alerts is the config's alerts section.
type Alerts struct {
	Enabled      *bool               `yaml:"enabled" doc:"false turns all alerts off."`
	Interval     time.Duration       `yaml:"interval" doc:"How often the rules look for new samples. Default: 30s."`
	Cooldown     time.Duration       `yaml:"cooldown" doc:"The least time between two firing messages of one alert, unless it turns critical. Default: 5m, and 15m for mail."`
	Retention    time.Duration       `yaml:"retention" doc:"How long alert history is kept. Default: 90d."`
	RuleDir      string              `yaml:"rule_dir" doc:"The folder of your own rule files. Default: ./alerts, if there is one."`
	Rules        map[string]Override `yaml:"rules" doc:"Settings by rule name."`
	Channels     map[string]Channel  `yaml:"channels" doc:"Where messages go, by a name of your choice."`
	Maintenance  map[string]Window   `yaml:"maintenance" doc:"Mutes that recur each day or week, by a name of your choice."`
	Heartbeat    *Address            `yaml:"heartbeat" doc:"A URL that gets a GET request every interval while the host collects and judges alerts."`
	DashboardURL string              `yaml:"dashboard_url" doc:"Where those who get the messages open the dashboard. Each message then links to its server and time."`

	// Own holds the rules in RuleDir.
	Own []*rule.Rule `yaml:"-"`
}

// Override changes a rule's settings: for all servers, then by tag, then by server.
type Override struct {
	rule.Settings
	Tags    map[string]rule.Settings `yaml:"tags" doc:"Settings for the servers that have a tag."`
	Servers map[string]rule.Settings `yaml:"servers" doc:"Settings by server name."`
}

// On reports whether alerts are judged at all.
func (a *Alerts) On() bool { return a.Enabled == nil || *a.Enabled }

// CooldownOf is the least time between two firing messages of one alert to a channel.
func (a *Alerts) CooldownOf(channel string) time.Duration {
	c, usual := a.Channels[channel], DefaultAlertCooldown
	if c.Type == SMTP {
		usual = DefaultMailCooldown
	}
	return cmp.Or(c.Cooldown, a.Cooldown, usual)
}

// AllRules lists, by name, the user's rules and the built-in ones that they do not replace.
func (a *Alerts) AllRules() []*rule.Rule {
	rules := slices.Concat(a.Own, rule.Defaults())
	slices.SortStableFunc(rules, func(a, b *rule.Rule) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(rules, func(a, b *rule.Rule) bool { return a.Name == b.Name })
}

// Rule finds a rule by name, or says which was meant.
func (a *Alerts) Rule(name string) (*rule.Rule, error) {
	var names []string
	for _, r := range a.AllRules() {
		if names = append(names, r.Name); r.Name == name {
			return r, nil
		}
	}
	return nil, unknown("rule", name, names)
}

// SettingsOf is a rule's settings on one server. Of two tags, the later in the server's list wins.
func (a *Alerts) SettingsOf(r *rule.Rule, server *Server) rule.Settings {
	override := a.Rules[r.Name]
	settings := r.With(override.Settings)
	for _, tag := range server.Tags {
		settings = settings.With(override.Tags[tag])
	}
	return settings.With(override.Servers[server.Name])
}

func unknown(what, name string, valid []string) error {
	return errors.New("unknown " + what + ` "` + name + `"; ` + schemas.Suggest(name, valid))
}

// alertCheck gathers the faults of the alerts section.
type alertCheck struct {
	*Config
	faults schemas.Faults
	// unsure says that a rule file could not be read, and so may hold a name that seems unknown.
	unsure bool
}

// checkAlerts also fills in the section's defaults and reads the rule files.
func (c *Config) checkAlerts() schemas.Faults {
	a, check := &c.Alerts, &alertCheck{Config: c}
	a.Interval, a.Retention = cmp.Or(a.Interval, DefaultAlertInterval), cmp.Or(a.Retention, DefaultAlertRetention)
	if a.Interval < schemas.MinInterval {
		check.in("alerts")("interval", "%s is too short; use %s or more", a.Interval, schemas.MinInterval)
	}
	check.readRules()
	for name, override := range a.Rules {
		check.override(name, override)
	}
	check.channels()
	check.windows()
	if address, err := (&Address{URL: a.DashboardURL}).Read(WebSchemes...); err != nil {
		check.in("alerts")("dashboard_url", "%v", err)
	} else if address != nil { // a pasted link may hold a code that signs in
		a.DashboardURL = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(address.Path, "/") + "/"}).String()
	}
	return check.faults
}

// in reports faults in the fields of a section.
func (c *alertCheck) in(section string) rule.Refuse {
	return func(field, format string, args ...any) {
		c.faults = append(c.faults, c.Fault(strings.TrimSuffix(section+"."+field, "."), format, args...))
	}
}

// beside makes a path from the config file absolute.
func (c *alertCheck) beside(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	path, _ = filepath.Abs(filepath.Join(filepath.Dir(c.File), path)) // a lost working folder is reported with the other paths
	return path
}

func (c *alertCheck) readRules() {
	a := &c.Alerts
	if info, err := os.Stat(c.beside("alerts")); a.RuleDir == "" && c.File != "" && err == nil && info.IsDir() {
		a.RuleDir = "alerts"
	}
	if a.RuleDir = c.beside(a.RuleDir); a.RuleDir == "" {
		return
	}
	entries, err := os.ReadDir(a.RuleDir)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		c.in("alerts")("rule_dir", "cannot read the folder %s: %v; make it, or correct the path, which is relative to this file", a.RuleDir, pathErr.Err)
		c.unsure = true
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
			c.readRule(filepath.Join(a.RuleDir, name))
		}
	}
}

func (c *alertCheck) readRule(path string) {
	data, err := ReadText(path)
	if err != nil {
		c.faults, c.unsure = append(c.faults, schemas.Fault{File: path, Message: err.Error()}), true
		return
	}
	r, faults := rule.Parse(path, data)
	if c.faults = append(c.faults, faults...); r == nil || r.Name == "" {
		c.unsure = true
		return
	}
	if i := slices.IndexFunc(c.Alerts.Own, func(other *rule.Rule) bool { return other.Name == r.Name }); i >= 0 {
		c.faults = append(c.faults, r.Fault("name", "duplicate: %s also names a rule %q; rename one", c.Alerts.Own[i].File, r.Name))
	}
	c.Alerts.Own = append(c.Alerts.Own, r)
}

// known refuses the name of a rule, a server or a tag that the config does not have.
func (c *alertCheck) known(field, what, name string) bool {
	var names []string
	for _, server := range c.Servers {
		names = append(names, map[string][]string{"server": {server.Name}, "tag": server.Tags}[what]...)
	}
	if what == "rule" {
		for _, r := range c.Alerts.AllRules() {
			names = append(names, r.Name)
		}
	}
	found := slices.Contains(names, name)
	if !found && (what != "rule" || !c.unsure) {
		c.in(field)("", "%v", unknown(what, name, slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	return found
}

func (c *alertCheck) override(name string, override Override) {
	section := "alerts.rules." + name
	if !c.known(section, "rule", name) {
		return
	}
	r, _ := c.Alerts.Rule(name)
	r.CheckSettings(override.Settings, c.in(section))
	for what, groups := range map[string]map[string]rule.Settings{"tag": override.Tags, "server": override.Servers} {
		for _, group := range slices.Sorted(maps.Keys(groups)) {
			field := section + "." + what + "s." + group
			c.known(field, what, group)
			r.CheckSettings(groups[group], c.in(field))
		}
	}
	if slices.ContainsFunc(c.faults, func(f schemas.Fault) bool { return f.File == r.File && r.File != "" }) {
		return
	}
	for i, before := 0, len(c.faults); i < len(c.Servers) && len(c.faults) == before; i++ {
		server := &c.Servers[i]
		r.CheckOrder(c.Alerts.SettingsOf(r, server), func(_, format string, args ...any) {
			c.in(section)("", "on server %q, "+format, append([]any{server.Name}, args...)...)
		})
	}
}
