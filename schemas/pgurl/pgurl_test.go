package pgurl

import (
	"crypto/tls"
	"strings"
	"testing"
)

// These tests only parse: nothing connects to the hosts that they name.

func TestTLSDefaults(t *testing.T) {
	describe := func(c *tls.Config) string {
		switch {
		case c == nil:
			return "plain"
		case c.InsecureSkipVerify:
			return "unverified"
		}
		return "verified"
	}
	for connString, want := range map[string]string{
		"postgres://u@db.example/app":                          "verified",
		"postgresql://db.example?":                             "verified",
		"postgres://u@192.0.2.1/app?application_name=a":        "verified",
		"postgres://u@localhost/app?host=db.example":           "verified",
		"postgres://u@localhost,db.example/app":                "verified verified",
		"postgres://u:a?sslmode=disable@db.example/app":        "verified",
		"host=db.example password='a sslmode=disable'":         "verified",
		"postgres://u@localhost.example/app":                   "verified",
		"postgres://u@db.example/app?sslmode=disable":          "plain",
		"postgres://u@db.example/app?user=a@b&sslmode=require": "unverified",
		"postgres://u@db.example/app?ssl=true":                 "unverified",
		"host=db.example sslmode = disable":                    "plain",
		"postgres://u@127.0.0.1/app":                           "unverified plain",
		"postgres://u@[::1]/app":                               "unverified plain",
		"host=LOCALHOST":                                       "unverified plain",
		"host=localhost sslmode=verify-full":                   "verified",
		"host=/run/postgresql":                                 "plain",
	} {
		config, err := Parse(connString, "")
		if err != nil {
			t.Errorf("%s: %v", connString, err)
			continue
		}
		got := describe(config.TLSConfig)
		for _, fallback := range config.Fallbacks {
			got += " " + describe(fallback.TLSConfig)
		}
		if got != want {
			t.Errorf("%s: tries %s, want %s", connString, got, want)
		}
	}
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for connString, want := range map[string]string{
		"postgres://u:x@hunter2@db.example/app":                  "%40",
		"postgres://u:123/hunter2@db.example/app":                "%2F",
		"postgres://u:hunter2%@db.example/app":                   "does not parse",
		"postgres://u:hunter2@db.example:x/app":                  "does not parse",
		"postgre://u:hunter2@db.example/app?sslmode=disable":     "does not parse",
		"host=db.example password='hunter2":                      "does not parse",
		"postgres://u:hunter2@db.example/app?sslmode=yes":        "invalid sslmode",
		"postgres://u:hunter2@db.example/app?sslrootcert=absent": "sslrootcert",
	} {
		if _, err := Parse(connString, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", connString, err, want)
		}
	}
}
