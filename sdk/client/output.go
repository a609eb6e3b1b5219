package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// A long line is cut well before the end of what was read, where there may be half a secret.
const maxLine, maxSecret = 64 << 10, 4 << 10

// output takes one of the plugin's output streams and logs it line by line.
func (p *process) output() io.Writer { return &lineWriter{process: p} }

type lineWriter struct {
	process *process
	partial []byte
	cut     bool // the rest of this line is left out
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if !w.cut {
			w.partial = append(w.partial, line...)
		}
		ended := line[len(line)-1] == '\n'
		if !w.cut && len(w.partial) > maxLine+maxSecret {
			masked := w.process.command.Mask(string(w.partial))
			w.process.logLine(masked[:max(len(masked)-maxSecret, 0)] + "… (the line is cut)")
			w.cut = true
		} else if !w.cut && ended {
			w.process.logLine(strings.TrimRight(string(w.partial), "\r\n"))
		}
		if ended {
			w.partial, w.cut = w.partial[:0], false
		}
	}
	return len(data), nil
}

// logLine keeps the level and fields of a line in hclog's JSON. Any other line, such as a panic's, is a warning.
func (p *process) logLine(line string) {
	var entry map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber() // or an id would be logged as 1.2e+07
	level, message, fields := hclog.Warn, line, []any{}
	if decoder.Decode(&entry) == nil && !decoder.More() && entry["@message"] != nil {
		message, _ = entry["@message"].(string)
		name, _ := entry["@level"].(string)
		if level = hclog.LevelFromString(name); level == hclog.NoLevel {
			level = hclog.Info
		}
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			if !strings.HasPrefix(key, "@") {
				fields = append(fields, key, p.command.Mask(fmt.Sprint(entry[key])))
			}
		}
	}
	if message = p.command.Mask(message); strings.TrimSpace(message) == "" {
		return
	}
	p.log.Log(level, message, fields...)
	p.mu.Lock()
	defer p.mu.Unlock()
	// A panic's first line says more than the end of its stack.
	if level >= hclog.Warn && !strings.HasPrefix(p.lastLine, "panic: ") && !strings.HasPrefix(p.lastLine, "fatal error: ") {
		p.lastLine = message
	}
}

// openingReader keeps the start of stdout, since go-plugin's errors do not always quote it.
type openingReader struct {
	io.ReadCloser
	process *process
}

func (r openingReader) Read(data []byte) (int, error) {
	n, err := r.ReadCloser.Read(data)
	r.process.mu.Lock()
	defer r.process.mu.Unlock()
	if len(r.process.opening) < 2*maxSecret {
		r.process.opening = append(r.process.opening, data[:n]...)
	}
	return n, err
}

// firstLine is what stood where the handshake belongs.
func (p *process) firstLine() (line string, printed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line, _, _ = strings.Cut(string(p.opening), "\n")
	return p.command.Mask(strings.TrimSpace(line)), len(p.opening) > 0
}
