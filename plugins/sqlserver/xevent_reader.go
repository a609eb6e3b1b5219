package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed xevent_target.sql
	xeventTargetSQL string
	//go:embed xevent_file.sql
	xeventFileSQL string
)

// eventBookmark is how far a stream has read its session.
type eventBookmark struct {
	// Every event that it has passed was before Since, or was stored and is no later than Through.
	Since   time.Time `json:"since"`
	Through time.Time `json:"through,omitzero"`
	eventBuffer
	Ring ringPlace `json:"ring,omitzero"`
}

// serves holds while the mark stands still, and once it has left what was passed behind. It fails after a rewind.
func (b eventBookmark) serves(run *sdk.Run) bool {
	if run.Since.Equal(b.Since) {
		return !run.Mark.Before(b.Through)
	}
	return run.Since.After(b.Since) && run.Since.After(b.Through)
}

func (b *eventBookmark) pass(e xevent.Event) {
	if e.At.V.After(b.Through) {
		b.Through = e.At.V
	}
}

// eventBuffer is a place in the event files.
type eventBuffer struct {
	FileName   string `json:"file_name,omitempty"`
	FileOffset int64  `json:"file_offset,omitempty"`
}

// ringPlace counts from the start of a session.
type ringPlace struct {
	Session string `json:"session"` // its name and start
	Writes  int64  `json:"writes"`
	Passed  int64  `json:"passed"`
	Dropped int64  `json:"dropped"`
	Cut     bool   `json:"cut"`
}

// eventReader makes one run's reading of a session.
type eventReader struct {
	server
	eventSource
	run *sdk.Run
	// use takes each event from the run's Since on. It may get one twice, after a call of restart.
	use     func(xevent.Event) error
	restart func()

	session *eventSession
	// lost counts the events since the last run that the ring buffer no longer has, or never got.
	lost int64
	ring ringPlace
}

// read prefers the session's files, since a busy server cuts a ring buffer short.
func (r *eventReader) read(ctx context.Context) (err error) {
	if r.session, err = r.open(ctx, r.server, r.run); err != nil {
		return err
	}
	_, hasFiles := r.session.writes["event_file"]
	_, hasRing := r.session.writes["ring_buffer"]
	if hasFiles && !isAzureSQL(r.is) {
		if err = r.readFiles(ctx); !refused(err) || !hasRing {
			return err
		}
		r.run.Warnf("the event files cannot be read, so the ring buffer was, which holds less: %v", err)
	}
	if !hasRing {
		return sdk.Errorf(sdk.NotApplicable, "the event session %s has no target that can be read; add package0.ring_buffer to it", r.session.name)
	}
	return r.readRing(ctx)
}

// refused leaves out a timeout and a lost connection, which are no reason to try another way.
func refused(err error) bool {
	return mssql.Denial(err) != nil || mssql.ErrorNumber(err) != 0 && schemas.ClassOf(err) == sdk.Data
}

func (r *eventReader) target(ctx context.Context, name string) (data string, err error) {
	err = r.Query(ctx, scoped(xeventTargetSQL, r.is), func(rows *mssql.Rows) error {
		target, err := mssql.One[struct{ TargetData string }](rows)
		data = target.TargetData
		return err
	}, sql.Named("session_name", r.session.name), sql.Named("target_name", name))
	if err == nil && data == "" {
		return "", sdk.Errorf(sdk.NotApplicable, "the event session %s stopped while it was being read; start it again", r.session.name)
	}
	return data, err
}

func (r *eventReader) wants(e xevent.Event) bool {
	return slices.Contains(r.types, e.Name) && (!e.At.Valid || !e.At.V.Before(r.run.Since))
}

func (r *eventReader) begin() {
	if r.restart != nil {
		r.restart()
	}
}

// A file is named as in system_health_0_133801234567890000.xel.
var eventFilePattern = regexp.MustCompile(`_\d+_\d+\.xel$`)

func (r *eventReader) readFiles(ctx context.Context) error {
	data, err := r.target(ctx, "event_file")
	if err != nil {
		return err
	}
	target, _ := xmltree.Parse(data, func(_, value string) string { return value }) // without a name the server refuses the read
	pattern, from := eventFilePattern.ReplaceAllString(target.Find("File").Attr("name"), "*.xel"), loadState[eventBookmark](r.run)
	if !from.serves(r.run) {
		from = eventBookmark{}
	}
	if err = r.readFilesFrom(ctx, pattern, from); refused(err) && from.FileName != "" {
		return r.readFilesFrom(ctx, pattern, eventBookmark{}) // its file has been rolled away, or is another server's
	}
	return err
}

// settled is the age from which the next event to come will take Since past an event. Only then
// does the bookmark pass it, or that next event would cost a reading of all the files.
const settled = 15 * time.Minute

func (r *eventReader) readFilesFrom(ctx context.Context, pattern string, from eventBookmark) error {
	type fileEvent struct {
		FileName, EventData string
		FileOffset          int64
	}
	r.begin()
	from.Since, from.Ring = r.run.Since, ringPlace{}
	passed, reading, recent := from, from, false
	err := r.Query(ctx, xeventFileSQL, func(rows *mssql.Rows) error {
		return mssql.Each(rows, func(row fileEvent) error {
			if buffer := (eventBuffer{row.FileName, row.FileOffset}); buffer != reading.eventBuffer && !recent {
				passed, reading.eventBuffer = reading, buffer
			}
			target := xevent.Decode(row.EventData)
			if target.Cut {
				r.run.Warnf("an event's XML is broken, and is stored as far as it can be read")
			}
			for _, e := range target.Events {
				if !r.wants(e) {
					continue
				}
				reading.pass(e)
				recent = recent || e.At.V.After(r.run.Mark) || e.At.V.After(r.Now.Add(-settled))
				if err := r.use(e); err != nil {
					return err
				}
			}
			return nil
		})
	}, sql.Named("pattern", pattern), sql.Named("since", mssql.DateTime2(r.run.Since.Truncate(time.Second))),
		sql.Named("file_name", sql.NullString{String: from.FileName, Valid: from.FileName != ""}),
		sql.Named("file_offset", sql.NullInt64{Int64: from.FileOffset, Valid: from.FileName != ""}),
		sql.Named("event_types", ","+strings.Join(r.types, ",")+","))
	if err != nil {
		return err
	}
	return saveState(r.run, passed)
}

// readRing asks for the XML, which is costly to make, only if the ring has been written to.
func (r *eventReader) readRing(ctx context.Context) error {
	last := loadState[eventBookmark](r.run)
	r.ring = ringPlace{Session: fmt.Sprint(r.session.name, " ", r.session.started.UnixMilli()), Writes: r.session.writes["ring_buffer"], Dropped: r.session.dropped}
	if last.serves(r.run) && last.Ring.Session == r.ring.Session && last.Ring.Writes == r.ring.Writes && !last.Ring.Cut {
		return nil
	}
	data, err := r.target(ctx, "ring_buffer")
	if err != nil {
		return err
	}
	r.begin()
	target, next := xevent.Decode(data), eventBookmark{Since: r.run.Since}
	for _, e := range target.Events {
		if r.wants(e) {
			next.pass(e)
			if err := r.use(e); err != nil {
				return err
			}
		}
	}
	if target.Cut {
		r.run.Warnf("the server cut the ring buffer's XML short, so its newest events are late or lost; give %s an event file that the login can read, or a smaller ring buffer", r.session.name)
	}
	r.countLost(last.Ring, target)
	next.Ring = r.ring
	return saveState(r.run, next)
}

func (r *eventReader) countLost(last ringPlace, target xevent.Target) {
	watched := last.Session != ""
	if last.Session != r.ring.Session {
		last = ringPlace{}
	}
	r.ring.Cut, r.ring.Passed = target.Cut, max(last.Passed, target.Gone+int64(len(target.Events)))
	// In a session that others share, the lost events may be of any type.
	if watched && r.session.name == r.own {
		r.lost = max(target.Gone-last.Passed, 0) + max(r.ring.Dropped-last.Dropped, 0)
	}
	if r.lost > 0 {
		r.run.Warnf("%d events left the session %s before they could be read; shorten the collector's interval", r.lost, r.session.name)
	}
}

// eventIdentity tells apart the events of one time.
type eventIdentity struct {
	EventHash  string `doc:"A digest of the event's XML."`
	Occurrence int64  `doc:"Counts from 1 among events that agree to the letter."`
}

// occurrences counts events by their hash.
type occurrences map[string]int64

func (o occurrences) restart() { clear(o) }

func (o occurrences) identify(e xevent.Event) eventIdentity {
	if len(o) > 1<<16 {
		clear(o) // equal events lie close together
	}
	hash := xevent.Hash(e.Node)
	o[hash]++
	return eventIdentity{hash, o[hash]}
}

// nonZero is NULL for a value that an event leaves out.
func nonZero[T comparable](value T) sql.Null[T] {
	var zero T
	return sql.Null[T]{V: value, Valid: value != zero}
}
