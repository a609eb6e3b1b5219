package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestADraftNamesServersBriefly(t *testing.T) {
	for want, urls := range map[string][]string{
		"db1 db2 local":                 {"postgres://me@DB1.example/app", "host=db2.example user=me", "local://"},
		"db.eu.example db.us.example":   {"postgres://db.eu.example", "sqlserver://db.us.example"},
		"10.0.0.1-5432 10.0.0.1-5433 1": {"postgres://10.0.0.1:5432/a", "postgres://10.0.0.1:5433/a", "postgres://[::1]/a"},
		"db-sales-50123 db-hr":          {`server=tcp:db\SALES,50123;user id=me`, "sqlserver://me@db/HR"},
		"db-1 db-2":                     {"sqlserver://db?database=a", "sqlserver://db?database=b"},
	} {
		if got := strings.Join(namesFor(urls), " "); got != want {
			t.Errorf("%q: got %s, want %s", urls, got, want)
		}
	}
}

func TestADraftHoldsNoPassword(t *testing.T) {
	for url, password := range map[string]string{
		"postgres://me:s3cret@db/app":               "s3cret",
		"postgres://me:s3%2Fcret@db:5432/app?x=1":   "s3/cret",
		"postgres://me:s3@cret@db/app":              "s3@cret",
		`sqlserver://me:s3;c}r=e#t%@db\SALES,50123`: "s3;c}r=e#t%",
		// These are refused.
		"postgres://me:s3@cr/et@db/app":          "",
		"postgres://me:123/s3@db/app":            "",
		"postgres://me@db/app?password=s3cret":   "",
		"host=db password='s3 cret'":             "",
		"server=db;user id=me;PWD=s3;cret":       "",
		"postgres://me:x@db/app?sslpassword=s3c": "",
	} {
		d, err := NewDraft([]string{url}, Settings{})
		if password == "" {
			if err == nil || strings.Contains(err.Error(), "s3") {
				t.Errorf("%s: %v", url, err)
			}
		} else if err != nil || d.Passwords[SharedPasswordEnv] != password || strings.Contains(d.Servers[0].URL, "s3") {
			t.Errorf("%s: %+v, %v", url, d, err)
		}
	}
}

func TestADraftLoadsAsItWasMeant(t *testing.T) {
	urls := []string{"postgres://me@null/app", `server=db\SALES;app name=a: b #c "d"`, "postgres://me@007/é\nlisten: x"}
	d, err := NewDraft(urls, Settings{PasswordFile: "/my secrets/#1", Tags: []string{"a, b", "no"}})
	path := filepath.Join(t.TempDir(), DefaultFile)
	if err != nil || d.Create(path) != nil {
		t.Fatal(err)
	}
	c, faults := Load(path)
	if text, _ := os.ReadFile(path); faults != nil || len(c.Servers) != len(urls) {
		t.Fatalf("%v\n%s", faults, text)
	}
	for i, s := range c.Servers {
		if s.Name != d.Servers[i].Name || s.URL != urls[i] || s.PasswordFile != "/my secrets/#1" || !slices.Equal(s.Tags, []string{"a, b", "no"}) {
			t.Errorf("got %+v", s)
		}
	}
}
