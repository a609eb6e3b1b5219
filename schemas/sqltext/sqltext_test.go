package sqltext

import (
	"fmt"
	"strings"
	"testing"
)

func TestParameters(t *testing.T) {
	for _, c := range []struct {
		dialect   Dialect
		sql, want string
	}{
		{PostgreSQL, "a>=@since AND b=@Since_ID::int", "since since_id"},
		{PostgreSQL, "'@a' 'it''s @b' \"@c\" -- @d\n/* @e /* @f */ @g */ @since", "since"},
		{PostgreSQL, `E'\' @a' '\' @since`, "since"},
		{PostgreSQL, "$$ @a $$ $x$ $$ @b $x$ a$b$ @since", "since"},
		{PostgreSQL, "a @> b AND a <@b AND v @@q AND @ -1 = @5 AND c<@since AND d[@other]", "since other"},
		{PostgreSQL, "'never closed @a", ""},
		{TSQL, "[a]]@b] N'@c' @@ROWCOUNT @since", "since"},
		{TSQL, "DECLARE @a int = @since, @b decimal(9, 2); SELECT @a, @b, @c", "since c"},
		{TSQL, "EXEC sp_who @loginame = @since", "since"},
	} {
		var got []string
		for _, p := range Scan(c.sql, c.dialect).Parameters {
			got = append(got, p.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.sql, got, c.want)
		}
	}
}

func TestCaps(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT * FROM t ORDER BY at LIMIT 500":                          "[500]",
		"SELECT * FROM t ORDER BY at, id DESC LIMIT 500":                 "[500]",
		"SELECT TOP (100) * FROM t ORDER BY at":                          "[100]",
		"SELECT * FROM (SELECT * FROM t FETCH FIRST 9 ROWS ONLY) s":      "[9]",
		"SELECT rank() OVER (ORDER BY at DESC) FROM t LIMIT 1":           "[1]",
		"SELECT * FROM t ORDER BY coalesce(a, b) DESC, id LIMIT 500":     "[]",
		"SELECT TOP 100 PERCENT * FROM t":                                "[]",
		"SELECT (SELECT name FROM u LIMIT 1), 'LIMIT 5' FROM t -- TOP 3": "[]",
	} {
		if got := fmt.Sprint(Scan(sql, PostgreSQL).Caps); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("SELECT $a$ $a$, E'\\'', /* /* */ */ x<@y FROM t WHERE a >= @since LIMIT (5)")
	f.Add("DECLARE @a int, @b int; EXEC p @c = @É; SELECT TOP 5 [a]]")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, dialect := range []Dialect{PostgreSQL, TSQL} {
			end := 0
			for _, p := range Scan(sql, dialect).Parameters {
				if p.Start < end || strings.ToLower(sql[p.Start:p.End]) != "@"+p.Name {
					t.Errorf("%+v is out of place", p)
				}
				end = p.End
			}
			// No text can get out of a string.
			if q := Scan("'"+strings.ReplaceAll(sql, "'", "''")+"' @since", dialect); len(q.Parameters) != 1 || q.Caps != nil {
				t.Errorf("as a string it gave %+v", q)
			}
		}
	})
}
