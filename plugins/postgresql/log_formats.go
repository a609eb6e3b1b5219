package postgresql

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// logFormat is a value of log_destination.
type logFormat string

const (
	jsonLog   logFormat = "jsonlog"
	csvLog    logFormat = "csvlog"
	stderrLog logFormat = "stderr"
)

// logEntry is one report in the log. What its format does not give is empty.
type logEntry struct {
	Stamp       string `json:"timestamp"`
	User        string `json:"user"`
	Database    string `json:"dbname"`
	Application string `json:"application_name"`
	PID         int64  `json:"pid"`
	QueryID     int64  `json:"query_id"`
	Severity    string `json:"error_severity"`
	SQLState    string `json:"state_code"`
	Message     string `json:"message"`
	Detail      string `json:"detail"`
	Context     string `json:"context"`
	Statement   string `json:"statement"`
}

// logParser reads one format.
type logParser interface {
	// measure gives the size of what starts data, at the start of a line: an entry, or else something to pass over.
	// The size is 0 if more bytes are needed to tell. Ended says that the server is not in the middle of a write.
	measure(data []byte, ended bool) (size int, valid bool)
	// parse reads an entry, which may have been cut short.
	parse(raw []byte) *logEntry
}

func (f logFormat) parser(prefix string) logParser {
	switch f {
	case jsonLog:
		return jsonParser{}
	case csvLog:
		return csvParser{}
	}
	return newStderrParser(prefix)
}

// lineSize takes in the newline. It is 0 if there is none.
func lineSize(data []byte) int { return bytes.IndexByte(data, '\n') + 1 }

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

type jsonParser struct{}

func (jsonParser) measure(data []byte, _ bool) (int, bool) { return lineSize(data), data[0] == '{' }

func (jsonParser) parse(raw []byte) *logEntry {
	if !bytes.HasSuffix(raw, []byte("\n")) { // keep the fields before the one that was cut
		raw = append(bytes.Clone(raw[:max(bytes.LastIndex(raw, []byte(`,"`)), 1)]), '}')
	}
	e := &logEntry{}
	_ = json.Unmarshal(raw, e) // a line torn by a crash gives an empty entry
	return e
}

// csvParser is stricter than encoding/csv, which can neither say that a record is
// unfinished nor tell a field that was quoted from text that imitates one.
type csvParser struct{}

// The columns of csvlog. Later versions only add to their end.
const (
	csvStamp       = 0
	csvUser        = 1
	csvDatabase    = 2
	csvPID         = 3
	csvSeverity    = 11
	csvSQLState    = 12
	csvMessage     = 13
	csvDetail      = 14
	csvContext     = 18
	csvStatement   = 19
	csvApplication = 22
	csvQueryID     = 25
)

// csvField gives the size of the field that starts data, with its quotes, or len(data) if it may go on.
func csvField(data []byte) int {
	if len(data) == 0 || data[0] != '"' {
		for i, c := range data {
			if c == ',' || c == '"' || c == '\r' || c == '\n' {
				return i
			}
		}
		return len(data)
	}
	for at := 1; ; at++ {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			return len(data)
		}
		if at += quote + 1; at == len(data) || data[at] != '"' {
			return at
		}
	}
}

func (csvParser) measure(data []byte, _ bool) (int, bool) {
	if data[0] < '0' || data[0] > '9' {
		return lineSize(data), false
	}
	for at, column := 0, 0; ; at, column = at+1, column+1 {
		size := csvField(data[at:])
		quoted := size > 0 && data[at] == '"'
		switch at += size; {
		case at == len(data):
			return 0, false
		case column == csvMessage && !quoted: // as on a line inside another entry's text, where quotes are doubled
			return lineSize(data), false
		case data[at] == ',':
		case column >= csvApplication && (data[at] == '\n' || data[at] == '\r'):
			if end := lineSize(data[at:]); end > 0 {
				return at + end, true
			}
			return 0, false
		default:
			return lineSize(data), false
		}
	}
}

func (csvParser) parse(raw []byte) *logEntry {
	var fields [csvQueryID + 1]string
	for column := range fields {
		size := csvField(raw)
		field := raw[:size]
		if quote := []byte(`"`); bytes.HasPrefix(field, quote) {
			field = bytes.ReplaceAll(bytes.TrimSuffix(field[1:], quote), []byte(`""`), quote)
		}
		fields[column], raw = string(field), raw[min(size+1, len(raw)):]
	}
	return &logEntry{
		Stamp: fields[csvStamp], User: fields[csvUser], Database: fields[csvDatabase], Application: fields[csvApplication],
		PID: integer(fields[csvPID]), QueryID: integer(fields[csvQueryID]), Severity: fields[csvSeverity], SQLState: fields[csvSQLState],
		Message: fields[csvMessage], Detail: fields[csvDetail], Context: fields[csvContext], Statement: fields[csvStatement],
	}
}
