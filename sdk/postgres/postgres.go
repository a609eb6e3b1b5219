// Package postgres connects a plugin to PostgreSQL servers.
//
// List [Engine] in the plugin. [Collector] makes a collector of a declaration with a query;
// [ReadOnly] gives Go code a transaction. Every session is named, read-only and time-limited,
// keeps nothing between transactions, and so also works through a transaction pooler.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/sdk"
)

// Engine is the postgresql engine.
var Engine = sdk.Engine{
	Name:     schemas.PostgreSQL,
	Schemes:  []string{"postgres", "postgresql"},
	Open:     open,
	FromFile: Collector,
	Statements: func(string) []sdk.Statement {
		return []sdk.Statement{{Name: "session", SQL: sessionSQL}, {Name: "probe", SQL: probeSQL}, {Name: "horizon", SQL: horizonSQL}, {Name: "clock", SQL: clockSQL}}
	},
}

// source is one server. The host caps how many runs use it at once, and so its connections.
type source struct {
	config *pgx.ConnConfig

	mu      sync.Mutex
	idle    []*pgx.Conn // to the URL's own database only
	layouts map[layoutKey]*layout
	closed  bool
}

func open(_ context.Context, server *sdk.Server) (any, error) {
	config, err := pgurl.Parse(server.URL, server.Secret)
	if err != nil {
		return nil, sdk.Errorf(sdk.Data, "%w", err)
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // a pooler loses named statements
	config.StatementCacheCapacity, config.DescriptionCacheCapacity = 0, 0
	return &source{config: config, layouts: map[layoutKey]*layout{}}, nil
}

func sourceOf(server *sdk.Server) (*source, error) {
	if s, ok := server.Source.(*source); ok {
		return s, nil
	}
	return nil, errors.New("the plugin does not list postgres.Engine in its Engines")
}

func (s *source) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.dropIdle()
	return nil
}

func (s *source) dropIdle() {
	s.mu.Lock()
	idle := s.idle
	s.idle = nil
	s.mu.Unlock()
	for _, conn := range idle {
		hangUp(conn)
	}
}

// hangUp closes a connection, and waits briefly for a cancel that is on its way to the server.
func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
	select {
	case <-conn.PgConn().CleanupDone():
	case <-ctx.Done():
	}
}

// with lends use a connection to a database, or to the URL's own for "". An idle connection
// may have been cut, as by a restart, so use is tried once more if fresh says that is safe.
func (s *source) with(ctx context.Context, database string, r reach, fresh func() bool, use func(*pgx.Conn) error) error {
	home := database == "" || database == s.config.Database
	for {
		conn := s.takeIdle(home)
		reused := conn != nil
		if !reused {
			config := s.config.Copy()
			if !home {
				config.Database = database
			}
			var err error
			if conn, err = pgx.ConnectConfig(ctx, config); SQLState(err) == "42501" && !home && r == catalog {
				return needsConnect(database, config.User)
			} else if err != nil {
				return s.connectError(err, home)
			}
		}
		err := use(conn)
		cut := conn.IsClosed()
		s.giveBack(ctx, conn, home)
		if err == nil || !reused || !cut || ctx.Err() != nil || !fresh() {
			return s.classify(err, cut)
		}
		s.dropIdle() // the other idle connections are as old
	}
}

func (s *source) takeIdle(home bool) *pgx.Conn {
	s.mu.Lock()
	last := len(s.idle) - 1
	if last < 0 {
		s.mu.Unlock()
		return nil
	}
	conn := s.idle[last]
	s.idle = s.idle[:last]
	s.mu.Unlock()
	if home {
		return conn
	}
	hangUp(conn) // makes room under the cap for the other database
	return nil
}

func (s *source) giveBack(ctx context.Context, conn *pgx.Conn, home bool) {
	if home && !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		_ = conn.PgConn().Exec(ctx, "ROLLBACK"+tag).Close() // the status tells whether it worked
	}
	if !home || conn.IsClosed() || conn.PgConn().IsBusy() || conn.PgConn().TxStatus() != 'I' {
		hangUp(conn)
		return
	}
	s.mu.Lock()
	s.idle = append(s.idle, conn)
	closed := s.closed
	s.mu.Unlock()
	if closed { // the server was released during this run
		s.dropIdle()
	}
}

// SQLState is the code of a server's error, such as "42501", or "".
func SQLState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// needsConnect is no failure: the catalog's collectors visit every database, though nobody asked for that one.
func needsConnect(database, login string) error {
	return sdk.OptionalGrantf("the login may not connect to a database; list it in exclude_databases, or run: GRANT CONNECT ON DATABASE %s TO %s",
		pgx.Identifier{database}.Sanitize(), pgx.Identifier{login}.Sanitize())
}

func (s *source) connectError(err error, home bool) error {
	_, address := pgconn.NetworkAddress(s.config.Host, s.config.Port)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code := pgErr.Code; {
		case code == "28P01", code == "08P01" && strings.Contains(pgErr.Message, "authentication failed"): // the latter is PgBouncer's
			return sdk.Errorf(sdk.Permission, "%s refused the login: %w; check the user and its password", address, pgErr)
		case code == "28000", code == "42501":
			return sdk.Errorf(sdk.Permission, "%s refused the login: %w; check the role, its CONNECT privilege and pg_hba.conf", address, pgErr)
		case !home: // one database's trouble does not make the server unreachable
			return sdk.Errorf(sdk.Data, "%s refused the connection: %w; check the database, and the databases option", address, pgErr)
		}
		return sdk.Errorf(sdk.Unreachable, "%s refused the connection: %w; check the URL and the server's log", address, pgErr)
	}
	return sdk.Errorf(sdk.Unreachable, "cannot connect to %s: %s", address, pgurl.Explain(err))
}

func (s *source) classify(err error, cut bool) error {
	if _, classed := errors.AsType[*schemas.Error](err); err == nil || classed {
		return err
	}
	switch code := SQLState(err); {
	case code == "42501":
		return sdk.Errorf(sdk.Permission, "%w; grant that to %q", err, s.config.User)
	case code == "57014" || code == "55P03" || errors.Is(err, context.DeadlineExceeded):
		return sdk.Errorf(sdk.Timeout, "%w; look for blocking on the server, or raise the collector's timeout", err)
	case code == "25006":
		return sdk.Errorf(sdk.Data, "%w; a collector may only read", err)
	case cut:
		return sdk.Errorf(sdk.Unreachable, "the connection was lost: %w", err)
	case code != "":
		return sdk.Errorf(sdk.Data, "%w; correct the collector's query%s", err, hint(err))
	}
	return err
}

func hint(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Hint != "" {
		return fmt.Sprintf(" (%s)", pgErr.Hint)
	}
	return ""
}
