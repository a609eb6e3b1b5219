package output

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe spells out what a terminal would act on, line breaks included, as \n, \x1b or \u202e.
// Invalid UTF-8 becomes U+FFFD.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// isControl reports whether r moves the cursor, starts an escape or reorders the text around it.
func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
