package postgresql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

const (
	// A file is known by a hash of its first bytes, since rotation can reuse or change its name.
	headSize = 256
	// A first run takes the last day's files, up to this much.
	firstRunSize = 64 << 20
	// rememberedFiles is more than a log_filename that cycles by minute, hour or day has.
	rememberedFiles = 100
)

// logPosition is how far a collector has read. It is the run's state, and so commits with the rows.
type logPosition struct {
	Format logFormat
	Files  []logFile // oldest first
	// Entries up to Floor were read from files that are no longer in Files.
	Floor time.Time `json:",omitzero"`
	// LastStamp is that of the last entry read, and Sequence the last row's sequence_time.
	LastStamp string    `json:",omitempty"`
	Sequence  time.Time `json:",omitzero"`
}

// logFile is a file as it was last listed, and the place in it.
type logFile struct {
	Name           string
	Size, Modified int64
	Head           int64
	HeadSize       int
	Offset         int64
	MidLine        bool `json:",omitempty"` // Offset is inside a line that is to be passed over
	Revisited      bool `json:",omitempty"` // its first entries may be below the floor
}

func (f *logFile) hasHead(head []byte) bool {
	return len(head) >= f.HeadSize && sdk.Hash(string(head[:f.HeadSize])) == f.Head
}

var (
	filenameEscape = regexp.MustCompile(`%.`)
	copySuffix     = regexp.MustCompile(`^[.-][\d-]+$`) // as logrotate adds
)

// namePattern matches the files of one format. The directory may also hold the other formats, archives and other servers' logs.
func namePattern(filename string, format logFormat) *regexp.Regexp {
	if format != stderrLog {
		filename = strings.TrimSuffix(filename, ".log") + "." + strings.TrimSuffix(string(format), "log")
	}
	pattern := filenameEscape.ReplaceAllLiteralString(regexp.QuoteMeta(strings.ToValidUTF8(filename, "")), `[^.]+`)
	return regexp.MustCompile(`^` + pattern + `(?:[.-][\d-]+)?$`)
}

// survey brings Files up to date with the directory.
func (r *logReader) survey(ctx context.Context, first bool) error {
	listed, err := r.files.list(ctx)
	if err != nil {
		return err
	}
	known := map[string]logFile{}
	for _, f := range r.Files {
		known[f.Name] = f
	}
	if r.Floor.After(r.settings.now) { // the clock stepped back
		r.Floor = r.settings.now
	}
	ours := namePattern(r.settings.filename, r.Format)
	listed = slices.DeleteFunc(listed, func(f logFile) bool {
		_, tracked := known[f.Name]
		return !tracked && (!ours.MatchString(f.Name) || f.Modified < r.Floor.Unix())
	})
	// The longer name of a copy comes after its original, which has the first claim.
	slices.SortFunc(listed, func(a, b logFile) int { return len(a.Name) - len(b.Name) })

	var files []logFile
	followed := map[string]bool{}
	for _, f := range listed {
		if was := known[f.Name]; was.Size == f.Size && was.Modified == f.Modified {
			files, followed[f.Name] = append(files, was), true
			continue
		}
		_, head, err := r.files.read(ctx, f.Name, 0, 0)
		if err != nil {
			return err
		} else if head == nil { // gone since it was listed, perhaps to a name that the next run will see
			if was, tracked := known[f.Name]; tracked {
				files, followed[f.Name] = append(files, was), true
			}
			continue
		}
		f.Head, f.HeadSize, f.Revisited = sdk.Hash(string(head)), len(head), !r.Floor.IsZero()
		if was := r.earlier(f.Name, head); was != nil && followed[was.Name] {
			continue // a copy of a file that is yet to be truncated
		} else if was != nil {
			f.Offset, f.MidLine, f.Revisited, followed[was.Name] = min(was.Offset, f.Size), was.MidLine, was.Revisited, true
		}
		files = append(files, f)
	}
	r.reportGone(followed)
	slices.SortFunc(files, func(a, b logFile) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), strings.Compare(a.Name, b.Name))
	})
	if r.Files = files; first {
		r.skipHistory()
	}
	return nil
}

// earlier finds what a file was in the last run, under the same name or before a rename.
func (r *logReader) earlier(name string, head []byte) *logFile {
	for i := range r.Files {
		was := &r.Files[i]
		original := strings.TrimRight(was.Name, ".-0123456789")
		renamed := strings.HasPrefix(name, original) && copySuffix.MatchString(name[len(original):])
		if (was.Name == name || renamed && was.HeadSize > 0) && was.hasHead(head) {
			return was
		}
	}
	return nil
}

func (r *logReader) reportGone(followed map[string]bool) {
	for i, f := range r.Files {
		switch unread := f.Size - f.Offset; {
		case followed[f.Name]:
		case i == len(r.Files)-1:
			r.warnf("log file %s was removed or overwritten while in use; %d bytes were skipped, and any written to it since the last run", f.Name, unread)
		case unread > 0:
			r.warnf("log file %s was removed or overwritten before it was read; %d bytes were skipped", f.Name, unread)
		}
	}
}

func (r *logReader) skipHistory() {
	room := int64(firstRunSize)
	for i := range slices.Backward(r.Files) {
		f := &r.Files[i]
		if f.Modified < r.settings.now.Add(-day).Unix() {
			room = 0
		}
		f.Offset = max(f.Size-room, 0)
		f.MidLine = f.Offset > 0 && f.Offset < f.Size
		room -= f.Size - f.Offset
	}
}

// forget keeps the state small where old files are never removed.
func (r *logReader) forget() {
	for len(r.Files) > rememberedFiles && r.Files[0].Offset >= r.Files[0].Size && r.Files[0].Modified < r.Files[len(r.Files)-1].Modified {
		// Modified is in whole seconds. A file that is still being read has its place, and no need of the floor.
		r.Floor, r.Files = time.Unix(r.Files[0].Modified+1, 0), r.Files[1:]
	}
}

// sequence gives the next row's sequence_time.
func (r *logReader) sequence(at *time.Time) time.Time {
	next := r.settings.now
	if at != nil && at.Before(next) {
		next = *at
	}
	if !next.After(r.Sequence) {
		next = r.Sequence.Add(time.Microsecond)
	}
	r.Sequence = next
	return next
}
