package postgresql

import (
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/schemas/sqltext"
)

var (
	// In the server's messages, what is quoted after one of these words is a name. Anything else may be a value.
	quotedName = regexp.MustCompile(`\b(?i:relation|table|view|index|sequence|column|constraint|trigger|function|schema|database|user|role|` +
		`host|parameter|extension|slot|publication|subscription|tablespace|policy|file|path|directory) "[^"]*"`)
	// Where a value can begin: a quote, the values of a key or a row, or a statement.
	valueStart = regexp.MustCompile(`["']|\$\w*\$|\) ?= ?\(|(?:contains|(?:local|remote) (?:tuple|row)|identity full) \(|running: |prepare: |command was: `)
	digits     = regexp.MustCompile(`\d+`)
)

// redactMessage keeps a message up to its first value. Values are not escaped there, so nothing after one can be trusted.
// The numbers in an error may be values too; in other messages they are measurements.
func redactMessage(message string, hideNumbers bool) string {
	message = message[:min(len(message), maxTextSize)]
	var out strings.Builder
	prose := func(text string) {
		if hideNumbers {
			text = digits.ReplaceAllString(text, "?")
		}
		out.WriteString(text)
	}
	from := 0
	for _, name := range append(quotedName.FindAllStringIndex(message, -1), []int{len(message), len(message)}) {
		before := message[from:name[0]]
		if value := valueStart.FindStringIndex(before); value != nil {
			prose(strings.TrimRight(before[:value[1]], `"'(`) + "?")
			break
		}
		prose(before)
		out.WriteString(message[name[0]:name[1]])
		from = name[1]
	}
	return sqltext.Mask(out.String())
}

// isRaised reports whether the entry's words are an application's own, from RAISE.
func (e *logEntry) isRaised() bool {
	innermost, _, _ := strings.Cut(e.Context, "\n")
	return strings.HasPrefix(e.SQLState, "P000") || strings.HasSuffix(strings.TrimSpace(innermost), " at RAISE") || strings.HasSuffix(innermost, " at ASSERT")
}
