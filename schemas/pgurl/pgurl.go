// Package pgurl reads a PostgreSQL connection string with Tidemark's defaults,
// for monitored servers and for the store alike.
package pgurl

import (
	"errors"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Epoch is 2000-01-01, from which PostgreSQL's binary times count, in microseconds since 1970.
const Epoch = 946684800_000000

const connectTimeout = 10 * time.Second

var sslModePattern = regexp.MustCompile(`(^|[?&\s])sslmode\s*=`)

// Parse reads a URL or a key=value string. A password that is not empty replaces the string's own.
// TLS is required and verified, except on loopback or a Unix socket, or where the string has an sslmode.
// No error repeats any part of the string, which may hold a password.
func Parse(connString, password string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(connString)
	if err == nil && !sslModePattern.MatchString(connString) {
		mode := "prefer"
		if !allLocal(&config.Config) {
			mode = "verify-full"
		}
		config, err = pgx.ParseConfig(withSSLMode(connString, mode))
	}
	if err != nil {
		return nil, parseError(err)
	}
	if password != "" {
		config.Password = password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "tidemark"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

func parseError(err error) error {
	const form = "write postgres://user@host:5432/database, and give the password in password_env or password_file, where it needs no escaping"
	for _, setting := range []string{"sslmode", "connect_timeout", "target_session_attrs"} {
		if cause := errors.Unwrap(err); cause != nil && strings.Contains(cause.Error(), setting) {
			return errors.New("the URL has an invalid " + setting + "; see libpq's connection parameters")
		}
	}
	if strings.Contains(err.Error(), "failed to configure TLS") {
		return errors.New("the URL names a certificate or key that cannot be read; check sslrootcert, sslcert and sslkey")
	}
	return errors.New("the URL does not parse; " + form)
}

func withSSLMode(connString, mode string) string {
	switch {
	case !strings.HasPrefix(connString, "postgres://") && !strings.HasPrefix(connString, "postgresql://"):
		return "sslmode=" + mode + " " + connString
	case strings.HasSuffix(connString, "?"), strings.HasSuffix(connString, "&"):
		return connString + "sslmode=" + mode
	case strings.Contains(connString[strings.LastIndex(connString, "@")+1:], "?"):
		return connString + "&sslmode=" + mode
	}
	return connString + "?sslmode=" + mode
}

func allLocal(config *pgconn.Config) bool {
	local := func(host string) bool {
		network, _ := pgconn.NetworkAddress(host, 0)
		return network == "unix" || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	}
	for _, fallback := range config.Fallbacks {
		if !local(fallback.Host) {
			return false
		}
	}
	return local(config.Host)
}

// Explain gives the cause and the fix of a failed connection, in one line.
func Explain(err error) string {
	if connectErr, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connectErr.Unwrap()
	}
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n") // one for each attempt
	cause := strings.TrimSpace(lines[len(lines)-1])
	switch {
	case strings.Contains(cause, "x509:"):
		return cause + "; name the server's CA with sslrootcert=FILE in the URL, or accept any certificate with sslmode=require"
	case strings.Contains(cause, "refused TLS"):
		return cause + "; turn on ssl on the server, or allow plain text with sslmode=disable in the URL"
	case strings.Contains(cause, "SQLSTATE 28"):
		return cause + "; check the user and its password"
	}
	return cause + "; check the URL, and that the server is up and can be reached"
}
