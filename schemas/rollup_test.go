package schemas_test

import (
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

func TestRollupIsCheckedAtLoad(t *testing.T) {
	const columns = "engine: postgresql\nquery: SELECT 1\ncolumns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: n, type: int64}, {name: n_max, type: int64}, {name: plan, type: text, once_per: id}]\n"
	const snapshot, shared = "name: t\nkind: snapshot\n", "kind: events\nkey: [id]\nwatermark: {column: at}\nsecond_writer: true\ntable: t\n"
	for want, files := range map[string][]string{
		"":                             {snapshot + "rollup: [n]"},
		`"m" is not a declared column`: {snapshot + "rollup: [m]"},
		"list it once":                 {snapshot + "rollup: [n, n]"},
		"has type timestamptz":         {snapshot + "rollup: [at]"},
		"_daily would have too long":   {snapshot + "rollup: [plan]\ntable: " + strings.Repeat("t", 49)},
		`two columns named "n_max"`:    {snapshot + "rollup: [n, n_max]"},
		"replaces its rows":            {"name: t\nkind: upserts\nkey: [id]\nwatermark: {column: at}\nrollup: [n]"},
		"_hourly would have too long":  {snapshot + "rollup: [n]\ntable: " + strings.Repeat("t", 57)},
		"which this rollup needs":      {snapshot + "rollup: [n]", "name: t_hourly\nkind: snapshot"},
		"the same rollup":              {shared + "name: a\nrollup: [n]", shared + "name: b"},
	} {
		var declarations []*schemas.Declaration
		for _, file := range files {
			d, faults := schemas.ParseFile("t.yaml", []byte(columns+file))
			if faults.Err() != nil {
				t.Fatal(faults.Err())
			}
			declarations = append(declarations, d)
		}
		if err := schemas.Check(declarations).Err(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", files, err, want)
		}
	}
}
