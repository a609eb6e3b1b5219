package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Bounds on the memory that one record can take.
const (
	longestRecord = 256 << 20
	mostFields    = 1 << 14 // as many as a spreadsheet has
)

// field is one value as the file spells it.
type field struct {
	text   string
	quoted bool
}

// scanner splits text into records. Unlike encoding/csv it tells "" from nothing, keeps
// a quoted CRLF whole, and takes a quote inside an unquoted field as text, as SSMS writes it.
type scanner struct {
	in        io.Reader
	separator byte
	padded    bool // spaces around a field are layout, not text

	line   int     // where the current record starts, from 1
	fields []field // the current record

	breaks int // line breaks read so far
	buffer []byte
	unread []byte
	err    error
	record []byte
	ends   []int
}

func newScanner(in io.Reader, separator byte) *scanner {
	return &scanner{in: in, separator: separator, buffer: make([]byte, 4<<10)}
}

// more reports whether a byte is unread.
func (s *scanner) more() bool {
	for len(s.unread) == 0 && s.err == nil {
		if len(s.record) > longestRecord {
			s.err = fmt.Errorf("line %d: the row is longer than %d MiB; look for a quote that is never closed", s.line, longestRecord>>20)
			break
		}
		var n int
		n, s.err = s.in.Read(s.buffer)
		s.unread = s.buffer[:n]
	}
	return len(s.unread) > 0
}

// skip passes over the next byte if it is c.
func (s *scanner) skip(c byte) bool {
	if !s.more() || s.unread[0] != c {
		return false
	}
	s.unread = s.unread[1:]
	return true
}

func (s *scanner) skipPadding() {
	for s.padded && s.skip(' ') {
		continue
	}
}

// skipBreak passes over one LF, CRLF or CR.
func (s *scanner) skipBreak() bool {
	if cr, lf := s.skip('\r'), s.skip('\n'); !cr && !lf {
		return false
	}
	s.breaks++
	return true
}

// skipLine passes over a line, whatever quotes it holds.
func (s *scanner) skipLine() {
	for s.more() && !s.skipBreak() {
		s.unread = s.unread[1:]
	}
}

// next reads a record, or returns io.EOF.
func (s *scanner) next() error {
	s.line, s.record, s.ends, s.fields = s.breaks+1, s.record[:0], s.ends[:0], s.fields[:0]
	if !s.more() {
		return s.err
	}
	for again := true; again; again = s.skip(s.separator) {
		if len(s.fields) == mostFields {
			return fmt.Errorf("line %d has more than %d fields; export fewer columns", s.line, mostFields)
		}
		s.skipPadding()
		quoted := s.skip('"')
		if !quoted {
			s.readBare()
		} else if !s.readQuoted() && errors.Is(s.err, io.EOF) {
			return fmt.Errorf("line %d: a quote is never closed; close it, or export the file again if it was cut short", s.line)
		}
		s.ends, s.fields = append(s.ends, len(s.record)), append(s.fields, field{quoted: quoted})
	}
	if !s.skipBreak() && s.more() {
		return fmt.Errorf(`line %d: field %d goes on after its closing quote; put the whole value in quotes and double those inside it, as in "a ""b"" c"`, s.line, len(s.fields))
	}
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return s.err
	}
	text, start := string(s.record), 0
	for i, end := range s.ends {
		s.fields[i].text, start = text[start:end], end
	}
	return nil
}

func (s *scanner) readBare() {
	start := len(s.record)
	for s.more() {
		n := 0
		for _, c := range s.unread {
			if c == s.separator || c == '\n' || c == '\r' {
				break
			}
			n++
		}
		if s.record, s.unread = append(s.record, s.unread[:n]...), s.unread[n:]; len(s.unread) > 0 {
			break
		}
	}
	if s.padded {
		s.record = s.record[:start+len(bytes.TrimRight(s.record[start:], " "))]
	}
}

// readQuoted reports whether it found the closing quote.
func (s *scanner) readQuoted() bool {
	for s.more() {
		text, rest, found := bytes.Cut(s.unread, []byte(`"`))
		s.record, s.unread = append(s.record, text...), rest
		s.breaks += bytes.Count(text, []byte("\n"))
		if found && !s.skip('"') {
			s.skipPadding()
			return true
		} else if found {
			s.record = append(s.record, '"')
		}
	}
	return false
}

func (s *scanner) texts() []string {
	texts := make([]string, len(s.fields))
	for i, f := range s.fields {
		texts[i] = f.text
	}
	return texts
}
