package plugintest

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/sdk/client"
)

const canary = "kit-canary-7f3a9c51"

// Such a password turns up in text that has nothing to do with it.
var plainWord = regexp.MustCompile(`^(.{1,5}|[a-z]{1,11})$`)

// go-plugin logs these at each of the kit's many starts.
var startUpLines = []string{"plugin address", "configuring server automatic mTLS"}

// secrets watches a plugin's output for its servers' passwords, and keeps them out of the kit's own.
type secrets struct {
	mu     sync.Mutex
	log    hclog.Logger // nil once the check is over
	masked []string
	sought []string
	leaks  []string
}

func newSecrets(log hclog.Logger) *secrets { return &secrets{log: log} }

// learn takes the passwords of a server that the plugin is about to be given.
func (s *secrets) learn(server Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	passwords := client.PasswordsIn(server.URL)
	public := server.Name + " " + server.URL
	for _, password := range passwords {
		public = strings.Replace(public, password, " ", 1) // it may be the user's name too
	}
	for _, password := range append(passwords, server.Secret) {
		if password == "" || slices.Contains(s.masked, password) {
			continue
		}
		if s.masked = append(s.masked, client.Spellings(password)...); !plainWord.MatchString(password) && !strings.Contains(public, password) {
			s.sought = append(s.sought, client.Spellings(password)...)
		}
	}
	slices.SortFunc(s.masked, func(a, b string) int { return len(b) - len(a) }) // one may hold another
}

func (s *secrets) scan(place, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.sought, func(secret string) bool { return strings.Contains(text, secret) }) {
		if leak := fmt.Sprintf("in %s: %.200q", place, s.mask(text)); !slices.Contains(s.leaks, leak) {
			s.leaks = append(s.leaks, leak)
		}
	}
}

func (s *secrets) mask(text string) string {
	for _, secret := range s.masked {
		text = strings.ReplaceAll(text, secret, "[password]")
	}
	return text
}

// logger has the plugin log at every level, since a leak is likeliest in a debug line.
func (s *secrets) logger() hclog.Logger {
	log := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Trace, Output: io.Discard})
	log.RegisterSink(s)
	return log
}

// Accept takes one line of the plugin's output.
func (s *secrets) Accept(name string, level hclog.Level, message string, fields ...any) {
	s.scan("a log line", strings.TrimSpace(fmt.Sprintln(append([]any{message}, fields...)...)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil || slices.Contains(startUpLines, message) {
		return
	}
	masked := make([]any, len(fields))
	for i, field := range fields {
		masked[i] = strings.ReplaceAll(s.mask(fmt.Sprint(field)), "\t", "    ") // hclog would escape a stack's tabs
	}
	s.log.Named(name).Log(level, s.mask(message), masked...)
}

func (s *secrets) judge(rs results) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.log = nil; {
	case len(s.leaks) > 0:
		rs.fail(Secrets, "the server's password left the plugin", "name the server by Server.Name; keep its URL and Secret out of logs, errors, warnings and state", s.leaks...)
	case len(s.sought) > 0:
		rs.pass(Secrets)
	case len(s.masked) > 0:
		rs.skip(Secrets, "the server's password is too plain to tell from other text")
	case rs[Declaration].Status == Passed:
		rs.skip(Secrets, "it was given no server that has a password")
	}
}

func (s *secrets) maskReport(report Report) Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range report {
		r := &report[i]
		r.Detail = s.mask(r.Detail)
		for j := range r.Rows {
			r.Rows[j] = s.mask(r.Rows[j])
		}
	}
	return report
}
