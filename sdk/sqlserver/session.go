package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/golang-sql/civil"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

//go:embed session.sql
var sessionSQL string

// Session is the queries of one run or probe, on one connection at a time.
type Session struct {
	// Now is the server's clock, in its own offset, as it was just before the session's first query.
	Now time.Time

	source   *source
	database string
	timeout  time.Duration
	grants   grants
	conn     *connection
	proven   bool // conn has answered in this session
}

// Read calls use with a session in the run's database, and sets the run's horizon to [Session.Now].
func Read(ctx context.Context, run *sdk.Run, use func(*Session) error) error {
	s, err := sourceOf(run.Server)
	if err != nil {
		return err
	}
	return s.with(ctx, run.Database, cmp.Or(run.Timeout, schemas.DefaultTimeout), func(session *Session) error {
		defer func() { run.SetHorizon(session.Now, session.Now) }()
		return use(session)
	})
}

func (s *source) with(ctx context.Context, database string, timeout time.Duration, use func(*Session) error) error {
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	// Giving up a little before the host does lets the error say what the wait was for.
	session := &Session{source: s, database: database, timeout: max(timeout*4/5, time.Millisecond), conn: s.takeIdle(database)}
	defer func() {
		if session.conn != nil {
			s.giveBack(session.conn, database)
		}
	}()
	return use(session)
}

// Statement is a query as a session with the default timeout sends it, for [sdk.Collector.Statements].
func Statement(name, query string) sdk.Statement {
	return sdk.Statement{Name: name, SQL: batchOf(query, schemas.DefaultTimeout*4/5)}
}

func batchOf(query string, lockTimeout time.Duration) string {
	// SET takes no parameter. Whole seconds keep the text, and so its cached plan, the same from run to run.
	milliseconds := min(cmp.Or(lockTimeout.Truncate(time.Second), lockTimeout).Milliseconds(), math.MaxInt32)
	return strings.Replace(sessionSQL, "{milliseconds}", strconv.FormatInt(milliseconds, 10), 1) + query
}

// Query sends a batch in one round trip and calls read at its first result. The errors of the server get a class.
// Bind a time.Time for a datetimeoffset, and [DateTime2] for a wall clock.
func (s *Session) Query(ctx context.Context, query string, read func(*Rows) error, args ...sql.NamedArg) error {
	if s.conn == nil {
		conn, err := s.connect(ctx)
		if err != nil {
			return err
		}
		s.conn, s.proven = conn, true
	}
	err := s.exchange(ctx, batchOf(s.grants.test()+query, s.timeout), args, read)
	if s.conn == nil && !s.proven && schemas.ClassOf(err) == sdk.Unreachable {
		return s.Query(ctx, query, read, args...) // an idle connection was cut, as by a restart
	}
	return err
}

func (s *Session) exchange(ctx context.Context, batch string, args []sql.NamedArg, read func(*Rows) error) error {
	rows, finish := s.conn.send(ctx, batch, args)
	defer func() {
		if !finish() {
			s.conn.hangUp()
			s.conn = nil
		}
	}()
	clock, err := One[struct{ ServerTime time.Time }](rows)
	if err == nil {
		if s.proven = true; s.Now.IsZero() {
			s.Now = clock.ServerTime
		}
		if err = s.grants.check(rows); err == nil {
			err = read(rows)
		}
	}
	// A server reports a statement's error after the batch's last result, so only the end proves success.
	if err == nil {
		rows.drain()
	}
	if rows.err != nil {
		return s.classed(ctx, rows.err)
	}
	return err
}

func (s *Session) classed(ctx context.Context, err error) error {
	return s.grants.explain(s.source.config.queryError(ctx, err))
}

// DateTime2 binds t's wall clock as a datetime2.
func DateTime2(t time.Time) any { return civil.DateTimeOf(t) }

// Inclusive is the value to bind in `column >= @since`. A datetime that shows .007
// is .00667 to the server, so it would not count as at or after itself.
func Inclusive(since time.Time) time.Time {
	if since.Nanosecond()%10_000_000 == 7_000_000 {
		return since.Add(-334 * time.Microsecond)
	}
	return since
}
