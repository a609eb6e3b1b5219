// Package sqlserver connects a plugin to SQL Server and Azure SQL.
//
// List [Engine] in the plugin. [Collector] makes a collector of a declaration with a query;
// [Read] gives Go code a [Session]. Every session is named and time-limited, reads committed
// rows, and keeps nothing between queries. Package tdstest stands in for a server in tests.
package sqlserver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// Engine is the sqlserver engine.
var Engine = sdk.Engine{
	Name:     schemas.SQLServer,
	Schemes:  []string{"sqlserver"},
	Open:     open,
	FromFile: Collector,
	Statements: func(string) []sdk.Statement {
		return []sdk.Statement{Statement("probe", probeSQL), Statement("closed_database", closedSQL), Statement("describe", describeSQL)}
	},
}

// source is one server. The host caps how many runs use it at once, and so its connections.
type source struct {
	config *config
	detail atomic.Pointer[Detail] // from the last probe

	mu     sync.Mutex
	idle   []*connection // to the URL's own database only
	closed bool
}

func open(_ context.Context, server *sdk.Server) (any, error) {
	config, err := parseConfig(server.URL, server.Secret)
	if err != nil {
		return nil, sdk.Errorf(sdk.Data, "%w", err)
	}
	return &source{config: config}, nil
}

func sourceOf(server *sdk.Server) (*source, error) {
	if s, ok := server.Source.(*source); ok {
		return s, nil
	}
	return nil, errors.New("the plugin does not list sqlserver.Engine in its Engines")
}

func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.idle {
		conn.hangUp()
	}
	s.idle, s.closed = nil, true
	return nil
}

func (s *source) isHome(database string) bool { return database == "" || database == s.config.Database }

// takeIdle returns an idle connection to a database, or nil if the caller must make one.
func (s *source) takeIdle(database string) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return nil
	}
	conn := s.idle[last]
	if s.idle = s.idle[:last]; s.isHome(database) {
		return conn
	}
	conn.hangUp() // makes room under the cap for the other database
	return nil
}

func (s *source) giveBack(conn *connection, database string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.isHome(database) {
		conn.hangUp()
		return
	}
	s.idle = append(s.idle, conn)
}
