package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

func loadText(t *testing.T, text string) (*Config, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), DefaultFile)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, faults := Load(path)
	if err := faults.Err(); err != nil {
		return c, err.Error()
	}
	return c, ""
}

const fleet = `
defaults: {password_file: "/secrets/{name}", tags: [prod]}
servers:
  - names: [a, b]
    url: postgres://monitor@{name}.example/app
  - {name: c, url: "odbc:server=c;app name={name}", tags: [test, eu]}
  - {name: d, url: "postgres://d", tags: [prod, eu], collectors: [listed, untagged, forbidden]}
collectors:
  only_prod: {tags: [prod]}
  not_eu: {except_tags: eu}
  both: {tags: [prod], except_tags: [eu]}
  untagged: {tags: [test]}
  forbidden: {enabled: false, tags: [prod]}
`

func TestAnEntryStandsForEachOfItsNames(t *testing.T) {
	c, faults := loadText(t, fleet)
	var got []string
	for _, s := range c.Servers[:3] {
		got = append(got, fmt.Sprint(s.Name, " ", s.URL, " ", s.PasswordFile, " ", s.Tags))
	}
	want := []string{
		"a postgres://monitor@a.example/app /secrets/a [prod]", "b postgres://monitor@b.example/app /secrets/b [prod]",
		"c odbc:server=c;app name={name} /secrets/c [test eu]",
	}
	if faults != "" || !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", faults, got, want)
	}
}

func TestWhereACollectorRuns(t *testing.T) {
	c, _ := loadText(t, fleet)
	// Each has its servers when it is on by default, and when it is off.
	for name, want := range map[string][2]string{
		"plain": {"abc", ""}, "only_prod": {"ab", "ab"}, "not_eu": {"ab", ""}, "both": {"ab", "ab"},
		"listed": {"abcd", "d"}, "untagged": {"c", "c"}, "forbidden": {"", ""},
	} {
		var got [2]string
		for i := range got {
			for _, server := range c.Servers {
				if c.RunsOn(&schemas.Declaration{Name: name, Disabled: i == 1}, &server) {
					got[i] += server.Name
				}
			}
		}
		if got != want {
			t.Errorf("%s runs on %q, want %q", name, got, want)
		}
	}
}

func TestFaultsInTheServers(t *testing.T) {
	var many strings.Builder
	for i := range MaxServers + 1 {
		fmt.Fprintf(&many, "s%d,", i)
	}
	for _, c := range [][3]string{
		{"[a, b]", "[a, C]", `:6: servers[1].name: duplicate: line 4 also names a server "c"`},
		{"[a, b]", "a\n      b", `:4: servers[0].names[0]: "a b" holds a space`},
		{"[a, b]", "[]", `:4: servers[0].name: missing`},
		{"[a, b]", "[a, b]\n    name: z", `:4: servers[0].names: there is also a name`},
		{"@{name}", "@db", `:5: servers[0].url: all the names would be one server`},
		{"{tags: [prod]}", "{tags: [prd]}", `:9: collectors.only_prod.tags: no server has the tag "prd"; did you mean "prod"?`},
		{"[a, b]", "[" + many.String() + "]", `:4: servers[0].names[10000]: over the limit of 10000 servers`},
	} {
		if _, faults := loadText(t, strings.Replace(fleet, c[0], c[1], 1)); !strings.Contains(faults, c[2]) {
			t.Errorf("want %s\n got %s", c[2], faults)
		}
	}
}
