// Package sqltext reads SQL as text, without judging its syntax.
//
// [Scan] finds the @parameters and row caps in a query. [Mask] hides the credentials
// in captured text, and [Redact] every literal of a statement.
package sqltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Dialect selects the quoting rules.
type Dialect int

// The dialects.
const (
	PostgreSQL Dialect = iota
	TSQL
)

// Parameter is one use of an @name. Start and End are byte offsets and take in the @.
type Parameter struct {
	Name       string // in lower case
	Start, End int
}

// Query is what [Scan] found.
type Query struct {
	Parameters []Parameter
	// Caps holds the count of each LIMIT, TOP or FETCH that is not ordered newest first.
	Caps []int
}

// Scan reads a query. It accepts any text: syntax is the server's to judge.
func Scan(sql string, dialect Dialect) Query {
	tokens := tokenize(sql, dialect)
	return Query{Parameters: parameters(tokens, dialect), Caps: caps(tokens)}
}

type token struct {
	text  string // in lower case; a quoted run is just its opening quote
	start int
	end   int
}

var dollarPattern = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)

// leadingWord is the name, number or @variable that s starts with, if any.
func leadingWord(s string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(s, "@"), "@")
	if strings.HasPrefix(name, "$") {
		return ""
	}
	rest := strings.TrimLeftFunc(name, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' || r == '#' || r == '$'
	})
	if len(rest) == len(name) {
		return ""
	}
	return s[:len(s)-len(rest)]
}

func tokenize(sql string, dialect Dialect) []token {
	var tokens []token
	for at := 0; at < len(sql); {
		rest := sql[at:]
		text, size := rest[:1], 1
		switch c := rest[0]; {
		case c <= ' ':
			text = ""
		case strings.HasPrefix(rest, "--"):
			text, size = "", past(rest, 2, "\n")
		case strings.HasPrefix(rest, "/*"):
			text, size = "", commentSize(rest)
		case c == '\'' || c == '"':
			size = past(rest, 1, text) // a doubled quote reads as two runs in a row
		case dialect == TSQL && c == '[':
			size = quotedSize(rest, 1, ']', false)
		case dialect == PostgreSQL && (strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'")):
			text, size = "'", quotedSize(rest, 2, '\'', true)
		case dialect == PostgreSQL && c == '$':
			if tag := dollarPattern.FindString(rest); tag != "" {
				size = past(rest, len(tag), tag)
			}
		default:
			if word := leadingWord(rest); word != "" {
				text, size = strings.ToLower(word), len(word)
			}
		}
		if text != "" {
			tokens = append(tokens, token{text, at, at + size})
		}
		at += size
	}
	return tokens
}

// past is the offset just past the first end at or after from, or the end of s.
func past(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func quotedSize(s string, from int, quote byte, backslash bool) int {
	for i := from; i < len(s); i++ {
		switch {
		case backslash && s[i] == '\\', s[i] == quote && i+1 < len(s) && s[i+1] == quote:
			i++
		case s[i] == quote:
			return i + 1
		}
	}
	return len(s)
}

// commentSize measures a block comment. They nest in both dialects.
func commentSize(s string) int {
	for i, depth := 0, 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

func textAt(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].text
}

func parameters(tokens []token, dialect Dialect) []Parameter {
	var found []Parameter
	declared := map[string]bool{}
	statement := "" // the last keyword that began one
	for i, t := range tokens {
		if slices.Contains([]string{"declare", "exec", "execute", "select", "set", "insert", ";"}, t.text) && textAt(tokens, i-1) != "(" {
			statement = t.text
		}
		name, ok := strings.CutPrefix(t.text, "@")
		if !ok || name == "" || name[0] == '@' || name[0] <= '9' {
			continue
		}
		before, after := textAt(tokens, i-1), textAt(tokens, i+1)
		switch {
		case dialect == PostgreSQL && before == "<" && tokens[i-1].end == t.start && !strings.HasPrefix(name, "since"):
			// the operator <@
		case dialect == TSQL && statement == "declare" && (before == "declare" || before == ",") && leadingWord(after) != "":
			declared[name] = true
		case dialect == TSQL && strings.HasPrefix(statement, "exec") && after == "=":
			// a procedure's named argument
		case !declared[name]:
			found = append(found, Parameter{name, t.start, t.end})
		}
	}
	return found
}

func caps(tokens []token) []int {
	type group struct {
		caps       []int
		descending bool
		inFirstKey bool // of the ORDER BY
	}
	var found []int
	groups := []group{{}}
	closeGroup := func() {
		if g := groups[len(groups)-1]; !g.descending {
			found = append(found, g.caps...)
		}
		groups = groups[:len(groups)-1]
	}
	for i, t := range tokens {
		g := &groups[len(groups)-1]
		switch t.text {
		case "(":
			groups = append(groups, group{})
		case ")":
			if len(groups) > 1 {
				closeGroup()
			}
		case "by", ",":
			g.inFirstKey = t.text == "by" && textAt(tokens, i-1) == "order"
		case "desc":
			g.descending = g.descending || g.inFirstKey
		case "limit", "top", "first", "next":
			count, unit := textAt(tokens, i+1), textAt(tokens, i+2)
			if count == "(" {
				count, unit = unit, textAt(tokens, i+4)
			}
			// A subquery that takes one row is a look-up, not a cap.
			if n, err := strconv.Atoi(count); err == nil && unit != "percent" && (n > 1 || n == 1 && len(groups) == 1) {
				g.caps = append(g.caps, n)
			}
		}
	}
	for len(groups) > 0 {
		closeGroup()
	}
	return found
}
