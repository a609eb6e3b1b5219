package storetest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

func askQuestions(t *testing.T, store storage.Store) {
	ask := func(sql, name string, timeout time.Duration, reads ...string) (got []string, err error) {
		values := rows.NewBatch([]schemas.Column{{Name: "name", Type: schemas.Text}, {Name: "at", Type: schemas.TimestampTZ}, {Name: "id", Type: schemas.Int64}})
		if err := values.AppendRow(name, time.Date(2026, 11, 1, 6, 30, 0, 1000, time.UTC), int64(-1<<63)); err != nil {
			t.Fatal(err)
		}
		sink := &querySink{each: func(b *rows.Batch) error {
			for row := range b.Len() {
				got = append(got, b.Vectors[0].Format(row))
			}
			return nil
		}}
		err = store.Ask(t.Context(), storage.Question{SQL: sql, Values: values, Reads: reads, MaxRows: 3, Timeout: timeout}, sink)
		return got, err
	}
	const hostile = `a' OR true; -- \' $1 @id`
	for _, test := range []struct {
		sql, name string
		want      []string
	}{
		{"SELECT server_id FROM servers WHERE name = @name -- @other", "b", []string{"2"}},
		{"SELECT server_id FROM servers WHERE name = @name -- @other", hostile, nil},
		{"SELECT @name || '@at' || @name;", hostile, []string{hostile + "@at" + hostile}},
		{"SELECT @name", "", []string{""}},
		{"SELECT @at", "", []string{"2026-11-01T06:30:00.000001Z"}},
		{"SELECT @id", "", []string{"-9223372036854775808"}},
		{"SELECT n FROM generate_series(1, 9) AS g (n) ORDER BY n DESC", "", []string{"9", "8", "7"}},
	} {
		if got, err := ask(test.sql, test.name, time.Minute); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s\n got %q, %v\nwant %q", test.sql, got, err, test.want)
		}
	}
	for sql, want := range map[string]string{
		"SELECT pay FROM payroll WHERE pay <> @name": notOurs,
		"SELECT current_setting(@name)":              notAllowed,
		"DELETE FROM servers WHERE name = @name":     readOnly,
		"SELECT @other":                              "no value for @other",
	} {
		for range 2 { // a refusal is not remembered as a pass
			if got, err := ask(sql, "a", time.Minute); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\n got %q, %v\nwant an error with %q", sql, got, err, want)
			}
		}
	}
	_, err := ask("SELECT * FROM absent, servers", "", time.Minute, "absent", "servers")
	if missing, _ := errors.AsType[storage.MissingTables](err); !slices.Equal(missing, storage.MissingTables{"absent"}) {
		t.Errorf("an absent table: %v", err)
	}
	const endless = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
	if _, err := ask(endless, "", 200*time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not answer within 200ms") {
		t.Errorf("an endless question: %v, want its deadline", err)
	}
}

func questionsFollowTheirTables(f *fixture) {
	missing := func() bool {
		question := storage.Question{SQL: "SELECT n FROM t", Reads: []string{"t"}, MaxRows: 1, Timeout: time.Minute}
		err := f.store.Ask(f.Context(), question, &querySink{each: func(*rows.Batch) error { return nil }})
		_, missing := errors.AsType[storage.MissingTables](err)
		if !missing {
			f.check(err)
		}
		return missing
	}
	f.prepare("n int64", "kind: snapshot\ntable: other")
	before := missing()
	f.prepare("n int64", "kind: snapshot")
	made := missing()
	f.behindItsBack("DROP TABLE t")
	if dropped := missing(); !before || made || !dropped {
		f.Errorf("the table is missing before it is made: %t, then: %t, and once it is dropped: %t", before, made, dropped)
	}
}
