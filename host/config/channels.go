package config

import (
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/schemas"
)

// The types of channel.
const (
	Webhook   = "webhook"
	Slack     = "slack"
	Teams     = "teams"
	PagerDuty = "pagerduty"
	SMTP      = "smtp"
)

var channelTypes = []string{Webhook, Slack, Teams, PagerDuty, SMTP}

// Address is a URL, which may be a secret.
type Address struct {
	URL     string `yaml:"url" doc:"The URL. One that is a secret belongs in url_env or url_file."`
	URLEnv  string `yaml:"url_env" doc:"The environment variable that holds the URL."`
	URLFile string `yaml:"url_file" doc:"The file that holds the URL."`
}

// Channel is one place that alert messages go, and which of them it gets.
type Channel struct {
	Type string `yaml:"type" required:"true" fold:"true" doc:"webhook, slack, teams, pagerduty or smtp."`
	Address
	SecretEnv  string   `yaml:"secret_env" doc:"The environment variable that holds a webhook's signing secret, PagerDuty's integration key or the SMTP password."`
	SecretFile string   `yaml:"secret_file" doc:"The file that holds that secret."`
	From       string   `yaml:"from" doc:"The sender of mail."`
	To         []string `yaml:"to" doc:"The recipients of mail."`

	Scope
	Severity string        `yaml:"severity" fold:"true" doc:"critical leaves out warnings."`
	Resolved *bool         `yaml:"resolved" doc:"false leaves out resolved messages."`
	Cooldown time.Duration `yaml:"cooldown" doc:"In place of the cooldown of all channels."`
}

// Scope chooses alerts. With nothing set, it takes all.
type Scope struct {
	Tags    []string `yaml:"tags" doc:"Only alerts of servers that have one of these tags, or are in servers."`
	Servers []string `yaml:"servers" doc:"Only alerts of these servers, or of those that have one of the tags."`
	Rules   []string `yaml:"rules" doc:"Only alerts of these rules."`
}

// Has reports whether a server is in the scope.
func (s *Scope) Has(server *Server) bool {
	return len(s.Servers)+len(s.Tags) == 0 || slices.Contains(s.Servers, server.Name) ||
		slices.ContainsFunc(s.Tags, func(tag string) bool { return slices.Contains(server.Tags, tag) })
}

// Takes reports whether the channel is for an alert.
func (c *Channel) Takes(server *Server, ruleName, severity string) bool {
	return c.Has(server) && (len(c.Rules) == 0 || slices.Contains(c.Rules, ruleName)) && rule.Rank(severity) >= rule.Rank(c.Severity)
}

// TakesResolved reports whether the channel is told when an alert ends.
func (c *Channel) TakesResolved() bool { return c.Resolved == nil || *c.Resolved }

// Secret reads the channel's secret from where the config says. It is empty if the config says nowhere.
func (c *Channel) Secret() (string, error) { return readSecret(c.SecretEnv, c.SecretFile) }

// Endpoint is the channel's URL. It is nil if the config gives none.
func (c *Channel) Endpoint() (*url.URL, error) { return c.Read(c.schemes()...) }

func (c *Channel) schemes() []string {
	if c.Type == SMTP {
		return []string{"smtp", "smtps"}
	}
	return WebSchemes
}

// WebSchemes are those of every address but a mail server's.
var WebSchemes = []string{"https", "http"}

// Read gives the URL, which must have one of the schemes, or nil if the config gives none. Its errors do not repeat the URL.
func (a *Address) Read(schemes ...string) (*url.URL, error) {
	text, err := readSecret(a.URLEnv, a.URLFile)
	if text = strings.TrimSpace(text + a.URL); err != nil || text == "" {
		return nil, err
	}
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, parsed.Scheme) || parsed.Hostname() == "" {
		return nil, errors.New("the URL is not valid; start it with " + strings.Join(schemes, ":// or ") + ":// and a host, and percent-encode special characters")
	}
	return parsed, nil
}

func readSecret(env, file string) (string, error) {
	secret, err := readPassword(env, file)
	if err == nil && secret == "" && env+file != "" {
		err = fmt.Errorf("%s is empty; put the secret in it", env+file)
	}
	return secret, err
}

func (c *alertCheck) channels() {
	for name, channel := range c.Alerts.Channels {
		section := "alerts.channels." + name
		c.scoped(section, name, channel.Scope)
		c.channel(&channel, c.in(section))
		c.Alerts.Channels[name] = channel
	}
	if heartbeat := c.Alerts.Heartbeat; heartbeat != nil {
		c.address(heartbeat, WebSchemes, true, c.in("alerts.heartbeat"))
	}
}

// scoped checks the name and the scope of a channel or a window.
func (c *alertCheck) scoped(section, name string, scope Scope) {
	if name == "" || len(name) > schemas.MaxNameLength || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		c.in(section)("", "a name here is at most %d letters, digits, hyphens and underscores; rename it", schemas.MaxNameLength)
	}
	for what, names := range map[string][]string{"tag": scope.Tags, "server": scope.Servers, "rule": scope.Rules} {
		for i, name := range names {
			c.known(fmt.Sprintf("%s.%ss[%d]", section, what, i), what, name)
		}
	}
}

func (c *alertCheck) address(a *Address, schemes []string, required bool, refuse rule.Refuse) {
	switch given := slices.DeleteFunc([]string{a.URL, a.URLEnv, a.URLFile}, func(s string) bool { return s == "" }); {
	case len(given) == 0 && required:
		refuse("url", "missing; add url, url_env or url_file")
	case len(given) > 1:
		refuse("", "it has more than one of url, url_env and url_file; keep one")
	case a.URL != "":
		if _, err := a.Read(schemes...); err != nil {
			refuse("url", "%v", err)
		}
	}
	c.variable("url_env", a.URLEnv, refuse)
	a.URLFile = c.beside(a.URLFile)
}

// variable refuses a secret that was typed in the place of its variable's name, which errors would repeat.
func (*alertCheck) variable(field, name string, refuse rule.Refuse) {
	if strings.ContainsAny(name, ":/$= ") {
		refuse(field, "this must be the name of an environment variable, such as OPS_WEBHOOK; put the value in that variable")
	}
}

func (c *alertCheck) channel(channel *Channel, refuse rule.Refuse) {
	switch {
	case channel.Type == "":
		refuse("type", "missing; %s", schemas.Suggest("", channelTypes))
		return
	case !slices.Contains(channelTypes, channel.Type):
		refuse("type", "%v", unknown("type", channel.Type, channelTypes))
		return
	}
	c.address(&channel.Address, channel.schemes(), channel.Type != PagerDuty, refuse)
	c.variable("secret_env", channel.SecretEnv, refuse)
	switch hasSecret := channel.SecretEnv+channel.SecretFile != ""; {
	case channel.SecretEnv != "" && channel.SecretFile != "":
		refuse("secret_file", "there is also a secret_env; keep one")
	case channel.Type == PagerDuty && !hasSecret:
		refuse("secret_env", "missing; add secret_env or secret_file, for the integration key")
	case (channel.Type == Slack || channel.Type == Teams) && hasSecret:
		refuse("", "the URL of a %s channel is its secret; use url_env or url_file, and remove the other", channel.Type)
	}
	channel.SecretFile = c.beside(channel.SecretFile)
	if severities := rule.Severities[1:]; channel.Severity != "" && !slices.Contains(severities, channel.Severity) {
		refuse("severity", "%v", unknown("severity", channel.Severity, severities))
	}
	if channel.Type == SMTP {
		checkMail(channel, refuse)
	} else if channel.From != "" || channel.To != nil {
		refuse("", "from and to are for a channel of type smtp; remove them")
	}
}

func checkMail(channel *Channel, refuse rule.Refuse) {
	check := func(field, address string) {
		if address == "" {
			refuse(field, "missing; add an address such as dba@example.com")
		} else if _, err := mail.ParseAddress(address); err != nil {
			refuse(field, "%.80q is not one mail address; write it as dba@example.com, and several as a list", address)
		}
	}
	if check("from", channel.From); len(channel.To) == 0 {
		check("to", "")
	}
	for i, address := range channel.To {
		check(fmt.Sprintf("to[%d]", i), address)
	}
}
