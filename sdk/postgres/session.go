package postgres

import (
	"context"
	_ "embed"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

var (
	//go:embed session.sql
	sessionSQL string
	//go:embed probe.sql
	probeColumns string
	//go:embed platform.sql
	platformSQL string
	probeSQL    = strings.TrimSpace(probeColumns) + ",\n" + platformSQL
)

// Under read committed the query's snapshot is taken after the horizon, as it must be.
const beginSQL = "BEGIN READ ONLY ISOLATION LEVEL READ COMMITTED"

const commitSQL = "COMMIT" + tag

// session is how a transaction on a monitored server is set up.
type session struct {
	timeout, deadline time.Duration
	// horizonFor is the run to give a horizon, if it keeps a mark.
	horizonFor *sdk.Run
	// clockFor is the run to give the server's clock, by which the host judges its counters' epoch.
	clockFor *sdk.Run
	reach    reach
	// guard, if set, tests the collector's requirements. What it finds goes to found, which may refuse it.
	guard *guard
	found func(schemas.Target) error
}

// reach is what a transaction reads.
type reach int

const (
	anySchema reach = iota
	// catalog keeps objects in other schemas from standing in for those of pg_catalog.
	catalog
)

func probeSession(r reach, g *guard) session {
	return session{timeout: 5 * time.Second, deadline: 10 * time.Second, reach: r, guard: g}
}

func sessionOf(run *sdk.Run, r reach, g *guard) session {
	s := session{timeout: run.Timeout, deadline: run.Deadline, reach: r, guard: g}
	if run.Declaration().Kind.Watermarked() {
		s.horizonFor = run
	} else if run.Declaration().Epoch != "" {
		s.clockFor = run
	}
	return s
}

// begin sends the set-up, and whatever more adds, in one round trip. It returns with the set-up's results read.
func (s session) begin(ctx context.Context, conn *pgconn.PgConn, more func(*pgconn.Batch)) (*pgconn.MultiResultReader, error) {
	milliseconds := func(d time.Duration) []byte { return strconv.AppendInt(nil, min(d.Milliseconds(), 1<<31-1), 10) }
	var batch pgconn.Batch
	var readers []func(row [][]byte) error // by statement
	ask := func(read func([][]byte) error, sql string, params ...[]byte) {
		batch.ExecParams(Tagged(sql), params, nil, nil, nil)
		readers = append(readers, read)
	}
	queue := func(sql string, params ...[]byte) { ask(nil, sql, params...) }
	queue(beginSQL)
	queue(sessionSQL, milliseconds(s.timeout), milliseconds(s.deadline))
	if conn.ParameterStatus("server_encoding") == "SQL_ASCII" {
		queue("SET LOCAL client_encoding = 'SQL_ASCII'") // or one byte that is not UTF-8 would fail the query
	}
	if s.reach != anySchema || s.horizonFor != nil {
		queue("SET LOCAL search_path = pg_catalog")
	}
	if s.horizonFor != nil {
		ask(func(row [][]byte) error { return setHorizon(s.horizonFor, row) }, horizonSQL)
		if s.reach == anySchema {
			queue("SET LOCAL search_path TO DEFAULT")
		}
	}
	if s.clockFor != nil {
		ask(func(row [][]byte) error { return setClock(s.clockFor, row) }, clockSQL)
	}
	if s.guard != nil {
		ask(s.judge, s.guard.sql, s.guard.params...)
	}
	more(&batch)

	results := conn.ExecBatch(ctx, &batch)
	for i := 0; i < len(readers) && results.NextResult(); i++ {
		result := results.ResultReader()
		var err error
		if readers[i] != nil && result.NextRow() {
			err = readers[i](result.Values())
		}
		if _, _ = result.Close(); err != nil { // results keeps the server's first error
			_ = results.Close()
			return nil, err
		}
	}
	return results, nil
}

func (s session) judge(row [][]byte) error {
	target, err := s.guard.judge(row)
	if err != nil || s.found == nil {
		return err
	}
	return s.found(target)
}

// transact runs use in a transaction on conn.
func (s session) transact(ctx context.Context, conn *pgx.Conn, use func(*pgx.Conn) error) error {
	results, err := s.begin(ctx, conn.PgConn(), func(*pgconn.Batch) {})
	if err != nil {
		return err
	}
	if err := results.Close(); err != nil {
		return err
	}
	if err := use(conn); err != nil {
		return err
	}
	return conn.PgConn().Exec(ctx, commitSQL).Close()
}

func (s session) do(ctx context.Context, server *sdk.Server, database string, use func(*pgx.Conn) error) error {
	source, err := sourceOf(server)
	if err != nil {
		return err
	}
	used := false
	return source.with(ctx, database, s.reach, func() bool { return !used }, func(conn *pgx.Conn) error {
		return s.guard.explain(s.transact(ctx, conn, func(conn *pgx.Conn) error {
			used = true
			return use(conn)
		}))
	})
}

// ReadOnly calls use inside a read-only transaction in the run's database. It tests the declaration's
// Requires and sets the run's horizon first, and gives the errors of use a class.
func ReadOnly(ctx context.Context, run *sdk.Run, use func(*pgx.Conn) error) error {
	return sessionOf(run, anySchema, guardOf(run.Declaration())).do(ctx, run.Server, run.Database, use)
}

// ReadCatalog is [ReadOnly] with the search_path of a [CatalogCollector].
func ReadCatalog(ctx context.Context, run *sdk.Run, use func(*pgx.Conn) error) error {
	return ReadTarget(ctx, run, func(conn *pgx.Conn, _ schemas.Target) error { return use(conn) })
}

// ReadTarget is [ReadCatalog] for code that picks its SQL by the server, as with [sdk.Declaration.QueryFor].
// The target is known only if the declaration has Requires or Variants.
func ReadTarget(ctx context.Context, run *sdk.Run, use func(*pgx.Conn, schemas.Target) error) error {
	var target schemas.Target
	s := sessionOf(run, catalog, guardOf(run.Declaration()))
	s.found = func(t schemas.Target) error { target = t; return nil }
	return s.do(ctx, run.Server, run.Database, func(conn *pgx.Conn) error { return use(conn, target) })
}

// Inspect is [ReadCatalog] for a collector's probe, in the URL's own database.
func Inspect(ctx context.Context, probe *sdk.Probe, use func(*pgx.Conn) error) error {
	return probeSession(catalog, nil).do(ctx, probe.Server, "", use)
}

// Detail is what a probe found out about a server.
type Detail struct {
	Version int // as in 150004
	Standby bool
	// Platform is aurora, rds or "".
	Platform string
	// Monitor says that the login sees other users' activity, as with pg_monitor.
	Monitor   bool
	Login     string
	Databases []string
	// Closed lists those of them that the login may not connect to.
	Closed []string
}

// DetailOf gives a collector's probe the server's [Detail].
func DetailOf(probe *sdk.Probe) Detail {
	detail, _ := probe.Info.Detail.(Detail)
	return detail
}

func (s *source) Probe(ctx context.Context) (info sdk.Info, err error) {
	var d Detail
	err = s.with(ctx, "", catalog, func() bool { return true }, func(conn *pgx.Conn) error {
		results, err := probeSession(catalog, nil).begin(ctx, conn.PgConn(), func(batch *pgconn.Batch) {
			batch.ExecParams(Tagged(probeSQL), nil, nil, nil, []int16{pgx.BinaryFormatCode})
			batch.ExecParams(commitSQL, nil, nil, nil, nil)
		})
		if err != nil {
			return err
		}
		all, err := results.ReadAll()
		if err != nil {
			return err
		}
		return pgx.ScanRow(conn.TypeMap(), all[0].FieldDescriptions, all[0].Rows[0],
			&info.Version, &d.Version, &d.Standby, &d.Monitor, &d.Login, &info.Now, &info.NowLocal, &d.Databases, &d.Closed, &d.Platform)
	})
	if info.Edition, info.Detail = "primary", d; d.Standby {
		info.Edition = "standby"
	}
	return info, err
}
