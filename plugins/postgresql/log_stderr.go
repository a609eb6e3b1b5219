package postgresql

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// stderrParser reads the plain format. The server starts each further line of a
// text with a tab, so no text of a user's can pass for the start of an entry.
type stderrParser struct {
	prefix *regexp.Regexp // log_line_prefix, with a group named for each escape that is read
}

var (
	severities = []string{"LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", "DEBUG"}
	// Each of these adds to the entry before it.
	sequels = []string{"DETAIL", "STATEMENT", "CONTEXT", "HINT", "QUERY", "LOCATION", "BACKTRACE"}

	prefixEscape   = regexp.MustCompile(`(?s)%(-?\d*)(.?)|[^%]+`)
	escapePatterns = map[string]string{
		"m": stampPattern, "t": stampPattern, "s": stampPattern, "n": `\d+\.\d+`, "p": `\d+`, "l": `\d+`, "x": `\d+`, "P": `\d*`,
		"Q": `-?\d+`, "e": `[0-9A-Z]{5}`, "c": `[0-9a-f]+\.[0-9a-f]+`, "r": `(?:\S*?\(\d+\)|\[local\]|)`,
	}
	anyStamp = regexp.MustCompile(stampPattern)
	// Verbose logging puts the SQLSTATE before a message, and any level the error's position after it.
	verboseState  = regexp.MustCompile(`^[0-9A-Z]{5}: `)
	errorPosition = regexp.MustCompile(` at character \d+$`)
)

func newStderrParser(prefix string) stderrParser {
	pattern, closing := "^", ""
	for _, part := range prefixEscape.FindAllStringSubmatch(strings.ToValidUTF8(prefix, "\uFFFD"), -1) {
		padding, escape := "", part[2]
		if part[1] != "" {
			padding = " *"
		}
		switch {
		case part[0][0] != '%':
			pattern += regexp.QuoteMeta(part[0])
		case escape == "%":
			pattern += "%"
		case escape == "q": // the prefix of a background process stops here
			pattern, closing = pattern+"(?:", closing+")?"
		case strings.ContainsAny(escape, "mtnpQeuda"):
			pattern += padding + "(?P<" + escape + ">" + cmp.Or(escapePatterns[escape], ".*?") + ")" + padding
		default:
			pattern += padding + cmp.Or(escapePatterns[escape], ".*?") + padding
		}
	}
	compiled, _ := regexp.Compile(pattern + closing + "$") // nil for a prefix too intricate, which is then searched for a stamp only
	return stderrParser{compiled}
}

// splitLine cuts a line at its first label. That is empty on a line of some other program's, such as archive_command.
func splitLine(line []byte) (prefix []byte, label string, text []byte) {
	for at := 0; len(line) > 0 && line[0] != '\t'; at++ {
		colon := bytes.Index(line[at:], []byte(":  "))
		if colon < 0 {
			break
		}
		at += colon
		for _, labels := range [][]string{severities, sequels} {
			for _, label := range labels {
				if at >= len(label) && string(line[at-len(label):at]) == label {
					return line[:at-len(label)], label, line[at+3:]
				}
			}
		}
	}
	return nil, "", nil
}

func (stderrParser) measure(data []byte, ended bool) (int, bool) {
	size := lineSize(data)
	if _, label, _ := splitLine(data[:size]); !slices.Contains(severities, label) {
		return size, false
	}
	for {
		line := data[size : size+lineSize(data[size:])]
		if len(line) == 0 {
			if ended && size == len(data) {
				return size, true
			}
			return 0, false
		}
		if _, label, _ := splitLine(line); line[0] != '\t' && !slices.Contains(sequels, label) {
			return size, true
		}
		size += len(line)
	}
}

func (p stderrParser) parse(raw []byte) *logEntry {
	e := &logEntry{}
	texts, current := map[string][]byte{}, ""
	for line := range bytes.Lines(raw) {
		prefix, label, text := splitLine(line)
		if label == "" {
			texts[current] = append(texts[current], line[1:]...)
			continue
		}
		if e.Severity == "" {
			e.Severity = label
			p.readPrefix(string(prefix), e)
		}
		current, texts[label] = label, bytes.Clone(text)
	}
	text := func(label string) string { return strings.TrimRight(string(texts[label]), "\r\n") }
	e.Message, e.Detail, e.Context, e.Statement = text(e.Severity), text("DETAIL"), text("CONTEXT"), text("STATEMENT")
	if texts["LOCATION"] != nil && verboseState.MatchString(e.Message) {
		e.SQLState, e.Message = e.Message[:5], e.Message[7:]
	}
	if e.Severity != "LOG" {
		e.Message = errorPosition.ReplaceAllString(e.Message, "")
	}
	return e
}

func (p stderrParser) readPrefix(prefix string, e *logEntry) {
	var match []string
	if p.prefix != nil {
		match = p.prefix.FindStringSubmatch(prefix)
	}
	if match == nil { // written under another log_line_prefix
		e.Stamp = anyStamp.FindString(prefix)
		return
	}
	field := func(escape string) string {
		if i := p.prefix.SubexpIndex(escape); i >= 0 && match[i] != "[unknown]" {
			return match[i]
		}
		return ""
	}
	e.Stamp, e.SQLState = cmp.Or(field("n"), field("m"), field("t")), field("e")
	e.User, e.Database, e.Application = field("u"), field("d"), field("a")
	e.PID, e.QueryID = integer(field("p")), integer(field("Q"))
}
