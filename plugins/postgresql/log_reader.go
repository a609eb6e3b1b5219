package postgresql

import (
	"bytes"
	"context"
	"slices"
	"time"
)

const (
	logChunkSize = 1 << 20
	// maxEntrySize bounds the memory of a run. A longer entry is cut.
	maxEntrySize = 8 << 20
	// settleTime is how long the server is given to finish writing an entry.
	settleTime = 200 * time.Millisecond
)

// logFiles is a log directory.
type logFiles interface {
	list(context.Context) ([]logFile, error)
	// read gives up to size bytes of a file, and then its head. Both are nil if it is gone.
	read(ctx context.Context, name string, offset, size int64) (part, head []byte, err error)
	instant(ctx context.Context, stamp string) (*time.Time, error)
}

// logReader hands over each entry past its position once, oldest first.
type logReader struct {
	logPosition
	files    logFiles
	settings *logSettings
	markers  []string
	each     func(e *logEntry, file string, offset int64) error
	warnf    func(format string, args ...any)
	// stopAt is when to leave the rest to the next run.
	stopAt time.Time

	parser logParser
}

func (r *logReader) read(ctx context.Context) error {
	first := r.Format == ""
	if first {
		r.Format = r.settings.format
	}
	r.parser = r.Format.parser(r.settings.prefix)
	if err := r.survey(ctx, first); err != nil {
		return err
	}
	for i := range r.Files {
		if err := r.readFile(ctx, &r.Files[i]); err != nil {
			return err
		}
		if !time.Now().After(r.stopAt) {
			continue
		}
		if behind := r.unread(); behind > 0 {
			r.warnf("%d bytes of the log are left for the next run; if that keeps rising, log less, or raise the collector's timeout", behind)
			return nil
		}
	}
	if r.forget(); r.Format == r.settings.format {
		return nil
	}
	// The old format is finished. The new one's files may repeat its entries.
	last, err := r.files.instant(ctx, r.LastStamp)
	if err != nil {
		return err
	}
	if r.Format, r.Files = r.settings.format, nil; last != nil {
		r.Floor = last.Add(time.Microsecond)
	}
	return r.read(ctx)
}

func (r *logReader) unread() (size int64) {
	for _, f := range r.Files {
		size += max(f.Size-f.Offset, 0)
	}
	return size
}

// readFile reads to the size that was listed, and beyond it only to finish an entry.
func (r *logReader) readFile(ctx context.Context, f *logFile) error {
	var pending []byte // the bytes from f.Offset on that make no whole entry yet
	settled := f.Modified < r.settings.now.Unix()-2
	for f.Offset < f.Size {
		from := f.Offset + int64(len(pending))
		if from >= f.Size && !settled {
			select {
			case <-time.After(settleTime):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		part, head, err := r.files.read(ctx, f.Name, from, logChunkSize)
		if err != nil {
			return err
		} else if !f.hasHead(head) {
			return nil // replaced just now: the next survey reports it, or finds it under a new name
		}
		ended := len(part) == 0
		before := f.Offset
		if pending, err = r.consume(ctx, f, append(pending, part...), ended); err != nil {
			return err
		}
		if ended && f.Modified < r.Files[len(r.Files)-1].Modified && len(pending) > 0 {
			r.warnf("log file %s ends in an unfinished entry; %d bytes were skipped", f.Name, len(pending))
			f.Offset += int64(len(pending))
		}
		if ended || f.Offset > before && time.Now().After(r.stopAt) {
			break
		}
	}
	return nil
}

// consume hands over the whole entries in data, which starts at f.Offset, and returns the rest.
func (r *logReader) consume(ctx context.Context, f *logFile, data []byte, ended bool) ([]byte, error) {
	rest := data
	var last []byte
	for len(rest) > 0 {
		size, valid := len(rest), false
		if !f.MidLine {
			size, valid = r.parser.measure(rest, ended)
		} else if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			size, f.MidLine = end+1, false
		}
		if size == 0 && len(rest) < maxEntrySize {
			break
		} else if size == 0 {
			size, valid, f.MidLine = len(rest), true, rest[len(rest)-1] != '\n'
			r.warnf("the entry at byte %d of log file %s was cut to %d MiB", f.Offset, f.Name, maxEntrySize>>20)
		}
		if valid {
			last = rest[:size]
			if err := r.handle(ctx, f, last); err != nil {
				return nil, err
			}
		}
		rest, f.Offset = rest[size:], f.Offset+int64(size)
	}
	// A server that has left the stderr format still says so there at each start.
	if last != nil && !bytes.Contains(last, []byte("ending log output to stderr")) {
		r.LastStamp = r.parser.parse(last).Stamp
	}
	return append(data[:0], rest...), nil
}

func (r *logReader) handle(ctx context.Context, f *logFile, raw []byte) error {
	if r.markers != nil && !slices.ContainsFunc(r.markers, func(m string) bool { return bytes.Contains(raw, []byte(m)) }) {
		return nil
	}
	e := r.parser.parse(raw)
	if f.Revisited {
		at, err := r.files.instant(ctx, e.Stamp)
		if err != nil || at != nil && at.Before(r.Floor) {
			return err
		}
		f.Revisited = at == nil
	}
	return r.each(e, f.Name, f.Offset)
}
