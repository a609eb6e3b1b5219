package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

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
	if !p.mayLog() && (!isCrash(line) || p.crashed()) {
		return
	}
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
	if level >= hclog.Warn && !isCrash(p.lastLine) {
		p.lastLine = message
	}
}

func isCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

func (p *process) crashed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return isCrash(p.lastLine)
}

// mayLog keeps a plugin from filling the disk or drowning the host's own lines, unless the user asked for all it says.
func (p *process) mayLog() bool {
	p.mu.Lock()
	if time.Since(p.second) >= time.Second {
		p.second, p.lines = time.Now(), 0
	}
	p.lines++
	lines := p.lines
	p.mu.Unlock()
	if lines == MaxLogRate+1 && !p.log.IsDebug() {
		p.log.Warn(fmt.Sprintf("it has printed %d lines within a second, so the rest of that second's are left out", MaxLogRate))
	}
	return lines <= MaxLogRate || p.log.IsDebug()
}

// Stdout gives go-plugin the first line alone, and logs the rest. It would discard that, and block at a long line.
func (p *process) Stdout() io.ReadCloser {
	handshake, w := io.Pipe()
	go func() {
		stdout := bufio.NewReaderSize(p.stdout, maxLine/2)
		line, _ := stdout.ReadSlice('\n') // without an end, it is quoted as it is
		p.mu.Lock()
		p.opening = string(line)
		p.mu.Unlock()
		_, _ = w.Write(line)
		_ = w.Close()
		_, _ = io.Copy(p.output(), stdout)
	}()
	return handshake
}

// firstLine is what stood where the handshake belongs, which go-plugin's errors do not always quote.
func (p *process) firstLine() (line string, printed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.TrimSpace(p.opening), p.opening != ""
}
