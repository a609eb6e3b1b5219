// Package pgtest gives tests a throwaway PostgreSQL from the installed server binaries.
// Without them a test skips, or fails under CI=true. It lives here so that every folder may import it.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	shared    *Server
	sharedErr error
	once      sync.Once
	databases atomic.Int64
)

// Main runs a package's tests and then stops the server that they share. Call it from TestMain.
func Main(m *testing.M) int {
	defer Close()
	return m.Run()
}

// Close stops the shared server, if a test started it.
func Close() {
	if shared != nil {
		shared.remove()
	}
}

// Shared is the server that a package's tests share. It starts on first use.
func Shared(t testing.TB) *Server {
	t.Helper()
	bin := binaries(t)
	once.Do(func() { shared, sharedErr = create(bin) })
	if sharedErr != nil {
		t.Fatal(sharedErr)
	}
	return shared
}

// Private starts a server that the test may stop and start. Settings are as in "ssl=on".
func Private(t testing.TB, settings ...string) *Server {
	t.Helper()
	server, err := create(binaries(t), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.remove)
	return server
}

// Skip ends a test that lacks a program. Under CI=true that is a failure.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Database is an empty database on a throwaway server.
type Database struct {
	*Server
	Name string
	// URL logs in as the superuser, postgres. Any other role needs its password.
	URL string
	t   testing.TB
}

// New makes an empty database on the shared server.
func New(t testing.TB) *Database {
	t.Helper()
	return Shared(t).NewDatabase(t)
}

// NewDatabase makes an empty database.
func (s *Server) NewDatabase(t testing.TB) *Database {
	t.Helper()
	name := fmt.Sprintf("db%d", databases.Add(1))
	s.Database(t, "postgres").Exec("CREATE DATABASE " + name)
	return s.Database(t, name)
}

// Database is a database that exists.
func (s *Server) Database(t testing.TB, name string) *Database {
	d := &Database{Server: s, Name: name, t: t}
	d.URL = d.URLFor("postgres")
	return d
}

// URLFor is the database's URL for a login, given as "user" or "user:password".
func (d *Database) URLFor(login string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s", login, d.Port, d.Name)
}

func (d *Database) connect() *pgx.Conn {
	d.t.Helper()
	config, err := pgx.ParseConfig(d.URL)
	if err != nil {
		d.t.Fatal(err)
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	conn, err := pgx.ConnectConfig(context.Background(), config)
	if err != nil {
		d.t.Fatal(err)
	}
	return conn
}

// Connect opens a session that lasts until the test ends.
func (d *Database) Connect() *pgx.Conn {
	d.t.Helper()
	conn := d.connect()
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs statements in a session of their own.
func (d *Database) Exec(sql string, args ...any) {
	d.t.Helper()
	d.Rows(sql, args...)
}

// Rows gives a query's result as psql -At would: one string for each row, its values joined by "|".
func (d *Database) Rows(sql string, args ...any) []string {
	d.t.Helper()
	conn := d.connect()
	defer func() { _ = conn.Close(context.Background()) }()
	result, _ := conn.Query(context.Background(), sql, args...)
	lines, err := pgx.CollectRows(result, func(row pgx.CollectableRow) (line string, _ error) {
		for i, value := range row.RawValues() {
			if i > 0 {
				line += "|"
			}
			line += string(value)
		}
		return line, nil
	})
	if err != nil {
		d.t.Fatalf("%s: %v", sql, err)
	}
	return lines
}
