package sqlservertest

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// Extended is the server's event sessions, and what their events refer to.
type Extended struct {
	// Sessions holds the running sessions by name. On Azure SQL Database, database/name comes first.
	Sessions map[string]*EventSession
	// BlockedThreshold is the blocked process threshold, in seconds.
	BlockedThreshold int
	// Objects names the tables and procedures of the schema dbo by object id, hobt id or page number.
	Objects map[int64]string
}

// EventSession is a running event session. Its ring buffer holds every event that has not gone.
type EventSession struct {
	Events []Event
	// Files gives it event files too, with one event to a buffer.
	Files bool
	// Starts counts its restarts.
	Starts int
	// Gone is how many of Events have left the ring and the files, and Cut how many of the newest the ring's XML leaves out.
	Gone, Cut int
	// Dropped counts the events that reached no target.
	Dropped int
}

// Event is an extended event. Fields is the XML inside it.
type Event struct {
	At           time.Time
	Name, Fields string
}

// Field is the XML of one of an event's values.
func Field(name string, value any) string {
	return fmt.Sprintf(`<data name="%s"><value>%s</value></data>`, name, html.EscapeString(fmt.Sprint(value)))
}

// Deadlock is a deadlock in the database app, which the victim's session and the next are in.
func Deadlock(at time.Time, victim int64, text string) Event {
	const process = `<process id="p%d" spid="%[1]d" currentdbname="app" loginname="web"><inputbuf>%s</inputbuf></process>`
	const lock = `<keylock objectname="app.dbo.%s"><owner-list><owner id="p%d" mode="X"/></owner-list><waiter-list><waiter id="p%d" mode="U"/></waiter-list></keylock>`
	return Event{at, "xml_deadlock_report", fmt.Sprintf(
		`<data name="xml_report"><value><deadlock><victim-list><victimProcess id="p%d"/></victim-list><process-list>%s%s</process-list><resource-list>%s%s</resource-list></deadlock></value></data>`,
		victim, fmt.Sprintf(process, victim, html.EscapeString(text)), fmt.Sprintf(process, victim+1, "UPDATE stock SET n = 0"),
		fmt.Sprintf(lock, "orders", victim, victim+1), fmt.Sprintf(lock, "stock", victim+1, victim))}
}

// Blocked is a report that a session in the database app has waited for session 50 since a time.
func Blocked(at, since time.Time, session int64, resource, text string) Event {
	return Event{at, "blocked_process_report", Field("database_name", "app") + fmt.Sprintf(
		`<data name="blocked_process"><value><blocked-process-report monitorLoop="%d"><blocked-process>`+
			`<process spid="%d" waitresource="%s" waittime="%d" lockMode="S" lastbatchstarted="%s"><inputbuf>%s</inputbuf></process></blocked-process>`+
			`<blocking-process><process spid="50" status="sleeping" trancount="1"><inputbuf>BEGIN TRANSACTION</inputbuf></process></blocking-process></blocked-process-report></value></data>`,
		at.Unix()/5, session, resource, at.Sub(since).Milliseconds(), since.UTC().Format("2006-01-02T15:04:05.000"), html.EscapeString(text))}
}

// Request is an event, such as attention, about a batch in the database app.
func Request(at time.Time, name string, session int64, text string) Event {
	return Event{at, name, Field("duration", 2500000) + Field("database_name", "app") + Field("session_id", session) + Field("sql_text", text)}
}

// Write adds events to a running session.
func (e *Extended) Write(session string, events ...Event) {
	if running := e.Sessions[session]; running != nil {
		running.Events = append(running.Events, events...)
	}
}

func newExtended() Extended {
	return Extended{BlockedThreshold: 5, Objects: map[int64]string{}, Sessions: map[string]*EventSession{
		"system_health": {Files: true}, "tidemark_deadlocks": {}, "tidemark_blocking": {}, "tidemark_attention": {}, "tidemark_long_queries": {},
	}}
}

func (e *Extended) clear() {
	for _, session := range e.Sessions {
		*session = EventSession{Files: session.Files, Starts: session.Starts + 1}
	}
}

func (e *Extended) add(id int64, at time.Time) {
	text := fmt.Sprint("SELECT ", id)
	e.Write("system_health", Event{at, "error_reported", Field("message", fmt.Sprint("error ", id))}, Deadlock(at, 50+id, text))
	e.Write("tidemark_deadlocks", Deadlock(at, 50+id, text))
	e.Write("tidemark_blocking", Blocked(at, at.Add(-6*time.Second), 50+id, "OBJECT: 5:1:0", text))
	e.Write("tidemark_attention", Request(at, "attention", 50+id, text))
	e.Write("tidemark_long_queries", Request(at, "sql_batch_completed", 50+id, text))
}

func (e Event) xml() string {
	return fmt.Sprintf(`<event name="%s" package="sqlserver" timestamp="%s">%s</event>`, e.Name, e.At.UTC().Format("2006-01-02T15:04:05.000Z"), e.Fields)
}

func (x exchange) session(name string) *EventSession {
	if inDatabase := strings.Contains(x.request.SQL, "sys.dm_xe_database_"); inDatabase != x.Azure || x.Azure && name == "system_health" {
		return nil
	}
	if own, listed := x.Sessions[x.request.Login.Database+"/"+name]; listed {
		return own
	}
	return x.Sessions[name]
}

const eventFolder, bufferSize = `C:\MSSQL\Log\`, 512

func (s *EventSession) file(name string) string {
	return fmt.Sprintf("%s%s_0_%d.xel", eventFolder, name, 133800000000000000+s.Starts)
}

func answerEventSession(x exchange) error {
	x.result("create_time datetime", "dropped_event_count int", "target_name nvarchar", "execution_count bigint")
	if s := x.session(param[string](x, "session_name")); s != nil {
		started := time.Date(2024, time.January, 1, 0, 0, s.Starts, 7e6, time.UTC)
		if x.Row(started, s.Dropped, "ring_buffer", len(s.Events)); s.Files {
			x.Row(started, s.Dropped, "event_file", len(s.Events))
		}
	}
	return nil
}

func answerEventTarget(x exchange) error {
	x.result("target_data nvarchar")
	name := param[string](x, "session_name")
	s := x.session(name)
	switch {
	case s == nil:
	case param[string](x, "target_name") == "event_file":
		x.Row(`<EventFileTarget truncated="0"><Buffers logged="1" dropped="0"/><File name="` + s.file(name) + `"/></EventFileTarget>`)
	default:
		var events strings.Builder
		for _, e := range s.Events[s.Gone : len(s.Events)-s.Cut] {
			events.WriteString(strings.ReplaceAll(e.xml(), "<value>", `<type name="unicode_string" package="package0"/><value>`))
		}
		x.Row(fmt.Sprintf(`<RingBufferTarget truncated="%d" totalEventsProcessed="%d" eventCount="%d">%s</RingBufferTarget>`,
			min(s.Cut, 1), len(s.Events), len(s.Events)-s.Gone, events.String()))
	}
	return nil
}

func answerEventFile(x exchange) error {
	name := strings.TrimSuffix(strings.TrimPrefix(param[string](x, "pattern"), eventFolder), "*.xel")
	s := x.session(name)
	if s == nil {
		return &tdstest.Error{Number: 25718, Message: "The log file name is invalid."}
	}
	first := s.Gone
	if file := param[string](x, "file_name"); file != "" {
		bookmarked := int(param[int64](x, "file_offset") / bufferSize)
		if file != s.file(name) || bookmarked < first || bookmarked >= len(s.Events) {
			return &tdstest.Error{Number: 25722, Message: "The offset is invalid for the log file."}
		}
		first = bookmarked + 1
	}
	x.result("file_name nvarchar", "file_offset bigint", "event_data nvarchar")
	for i := first; i < len(s.Events); i++ {
		e := s.Events[i]
		switch wanted := strings.Contains(param[string](x, "event_types"), ","+e.Name+","); {
		case wanted && !e.At.Truncate(time.Second).Before(param[time.Time](x, "since")):
			x.Row(s.file(name), i*bufferSize, e.xml())
		case wanted || e.Name == "sp_server_diagnostics_component_result":
			x.Row(s.file(name), i*bufferSize, nil)
		}
	}
	return nil
}

var changePattern = regexp.MustCompile(`(CREATE|DROP) EVENT SESSION (\w+) ON (SERVER|DATABASE)`)

func answerEventChange(x exchange) error {
	switch change := changePattern.FindStringSubmatch(x.request.SQL); {
	case (change[3] == "DATABASE") != x.Azure:
		return &tdstest.Error{Number: 25737, Message: "Event sessions of that scope are not supported."}
	case change[1] == "DROP":
		delete(x.Sessions, change[2])
	case x.Sessions[change[2]] == nil:
		x.Sessions[change[2]] = &EventSession{}
	}
	return nil
}

func answerEventPage(x exchange) error {
	x.result("object_id int")
	x.Row(param[int64](x, "page_id"))
	return nil
}

func answerEventObject(x exchange) error {
	x.result("database_name nvarchar", "schema_name nvarchar", "object_name nvarchar")
	if name := x.Objects[param[int64](x, "object_id")+param[int64](x, "hobt_id")]; name != "" {
		x.Row("app", "dbo", name)
	}
	return nil
}

func answerBlockedThreshold(x exchange) error {
	x.result("seconds int")
	x.Row(x.BlockedThreshold)
	return nil
}
