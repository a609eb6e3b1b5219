package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed xevent_session.sql
	xeventSessionSQL string
	//go:embed xevent_create.sql
	xeventCreateSQL string
	//go:embed xevent_drop.sql
	xeventDropSQL string
)

const systemHealth = "system_health"

// eventSource is where a collector finds its extended events.
type eventSource struct {
	types []string
	// inHealth says that system_health has them, on every platform that has that session.
	inHealth bool
	// own names Tidemark's session for them, if there is one, and events is its ADD EVENT clauses.
	own, events string
}

// On Azure SQL Database a session belongs to a database, and some events and actions go by other names.
var inDatabase = strings.NewReplacer(
	"sys.dm_xe_session", "sys.dm_xe_database_session", "sys.server_event_sessions", "sys.database_event_sessions", "ON SERVER", "ON DATABASE",
	"sqlserver.xml_deadlock_report", "sqlserver.database_xml_deadlock_report", "sqlserver.server_principal_name", "sqlserver.username",
)

func scoped(statement string, d mssql.Detail) string {
	if isAzureSQL(d) {
		return inDatabase.Replace(statement)
	}
	return statement
}

// script fills in a statement about the source's own session.
func (e eventSource) script(template string, d mssql.Detail) string {
	return scoped(strings.NewReplacer("{session}", e.own, "{events}", e.events).Replace(template), d)
}

// change is a script as Tidemark sends it, where the config asks.
func (e eventSource) change(template string, d mssql.Detail) string {
	return "/* tidemark:xevent_change */\n" + e.script(template, d)
}

// scripts is what `grants` prints about the session.
func (e eventSource) scripts() []sdk.Grant {
	return []sdk.Grant{
		{Optional: true, SQL: e.script(xeventCreateSQL, mssql.Detail{})},
		{Optional: true, SQL: "/* On Azure SQL Database, in each database: */\n" + e.script(xeventCreateSQL, mssql.DetailFor(mssql.OnAzureDB))},
		{Optional: true, SQL: "/* Only for the options create_session and drop_session: */\nUSE master; GRANT ALTER ANY EVENT SESSION TO {login}"},
	}
}

func (e eventSource) statements(d mssql.Detail) []sdk.Statement {
	all := []sdk.Statement{mssql.Statement("xevent_session", scoped(xeventSessionSQL, d)), mssql.Statement("xevent_target", scoped(xeventTargetSQL, d))}
	if !isAzureSQL(d) {
		all = append(all, mssql.Statement("xevent_file", xeventFileSQL))
	}
	if e.own != "" {
		all = append(all, mssql.Statement("opt_in_create_"+e.own, e.change(xeventCreateSQL, d)), mssql.Statement("opt_in_drop_"+e.own, e.change(xeventDropSQL, d)))
	}
	return all
}

type sessionOptions struct {
	Session string `json:"session"`
	Create  bool   `json:"create_session"`
	Drop    bool   `json:"drop_session"`
}

// options takes create_session from the server or the collector, and the rest from the collector alone.
func (e eventSource) options(run *sdk.Run, d mssql.Detail) (sessionOptions, error) {
	var onServer sessionOptions
	err := run.Server.Options.Decode(&onServer)
	o := sessionOptions{Create: onServer.Create}
	err = errors.Join(err, run.Options.Decode(&o))
	if e.inHealth && !isAzureSQL(d) {
		o.Session = cmp.Or(o.Session, systemHealth)
	}
	o.Session = cmp.Or(o.Session, e.own)
	return o, err
}

// eventSession is a session that is running.
type eventSession struct {
	name    string
	started time.Time
	dropped int64            // events for which its buffers had no room
	writes  map[string]int64 // by target
}

// open finds the source's session. It changes the server only where the options ask, and then only the source's own session.
func (e eventSource) open(ctx context.Context, s server, run *sdk.Run) (*eventSession, error) {
	o, err := e.options(run, s.is)
	if err != nil {
		return nil, err
	}
	if o.Drop && e.own != "" {
		if err := e.apply(ctx, s, xeventDropSQL); err != nil {
			return nil, err
		} else if o.Session == e.own {
			return nil, sdk.Errorf(sdk.NotApplicable, "the event session %s is dropped, as drop_session asks; the collector can now be disabled", e.own)
		}
	}
	session, err := findSession(ctx, s, o.Session)
	if err == nil && session == nil && o.Create && o.Session == e.own {
		if err = e.apply(ctx, s, xeventCreateSQL); err == nil {
			session, err = findSession(ctx, s, o.Session)
		}
	}
	switch {
	case err != nil || session != nil:
		return session, err
	case o.Session == e.own:
		return nil, sdk.Errorf(sdk.NotApplicable, "the event session %s is absent or stopped; run its script from `tidemark grants --engine sqlserver`, or set the option create_session: true", e.own)
	}
	start := fmt.Sprintf(scoped("ALTER EVENT SESSION [%s] ON SERVER STATE = START", s.is), strings.ReplaceAll(o.Session, "]", "]]"))
	return nil, sdk.Errorf(sdk.NotApplicable, "the event session %s is absent or stopped; run: %s", o.Session, start)
}

func (e eventSource) apply(ctx context.Context, s server, template string) error {
	err := s.Query(ctx, e.change(template, s.is), ignore)
	refusal, refused := errors.AsType[*mssql.Error](err)
	switch {
	case mssql.Denial(err) != nil:
		grant := "ALTER ANY EVENT SESSION"
		if isAzureSQL(s.is) {
			grant = "ALTER ANY DATABASE EVENT SESSION"
		}
		return sdk.Errorf(sdk.Permission, "the event session %s cannot be changed: %w; grant %s to %q, or remove the option that asks for it", e.own, refusal, grant, s.is.Login)
	case refused && schemas.ClassOf(err) == sdk.Data:
		return sdk.Errorf(sdk.Data, "the event session %s cannot be changed: %w; remove the option that asks for it if this edition has no Extended Events", e.own, refusal)
	}
	return err
}

// findSession gives nil for a session that is absent or stopped.
func findSession(ctx context.Context, s server, name string) (session *eventSession, err error) {
	type target struct {
		CreateTime                        time.Time
		TargetName                        string
		DroppedEventCount, ExecutionCount int64
	}
	writes := map[string]int64{}
	err = s.Query(ctx, scoped(xeventSessionSQL, s.is), func(rows *mssql.Rows) error {
		return mssql.Each(rows, func(t target) error {
			writes[t.TargetName], session = t.ExecutionCount, &eventSession{name, t.CreateTime, t.DroppedEventCount, writes}
			return nil
		})
	}, sql.Named("session_name", name))
	return session, err
}
