package postgresql

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// logFolder is a log directory in memory, and a collector that reads it.
type logFolder struct {
	t        testing.TB
	settings logSettings
	content  map[string][]byte
	modified map[string]int64
	state    []byte
	warnings []string
	hurried  bool
}

func newLogFolder(t testing.TB, format logFormat) *logFolder {
	return &logFolder{
		t: t, content: map[string][]byte{}, modified: map[string]int64{},
		settings: logSettings{filename: "pg-%a.log", prefix: "%m [%p] ", format: format, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)},
	}
}

func (l *logFolder) list(context.Context) (files []logFile, _ error) {
	for name, content := range l.content {
		files = append(files, logFile{Name: name, Size: int64(len(content)), Modified: l.modified[name]})
	}
	return files, nil
}

func (l *logFolder) read(_ context.Context, name string, offset, size int64) (part, head []byte, _ error) {
	content := l.content[name]
	end := int64(len(content))
	return content[min(offset, end):min(offset+size, end)], content[:min(headSize, end)], nil
}

func (l *logFolder) instant(_ context.Context, stamp string) (*time.Time, error) {
	at, _ := time.Parse(time.DateTime+" MST", stamp)
	return orNull(at), nil
}

func (l *logFolder) name(part string) string {
	return "pg-" + part + map[logFormat]string{stderrLog: ".log", csvLog: ".csv", jsonLog: ".json"}[l.settings.format]
}

// entry is an error as the server would write it now.
func (l *logFolder) entry(message, statement string) string {
	stamp := l.settings.now.Format("2006-01-02 15:04:05.000 MST")
	switch l.settings.format {
	case jsonLog:
		text := func(s string) []byte { encoded, _ := json.Marshal(s); return encoded }
		return fmt.Sprintf(`{"timestamp":"%s","error_severity":"ERROR","message":%s,"statement":%s}`+"\n", stamp, text(message), text(statement))
	case csvLog:
		quote := strings.NewReplacer(`"`, `""`).Replace
		return fmt.Sprintf(`%s,"u","d",1,"[local]",a.1,1,"",,3/1,0,ERROR,XX000,"%s",,,,,,"%s",,,"a","client backend"`+"\n", stamp, quote(message), quote(statement))
	}
	indent := strings.NewReplacer("\n", "\n\t").Replace
	return fmt.Sprintf("%[1]s [1] ERROR:  %s\n%[1]s [1] STATEMENT:  %[3]s\n", stamp, indent(message), indent(statement))
}

// write appends to a file, and lets some seconds pass.
func (l *logFolder) write(name, text string) {
	l.content[name], l.modified[name] = append(l.content[name], text...), l.settings.now.Unix()
	l.settings.now = l.settings.now.Add(5 * time.Second)
}

func (l *logFolder) log(part string, messages ...string) {
	for _, message := range messages {
		l.write(l.name(part), l.entry(message, "SELECT"))
	}
}

func (l *logFolder) run() (entries []*logEntry) {
	l.t.Helper()
	l.warnings = nil
	r := logReader{
		files: l, settings: &l.settings, stopAt: time.Now().Add(time.Hour),
		each:  func(e *logEntry, _ string, _ int64) error { entries = append(entries, e); return nil },
		warnf: func(format string, args ...any) { l.warnings = append(l.warnings, fmt.Sprintf(format, args...)) },
	}
	if l.hurried {
		r.stopAt = time.Time{}
	}
	_ = json.Unmarshal(l.state, &r.logPosition)
	if err := r.read(context.Background()); err != nil {
		l.t.Fatal(err)
	}
	l.state, _ = json.Marshal(r.logPosition)
	return entries
}

func (l *logFolder) messages() (messages []string) {
	for _, e := range l.run() {
		messages = append(messages, e.Message)
	}
	return messages
}

// expect makes a run, which must give the messages, and one warning with a text or none for "".
func (l *logFolder) expect(warning string, messages ...string) {
	l.t.Helper()
	want(l.t, l.messages(), messages...)
	if len(l.warnings) != min(len(warning), 1) || !strings.Contains(strings.Join(l.warnings, ""), warning) {
		l.t.Errorf("got warnings %q, want %q", l.warnings, warning)
	}
}

var logFormats = []logFormat{stderrLog, csvLog, jsonLog}

func eachLogFormat(t *testing.T, test func(*testing.T, *logFolder)) {
	for _, format := range logFormats {
		t.Run(string(format), func(t *testing.T) { test(t, newLogFolder(t, format)) })
	}
}

func TestLogIsReadOnceWhereverAWriteStops(t *testing.T) {
	eachLogFormat(t, func(t *testing.T, l *logFolder) {
		random := rand.New(rand.NewPCG(1, 2))
		var got, written []string
		for i := range 300 {
			message := fmt.Sprintf("%d\n%s", i, strings.TrimSpace(l.entry("imitation", `"`)))
			name, entry := l.name(fmt.Sprint(i/7)), l.entry(message, "a\nb")
			cut := random.IntN(len(entry))
			l.write(name, entry[:cut])
			if cut == 0 || entry[cut-1] != '\n' || l.settings.format != stderrLog { // see the next test
				got = append(got, l.messages()...)
			}
			l.write(name, entry[cut:])
			written = append(written, message)
		}
		want(t, append(got, l.messages()...), written...)
	})
}

// slowWriter finishes an entry after the reader has first seen it.
type slowWriter struct {
	*logFolder
	rest string
}

func (w *slowWriter) read(ctx context.Context, name string, offset, size int64) (part, head []byte, err error) {
	if offset > 0 {
		w.content[name], w.rest = append(w.content[name], w.rest...), ""
	}
	return w.logFolder.read(ctx, name, offset, size)
}

func TestLogEntryThatStopsAtALineIsAwaited(t *testing.T) {
	l := newLogFolder(t, stderrLog)
	first, rest, _ := strings.Cut(l.entry("a", "late"), "\n")
	l.write("pg-1.log", first+"\n")
	l.modified["pg-1.log"] = l.settings.now.Unix()
	var statements []string
	r := logReader{
		files: &slowWriter{l, rest}, settings: &l.settings, stopAt: time.Now().Add(time.Hour), warnf: t.Errorf,
		each: func(e *logEntry, _ string, _ int64) error { statements = append(statements, e.Statement); return nil },
	}
	if err := r.read(t.Context()); err != nil {
		t.Fatal(err)
	}
	want(t, statements, "late")
}

func TestLogRotation(t *testing.T) {
	eachLogFormat(t, func(_ *testing.T, l *logFolder) {
		l.log("Sun", "history")
		l.settings.now = l.settings.now.Add(2 * day)
		l.write("pg-Mon.log.gz", l.entry("archived", ""))
		l.write("other.log", l.entry("foreign", ""))
		l.log("Mon", "a")
		l.expect("", "a")

		l.log("Mon", "b")
		l.log("Tue", "c")
		l.log("Sun", "d") // the name comes round again
		l.expect("", "b", "c", "d")

		l.content[l.name("Mon")] = nil // log_truncate_on_rotation
		l.log("Mon", "e", "f", "g")
		l.expect("", "e", "f", "g")

		current := l.name("Mon") // logrotate's copytruncate, with a run between its two steps
		l.log("Mon", "h")
		l.write(current+".1", string(l.content[current]))
		l.expect("", "h")
		l.content[current] = nil
		l.log("Mon", "i")
		l.expect("", "i")

		torn := l.entry("torn", "")[:30]
		l.write(current, torn)
		l.expect("")
		l.log("Wed", "j")
		l.expect("30 bytes were skipped", "j")

		l.write(l.name("Wed"), torn)
		l.expect("")
		delete(l.content, l.name("Wed"))
		l.log("Thu", "k")
		l.expect("removed or overwritten while in use; 30 bytes were skipped", "k")
		l.expect("")
	})
}

func TestLogStateStaysSmall(t *testing.T) {
	l := newLogFolder(t, csvLog)
	l.expect("")
	for i := range 1000 {
		l.log(fmt.Sprint(i), "old")
	}
	if got := len(l.run()); got != 1000 || len(l.state) > 16<<10 {
		t.Errorf("got %d entries and %d bytes of state", got, len(l.state))
	}
	l.log("0", "appended to a forgotten file")
	l.expect("", "appended to a forgotten file")
}

func TestLogBacklogAndHugeEntries(t *testing.T) {
	eachLogFormat(t, func(t *testing.T, l *logFolder) {
		l.expect("")
		imitation := strings.TrimSpace(l.entry("imitation", ""))
		l.write(l.name("1"), l.entry("huge", strings.Repeat(imitation+"\n", (maxEntrySize+logChunkSize)/len(imitation))))
		l.log("1", "next")
		l.expect("was cut", "huge", "next")

		const backlog = 3000
		l.write(l.name("1"), strings.Repeat(l.entry("more", strings.Repeat("x", 1000)), backlog))
		l.hurried = true
		got := len(l.run())
		if got == backlog || !strings.Contains(l.warnings[0], "left for the next run") {
			t.Errorf("a run out of time gave %d entries and %q", got, l.warnings)
		}
		for range 4 {
			got += len(l.run())
		}
		if got != backlog {
			t.Errorf("got %d entries, want %d", got, backlog)
		}
	})
}

func TestStderrPrefixes(t *testing.T) {
	for _, c := range [][3]string{
		{"%m [%p] %q%u@%d ", "2030-01-01 00:00:00.123 CET [7] app@shop ", "2030-01-01 00:00:00.123 CET|7|app|shop"},
		{"%m [%p] %q%u@%d ", "2030-01-01 00:00:00.123 -03 [7] ", "2030-01-01 00:00:00.123 -03|7||"},
		{"%t:%r:%u@%d:[%p]:", "2030-01-01 00:00:00 UTC:::1(50):app@shop:[7]:", "2030-01-01 00:00:00 UTC|7|app|shop"},
		{"%s %n %-8p%% user=%u,db=%d ", "2020-01-01 00:00:00 UTC 1893456000.123 7       % user=[unknown],db=shop ", "1893456000.123|7||shop"},
		{"%p ", "2030-01-01 00:00:00 UTC [7] ", "2030-01-01 00:00:00 UTC|0||"},
		{"", "", "|0||"},
	} {
		e := newStderrParser(c[0]).parse([]byte(c[1] + "ERROR:  40P01: a LOG:  b at character 3\r\n" + c[1] + "LOCATION:  here\r\n"))
		want(t, []string{fmt.Sprint(e.Stamp, "|", e.PID, "|", e.User, "|", e.Database), e.SQLState, e.Message}, c[2], "40P01", "a LOG:  b")
	}
}

func TestRedactMessage(t *testing.T) {
	for message, redacted := range map[string]string{
		`invalid input syntax for type integer: "a" relation "secret"`:     "invalid input syntax for type integer: ?",
		`null value in column "a1" of relation "t" violates not-null`:      `null value in column "a1" of relation "t" violates not-null`,
		`Failing row contains (1, table "secret").`:                        "Failing row contains ?",
		`Key (a, b)=(1, secret) is not present in table "t".`:              "Key (a, b)=?",
		`Key (a)=(user "bob" secret) already exists.`:                      "Key (a)=?",
		"Failed process was running: SELECT $$secret$$":                    "Failed process was running: ?",
		"date field value out of range: 1990-13-01":                        "date field value out of range: ?-?-?",
		`invalid value for parameter "primary_conninfo": "password=secret`: `invalid value for parameter "primary_conninfo": ?`,
	} {
		want(t, []string{redactMessage(message, true)}, redacted)
	}
}

func TestDeadlockStatementThatImitatesAHeading(t *testing.T) {
	cycle := parseCycle("Process 1 waits for ShareLock on transaction 5; blocked by process 2.\n" +
		"Process 2 waits for ShareLock on transaction 6; blocked by process 1.\n" +
		"Process 1: SELECT 'a\nProcess 2: secret'\nProcess 2: SELECT 2")
	if len(cycle) != 2 || strings.Contains(fmt.Sprint(cycle), "secret") {
		t.Errorf("got %+v", cycle)
	}
}

// No bytes stop the reader, and no text of an entry's makes another entry.
func FuzzLogReader(f *testing.F) {
	for _, format := range logFormats {
		f.Add(newLogFolder(f, format).entry("a\n\"b", "\xff"), "%m [%p] %q%u")
	}
	f.Add("Process 1 waits for L on x; blocked by process 2.\nProcess 1: 'a", "%-5")
	f.Fuzz(func(t *testing.T, text, prefix string) {
		parseCycle(text)
		redactMessage(text, true)
		for _, format := range logFormats {
			l := newLogFolder(t, format)
			l.settings.prefix = prefix
			l.write(l.name("1"), text)
			l.run()
			l.write(l.name("2"), l.entry("first", text)+l.entry("second", text))
			if got := l.messages(); !slices.Equal(got, []string{"first", "second"}) {
				t.Errorf("%s gave %q", format, got)
			}
		}
	})
}
