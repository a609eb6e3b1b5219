package sqltext

import "strings"

// Redact replaces each string and number of a statement with ? and drops its comments.
// Names and placeholders stay. The statement may be cut short or malformed.
func Redact(sql string, dialect Dialect) string {
	var out strings.Builder
	end, inLiteral := 0, false
	tokens := tokenize(sql, dialect)
	for i, t := range tokens {
		between := sql[end:t.start]
		if strings.TrimSpace(between) != "" {
			between = " "
		}
		out.WriteString(between)
		end = t.end

		joined := between == ""
		placeholder := joined && textAt(tokens, i-1) == "$" && !inLiteral
		literal := t.isString() || t.isNumber() && !placeholder || inLiteral && joined && t.text == "."
		switch {
		case !literal:
			out.WriteString(sql[t.start:t.end])
		case !inLiteral || !joined:
			out.WriteByte('?')
		}
		inLiteral = literal
		if dialect == PostgreSQL && sql[t.start] == '\'' && strings.HasSuffix(sql[:t.end], `\'`) {
			break // where this string ends depends on standard_conforming_strings
		}
	}
	return Mask(strings.TrimSpace(out.String()))
}

func (t token) isString() bool { return t.text == "'" || t.text == "$" && t.end > t.start+1 }
func (t token) isNumber() bool { return '0' <= t.text[0] && t.text[0] <= '9' }
