package client

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
)

const maxLine = 64 << 10

// output takes one of the plugin's output streams and logs it line by line.
func (p *process) output() io.Writer { return &lineWriter{process: p} }

type lineWriter struct {
	process *process
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) > maxLine {
			w.process.logLine(strings.TrimRight(string(w.partial), "\r\n"))
			w.partial = w.partial[:0]
		}
	}
	return len(data), nil
}

// logLine keeps the level and fields of a line in hclog's JSON. Any other line, such as a panic's, is a warning.
func (p *process) logLine(line string) {
	var entry map[string]any
	level, message, fields := hclog.Warn, line, []any{}
	if json.Unmarshal([]byte(line), &entry) == nil && entry["@message"] != nil {
		message, _ = entry["@message"].(string)
		name, _ := entry["@level"].(string)
		if level = hclog.LevelFromString(name); level == hclog.NoLevel {
			level = hclog.Info
		}
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			if !strings.HasPrefix(key, "@") {
				fields = append(fields, key, entry[key])
			}
		}
	}
	if strings.TrimSpace(message) == "" {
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
