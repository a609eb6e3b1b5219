// Package sqlservertest is a simulated SQL Server for the built-in collectors.
//
// It runs no SQL. It knows each built-in statement by its tag, and answers from rows and a clock
// that a test sets, applying the statement's parameters as the SQL means to. Start at [Start].
package sqlservertest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// State is everything that the server holds. Its times are instants; local columns show them in Zone.
type State struct {
	Version    string // as in 16.0.4135.4
	Azure      bool   // Azure SQL Database
	Managed    bool   // Azure SQL Managed Instance
	RDS, Linux bool
	// Lacks lists the permissions that the login does not have, such as VIEW SERVER STATE.
	Lacks []string
	// Unfiltered makes sys.dm_db_resource_stats return every row, whatever was asked.
	Unfiltered bool
	// Password, if set, is the only one that logs in.
	Password string

	// Now is the server's clock. The zero time follows the real one.
	Now  time.Time
	Zone *time.Location
	// Started is when the server and its default trace last started. Its ticks count from a minute before.
	Started time.Time
	// Drift is how far the tick counter has run ahead of the clock since the ring's records were written.
	Drift time.Duration

	CPU    []CPUSample
	Memory []MemoryEvent
	Jobs   []JobStep
	// JobIdentity is the current value of sysjobhistory's identity, if not its highest id.
	JobIdentity int64
	// Trace holds the default trace's files, oldest first. With none the trace is off.
	Trace [][]TraceEvent
	Extended
	Tables []Table
	// Databases holds each user database's Query Store.
	Databases map[string]*QueryStore

	// Calm leaves the server without running requests or blocking.
	Calm bool
	// Statements is how many the plan cache holds, if not a handful. Texts replaces some; "" is one that the server will not give.
	Statements int
	Texts      map[int]string
	// Rows holds, by tag, rows that replace a statement's own. It works for every snapshot and counters collector.
	Rows map[string][]Row

	// Hard adds rows of extreme values and of NULLs to the results that hold a collector's rows.
	Hard bool
	// Catalog, if set, gives result columns their real types.
	Catalog Catalog

	// Fail holds, by tag, the error that a statement raises.
	Fail map[string]*tdstest.Error
	// Other answers a statement without a tag, such as a collector file's.
	Other tdstest.Handler
}

// Server is a running simulation.
type Server struct {
	*tdstest.Server

	mu       sync.Mutex
	state    State
	requests []*tdstest.Request
}

// Start runs SQL Server 2022 in UTC until the test ends. It has the database app, and
// for every collector of events three rows from the last quarter of an hour. Its levels and totals move with its clock.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{state: State{
		Version: "16.0.4135.4", Zone: time.UTC, Started: time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC),
		Trace: [][]TraceEvent{nil}, Databases: map[string]*QueryStore{"app": {}}, Fail: map[string]*tdstest.Error{},
		Extended: newExtended(), Rows: map[string][]Row{}, Texts: map[int]string{},
	}}
	for id := range int64(3) {
		s.state.Add(id+1, time.Now().Truncate(time.Minute).Add(time.Duration(id-3)*4*time.Minute))
	}
	s.Server = tdstest.Start(t, tdstest.Config{Handle: s.handle, Admit: s.admit})
	return s
}

// Update changes the server between statements.
func (s *Server) Update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

// Requests lists the batches so far that held the statement with a tag, such as "job_history".
func (s *Server) Requests(tag string) []*tdstest.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *tdstest.Request) bool { return !slices.Contains(tags(r), tag) })
}

// Clear removes every collector's rows.
func (s *State) Clear() {
	s.CPU, s.Memory, s.Jobs, s.Trace, s.Tables = nil, nil, nil, [][]TraceEvent{nil}, nil
	s.clear()
	for _, store := range s.Databases {
		store.Plans = nil
	}
}

// Add gives every collector one more row, with an id and a time.
func (s *State) Add(id int64, at time.Time) {
	s.CPU = append(s.CPU, CPUSample{At: at, SQLServer: id % 50, Idle: 40})
	s.Memory = append(s.Memory, MemoryEvent{ID: id, At: at, Notification: "RESOURCE_MEMPHYSICAL_LOW"})
	s.Jobs = append(s.Jobs, JobStep{InstanceID: id, Job: "backup", Start: at, Message: "The job succeeded."})
	last := len(s.Trace) - 1
	s.Trace[last] = append(s.Trace[last], TraceEvent{Sequence: id, Start: at, Text: fmt.Sprint("event ", id)})
	s.Tables = append(s.Tables, tableAt(id, at))
	s.add(id, at)
	for _, store := range s.Databases {
		store.Plans = append(store.Plans, PlanStats{PlanID: id, LastExecution: at, Executions: 1, Text: fmt.Sprint("SELECT ", id)})
	}
}

func (s *State) now() time.Time {
	if s.Now.IsZero() {
		return time.Now().In(s.Zone)
	}
	return s.Now.In(s.Zone)
}

func (s *Server) admit(_ context.Context, login tdstest.Login) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch database := s.state.Databases[login.Database]; {
	case s.state.Password != "" && login.Password != s.state.Password:
		return &tdstest.Error{Number: 18456, Message: fmt.Sprintf("Login failed for user '%s'.", login.User)}
	case slices.Contains([]string{"", "master", "msdb", "tempdb"}, login.Database):
	case database == nil || database.Closed || database.State != "":
		return &tdstest.Error{Number: 4060, Message: fmt.Sprintf("Cannot open database %q requested by the login.", login.Database)}
	}
	return nil
}

var tagPattern = regexp.MustCompile(`/\* tidemark:(\w+) \*/`)

func tags(request *tdstest.Request) (found []string) {
	for _, match := range tagPattern.FindAllStringSubmatch(request.SQL, -1) {
		found = append(found, match[1])
	}
	return found
}

func (s *Server) handle(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
	other, err := s.answerTagged(request, response)
	own := func(tag string) bool { return tag != "clock" && tag != "grants" }
	if err != nil || slices.ContainsFunc(tags(request), own) || strings.HasSuffix(request.SQL, "AS missing;\n") {
		return err
	}
	if other == nil {
		return &tdstest.Error{Number: 208, Message: "Invalid object name."}
	}
	return other(ctx, request, response)
}

func (s *Server) answerTagged(request *tdstest.Request, response *tdstest.Response) (other tdstest.Handler, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	for _, tag := range tags(request) {
		if failure := s.state.Fail[tag]; failure != nil {
			return nil, failure
		}
		answer := answers[tag]
		if answer == nil {
			answer = answerAnything
		}
		x := exchange{&s.state, request, response, tag, new([]column)}
		if err := answer(x); err != nil {
			return nil, err
		}
		if slices.Contains(hardened, tag) {
			x.hardRows(*x.written)
		}
	}
	return s.state.Other, nil
}

// exchange is one statement being answered.
type exchange struct {
	*State
	request *tdstest.Request
	*tdstest.Response
	tag     string
	written *[]column // of the last call of result
}

// result starts a result in an order of its own. It holds the simulation to the SQL: a column that the statement
// does not name is a bug. With a catalog, the column's real type replaces the one given.
func (x exchange) result(columns ...string) {
	var listed []column
	if x.Catalog != nil && strings.Contains(x.request.SQL, "SELECT /* tidemark:"+x.tag+" */") {
		listed = x.Catalog.columns(x.request.SQL, x.tag)
	}
	*x.written = nil
	for i, given := range columns {
		name, sqlType, _ := strings.Cut(given, " ")
		if !strings.Contains(x.request.SQL, name) {
			panic(fmt.Sprintf("sqlservertest: the statement has no column %s", name))
		}
		if at := slices.IndexFunc(listed, func(c column) bool { return c.name == name }); at >= 0 {
			sqlType = cmp.Or(listed[at].sqlType, sqlType)
		}
		columns[i], *x.written = name+" "+sqlType, append(*x.written, column{name, sqlType})
	}
	x.Result(columns...)
}

// param is a parameter's value, or zero for NULL. One that is not bound, or that the statement does not use, is a bug.
func param[T any](x exchange, name string) (value T) {
	bound, ok := x.request.Params[name]
	if !ok || !strings.Contains(x.request.SQL, "@"+name) {
		panic(fmt.Sprintf("sqlservertest: the statement has no parameter @%s", name))
	}
	if bound.Value == nil {
		return value
	}
	return bound.Value.(T)
}
