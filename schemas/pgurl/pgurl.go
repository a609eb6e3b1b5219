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

// urlPattern splits a URL as libpq does: up to the end of the login, the address and database, and the query.
var urlPattern = regexp.MustCompile(`(?s)^(postgres(?:ql)?://(?:[^@/]*@)?)([^?]*)\??(.*)$`)

var (
	settingPattern = regexp.MustCompile(`^[\w.]+$`)
	errUnparsable  = errors.New("the URL does not parse; write postgres://user@host:5432/database, and give the password in password_env or password_file, where it needs no escaping")
)

// Parse reads a URL or a key=value string. A password that is not empty replaces the string's own.
// TLS is required and verified, except on loopback or a Unix socket, or where the string has an sslmode.
// No error repeats any part of the string, which may hold a password.
func Parse(connString, password string) (*pgx.ConnConfig, error) {
	if url := urlPattern.FindStringSubmatch(connString); url != nil && strings.Contains(url[2], "@") {
		// Part of the password would pass for the host or the database, which errors do name.
		return nil, errors.New("the URL has an @ or a / in its user or password; write them as %40 and %2F, or give the password in password_env or password_file")
	}
	config, err := pgx.ParseConfig(withDefaultSSLMode(connString, "prefer"))
	if err == nil && !allLocal(&config.Config) {
		config, err = pgx.ParseConfig(withDefaultSSLMode(connString, "verify-full"))
	}
	if err != nil {
		return nil, parseError(err)
	}
	for name := range config.RuntimeParams {
		// A misspelt scheme reads as a setting's name, which the server would repeat and log.
		if !settingPattern.MatchString(name) {
			return nil, errUnparsable
		}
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
	for _, setting := range []string{"sslmode", "connect_timeout", "target_session_attrs"} {
		if cause := errors.Unwrap(err); cause != nil && strings.Contains(cause.Error(), setting) {
			return errors.New("the URL has an invalid " + setting + "; see libpq's connection parameters")
		}
	}
	if strings.Contains(err.Error(), "failed to configure TLS") {
		return errors.New("the URL names a certificate or key that cannot be read; check sslrootcert, sslcert and sslkey")
	}
	return errUnparsable
}

// withDefaultSSLMode puts the mode first, since the last one in a string wins.
func withDefaultSSLMode(connString, mode string) string {
	if url := urlPattern.FindStringSubmatch(connString); url != nil {
		return url[1] + url[2] + "?sslmode=" + mode + "&" + url[3]
	}
	return "sslmode=" + mode + " " + connString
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
	if dial, ok := errors.AsType[*net.OpError](err); ok && strings.Contains(cause, "dial error") { // the caller names the address
		cause = dial.Err.Error()
	}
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
