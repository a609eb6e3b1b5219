package schemas_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

func parseWith(engine, fields string) (*schemas.Declaration, schemas.Faults) {
	return schemas.ParseFile("c.yaml", []byte("name: c\nengine: "+engine+"\nkind: snapshot\ncolumns: [{name: v, type: text}]\n"+fields))
}

func TestQueryFor(t *testing.T) {
	d, faults := parseWith("postgresql", `
requires: {extension: e}
query: SELECT {{a}}, {{ b }}, '{{1,2}}' FROM {{schema}}.v
variants:
  - {on: aurora, query: "SELECT {{a}}"}
  - {extension_version: 1.10, parts: {b: "{{schema}}.f()"}}
  - {version: 16, parts: {a}}
  - {version: 9.6, parts: {a: old}}`)
	if err := faults.Err(); err != nil {
		t.Fatal(err)
	}
	for target, want := range map[schemas.Target]string{
		{Version: "9.5", ExtensionVersion: "1.9"}:                         "SELECT NULL, NULL, '{{1,2}}' FROM public.v",
		{Version: "15.9", ExtensionVersion: "1.10", ExtensionSchema: "x"}: "SELECT old, x.f(), '{{1,2}}' FROM x.v",
		{Version: "16.0", Platform: "aurora"}:                             "SELECT a",
		{}:                                                                "SELECT a, public.f(), '{{1,2}}' FROM public.v",
	} {
		if got := d.QueryFor(target); got != want {
			t.Errorf("%+v gets %q, want %q", target, got, want)
		}
	}
	if got := d.Queries("13"); len(got) != 3 || !slices.Contains(got, "SELECT old") {
		t.Errorf("version 13 can get %q", got)
	}

	plain, faults := parseWith("postgresql", `query: SELECT '{{a}}'::text[] AS v`)
	if got := plain.QueryFor(schemas.Target{}); got != plain.Query || len(faults) > 0 {
		t.Errorf("a file without parts gets %q, %v", got, faults)
	}
}

func TestFaultsInRequiresAndVariants(t *testing.T) {
	for _, c := range [][3]string{
		{"postgresql", "requires: {version: 160000}", `requires.version: "160000" is not a version of PostgreSQL`},
		{"sqlserver", "requires: {version: 2018}", "use one of: 2016, 2017"},
		{"postgresql", "requires: {role: primry}", `did you mean "primary"?`},
		{"sqlserver", "requires: {role: primary}", "only a PostgreSQL server has one role"},
		{"sqlserver", "requires: {extension: e}", "only PostgreSQL has extensions"},
		{"postgresql", "requires: {extension: a b}", "not an extension's name"},
		{"postgresql", "requires: {not_on: [rds, azuredb]}", `requires.not_on[1]: unknown platform "azuredb"`},
		{"postgresql", "requires: {grants: GRANT pg_monitor TO x}", "neither a role nor a privilege"},
		{"postgresql", "requires: {optional_grants: 'SELECT ON t; DROP TABLE t'}", "neither a role nor a privilege"},
		{"postgresql", "requires: {grants: EXECUTE ON FUNCTION f}", "neither a role nor a privilege"},
		{"postgresql", "variants: [{version: 14}]", "it changes nothing"},
		{"postgresql", "variants: [{version: 14, query: a}, {version: 16, query: b}]", "variants[1]: it is never used"},
		{"postgresql", "variants: [{extension_version: 1, query: a}]", "requires no extension"},
		{"postgresql", "variants: [{version: 14, query: SELECT @since}]", "variants[0].query: unknown parameter @since"},
		{"postgresql", "variants: [{parts: {a: '@since'}}]", "variants[0].parts.a: unknown parameter @since"},
		{"postgresql", "variants: [{parts: {total}, query: '{{totl}}'}]", `unknown part {{totl}}; did you mean "total"?`},
		{"postgresql", "variants: [{parts: {a: f(1, 2)}}]", "quote SQL that holds a comma"},
	} {
		_, faults := parseWith(c[0], c[1]+"\nquery: SELECT 1")
		if len(faults) != 1 || faults[0].Line != 5 || !strings.Contains(faults.Error(), c[2]) {
			t.Errorf("%s\n got %v\nwant %s", c[1], faults, c[2])
		}
	}
}
