package history

import (
	"errors"
	"io"
	"regexp"
	"strings"
)

// The header must be this near the top of a file.
const headerLines, headerBytes = 50, 256 << 10

// header is where a CSV file's names are, and how it separates fields.
type header struct {
	line      int // from 0
	separator byte
	padded    bool
	names     []string
}

var lineBreak = regexp.MustCompile("\r\n?|\n")

// findHeader takes the first line, and separator, that name the most columns. What lies above is a title.
func findHeader(text io.Reader, l *layout) (header, error) {
	top, err := io.ReadAll(io.LimitReader(text, headerBytes))
	if err != nil {
		return header{}, err
	}
	var best header
	most := -1
	lines := lineBreak.Split(string(top), headerLines+1)
	for i, line := range lines[:min(len(lines), headerLines)] {
		for _, separator := range []byte(",;\t|") {
			s := newScanner(strings.NewReader(line), separator)
			s.padded = strings.Contains(line, string(separator)+" ")
			if s.next() != nil || isEmpty(s.fields) {
				continue
			}
			if n := l.declared(s.texts()); n > most {
				best, most = header{i, separator, s.padded, s.texts()}, n
			}
		}
	}
	switch {
	case most <= 0 && strings.Contains(lines[0], "\x00"):
		return best, errors.New(`this is neither Parquet nor text that import can read; save it as "CSV UTF-8"`)
	case most < 0:
		return best, errors.New("there is no header; start the file with a row of column names")
	}
	return best, nil
}

func isEmpty(fields []field) bool {
	for _, f := range fields {
		if strings.TrimSpace(f.text) != "" {
			return false
		}
	}
	return true
}
