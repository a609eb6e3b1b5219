package sqlserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"
)

const (
	urlPrefix  = "sqlserver://"
	odbcPrefix = "odbc:"

	defaultPort         = 1433
	defaultLoginTimeout = 10 * time.Second
)

// config is a connection string with Tidemark's defaults.
type config struct {
	msdsn.Config
	loginTimeout time.Duration
}

// parseConfig reads a URL or a key=value string. A password that is not empty replaces the string's own.
// No error repeats any part of the string, which may hold a password.
func parseConfig(text, password string) (*config, error) {
	text = strings.TrimSpace(text)
	switch {
	case len(text) >= len(urlPrefix) && strings.EqualFold(text[:len(urlPrefix)], urlPrefix):
		text = escapeURL(text[len(urlPrefix):])
	case !strings.HasPrefix(text, odbcPrefix):
		text = quotePassword(text)
	}
	parsed, err := msdsn.Parse(text)
	if err == nil && needsVerifiedTLS(parsed) {
		parsed, err = msdsn.Parse(withEncryption(text))
	}
	switch {
	case err != nil:
		return nil, parseError(err)
	case parsed.Parameters[msdsn.Server] == "" || !hostPattern.MatchString(parsed.Host) || strings.ContainsAny(parsed.Instance, ",/@="):
		return nil, errors.New("the URL names no valid server; " + urlForms)
	case parsed.ChangePassword != "":
		return nil, errors.New("the URL asks to change the login's password, and Tidemark changes nothing; remove that setting")
	}
	// The driver would apply its connection timeout to every read, and so cut long queries short.
	c := &config{Config: parsed, loginTimeout: cmp.Or(parsed.ConnTimeout, defaultLoginTimeout)}
	c.Password, c.AppName = cmp.Or(password, c.Password), cmp.Or(c.Parameters[msdsn.AppName], "tidemark")
	c.ConnTimeout, c.LogFlags, c.DisableRetry = 0, 0, true
	c.Encoding = msdsn.EncodeParameters{Timezone: time.UTC}
	return c, c.settleIdentity()
}

func (c *config) address() string {
	if c.Instance != "" && c.Port == 0 {
		return c.Host + `\` + c.Instance
	}
	return net.JoinHostPort(c.Host, fmt.Sprint(cmp.Or(c.Port, defaultPort)))
}

const urlForms = `write sqlserver://user@host:1433?database=name or server=host\instance,port;user id=user, ` +
	"and give the password in password_env or password_file, where it needs no escaping"

var (
	hostPattern     = regexp.MustCompile(`^[\pL\pN_.:%\[\]-]+$`)
	inQueryPattern  = regexp.MustCompile(`[?&][A-Za-z][\w +%-]{2,}=[^&]*$`)
	serverPattern   = regexp.MustCompile(`^([^\\,/?]+)(?:\\([^,:/?]+))?(?:[,:](\d+))?(\?.*)?$`)
	passwordPattern = regexp.MustCompile(`(?i)(?:^|;)\s*(?:password|pwd)\s*=\s*`)
	settingPattern  = regexp.MustCompile(`;\s*(?:[A-Za-z][\w -]{2,}=|$)`)
)

// escapeURL accepts what people write after the scheme: a password that is not escaped, and host\instance,port.
func escapeURL(rest string) string {
	at := strings.LastIndex(rest, "@")
	for at >= 0 && inQueryPattern.MatchString(rest[:at]) {
		at = strings.LastIndex(rest[:at], "@")
	}
	login := ""
	if at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		login, rest = url.UserPassword(unescape(user), unescape(password)).String()+"@", rest[at+1:]
	}
	if m := serverPattern.FindStringSubmatch(rest); m != nil {
		rest = strings.TrimSuffix(m[1]+":"+m[3], ":") + strings.TrimSuffix("/"+m[2], "/") + m[4]
	}
	// Go drops a setting that holds a semicolon, without an error.
	return urlPrefix + login + strings.ReplaceAll(rest, ";", "%3B")
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// quotePassword lets the password of a key=value string run up to the next setting, semicolons and all.
func quotePassword(text string) string {
	key := passwordPattern.FindStringIndex(text)
	if key == nil || strings.HasPrefix(text[key[1]:], `"`) {
		return text
	}
	password, rest := text[key[1]:], ""
	if next := settingPattern.FindStringIndex(password); next != nil {
		password, rest = password[:next[0]], password[next[0]:]
	}
	return text[:key[1]] + `"` + strings.ReplaceAll(strings.TrimSpace(password), `"`, `""`) + `"` + rest
}

// needsVerifiedTLS reports whether to replace the driver's default, which encrypts only the login and trusts anyone.
func needsVerifiedTLS(c msdsn.Config) bool {
	if _, chosen := c.Parameters[msdsn.Encrypt]; chosen {
		return false
	}
	loopback := func(host string) bool { return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() }
	namesCertificate := c.Parameters[msdsn.Certificate]+c.Parameters[msdsn.ServerCertificate] != ""
	return namesCertificate || !loopback(c.Host) || !loopback(cmp.Or(c.FailOverPartner, c.Host))
}

func withEncryption(text string) string {
	switch {
	case strings.HasPrefix(text, odbcPrefix):
		return odbcPrefix + "encrypt=true;" + text[len(odbcPrefix):]
	case !strings.HasPrefix(text, urlPrefix):
		return "encrypt=true;" + text
	}
	address, query, _ := strings.Cut(text, "?")
	return address + "?encrypt=true&" + query
}

func parseError(err error) error {
	for _, setting := range []string{"encrypt", "trust server certificate", "tcp port", "connection timeout", "dial timeout", "packet size"} {
		if strings.HasPrefix(err.Error(), "invalid "+setting) {
			return fmt.Errorf("the URL has an invalid %s setting; see go-mssqldb's connection parameters", setting)
		}
	}
	switch {
	case strings.HasPrefix(err.Error(), "failed to setup TLS"):
		return errors.New("the URL names a certificate that cannot be read; give the path of a .pem or .der file")
	case strings.HasPrefix(err.Error(), "database must be specified"):
		return errors.New("the URL has ApplicationIntent=ReadOnly without a database; add database=NAME")
	}
	return errors.New("the URL does not parse; " + urlForms)
}
