package postgres

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/sdk"
)

var (
	//go:embed session.sql
	sessionSQL string
	//go:embed probe.sql
	probeSQL string
)

// Under read committed the query's snapshot is taken after the horizon, as it must be.
const beginSQL = "BEGIN READ ONLY ISOLATION LEVEL READ COMMITTED"

// session is how a transaction on a monitored server is set up.
type session struct {
	timeout, deadline time.Duration
	// horizonFor is the run to give a horizon, if it keeps a mark.
	horizonFor *sdk.Run
	reach      reach
}

// reach is what a transaction reads.
type reach int

const (
	anySchema reach = iota
	// catalog keeps objects in other schemas from standing in for those of pg_catalog.
	catalog
	// allActivity is catalog, for views that hide other users' rows without an error.
	allActivity
)

const monitorSQL = "SELECT pg_has_role('pg_read_all_stats', 'USAGE'), quote_ident(current_user)"

func requireMonitor(values [][]byte) error {
	if string(values[0]) == "t" {
		return nil
	}
	return sdk.Errorf(sdk.Permission, "the login cannot see other users' activity; run: GRANT pg_monitor TO %s", values[1])
}

func probeSession(r reach) session {
	return session{timeout: 5 * time.Second, deadline: 10 * time.Second, reach: r}
}

func sessionOf(run *sdk.Run, r reach) session {
	s := session{timeout: run.Timeout, deadline: run.Deadline, reach: r}
	if run.Declaration().Kind.Watermarked() {
		s.horizonFor = run
	}
	return s
}

// begin sends the set-up, and whatever more adds, in one round trip. It returns with the set-up's results read.
func (s session) begin(ctx context.Context, conn *pgconn.PgConn, more func(*pgconn.Batch)) (*pgconn.MultiResultReader, error) {
	milliseconds := func(d time.Duration) []byte { return strconv.AppendInt(nil, min(d.Milliseconds(), 1<<31-1), 10) }
	var batch pgconn.Batch
	queued, horizonAt, monitorAt := 0, -1, -1
	queue := func(sql string, params ...[]byte) {
		batch.ExecParams(sql, params, nil, nil, nil)
		queued++
	}
	queue(beginSQL)
	queue(sessionSQL, milliseconds(s.timeout), milliseconds(s.deadline))
	if conn.ParameterStatus("server_encoding") == "SQL_ASCII" {
		queue("SET LOCAL client_encoding = 'SQL_ASCII'") // or one byte that is not UTF-8 would fail the query
	}
	if s.reach != anySchema || s.horizonFor != nil {
		queue("SET LOCAL search_path = pg_catalog")
	}
	if s.reach == allActivity {
		monitorAt = queued
		queue(monitorSQL)
	}
	if s.horizonFor != nil {
		horizonAt = queued
		if queue(horizonSQL); s.reach == anySchema {
			queue("SET LOCAL search_path TO DEFAULT")
		}
	}
	more(&batch)

	results := conn.ExecBatch(ctx, &batch)
	for i := 0; i < queued && results.NextResult(); i++ {
		result := results.ResultReader()
		var err error
		if i == horizonAt && result.NextRow() {
			err = setHorizon(s.horizonFor, result.Values())
		} else if i == monitorAt && result.NextRow() {
			err = requireMonitor(result.Values())
		}
		if _, _ = result.Close(); err != nil { // results keeps the server's first error
			_ = results.Close()
			return nil, err
		}
	}
	return results, nil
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
	return conn.PgConn().Exec(ctx, "COMMIT").Close()
}

func (s session) do(ctx context.Context, server *sdk.Server, database string, use func(*pgx.Conn) error) error {
	source, err := sourceOf(server)
	if err != nil {
		return err
	}
	used := false
	return source.with(ctx, database, func() bool { return !used }, func(conn *pgx.Conn) error {
		return s.transact(ctx, conn, func(conn *pgx.Conn) error {
			used = true
			return use(conn)
		})
	})
}

// ReadOnly calls use inside a read-only transaction in the run's database. It sets the run's
// horizon first, and gives the errors of use a class.
func ReadOnly(ctx context.Context, run *sdk.Run, use func(*pgx.Conn) error) error {
	return sessionOf(run, anySchema).do(ctx, run.Server, run.Database, use)
}

// ReadCatalog is [ReadOnly] with the search_path of a [CatalogCollector].
func ReadCatalog(ctx context.Context, run *sdk.Run, use func(*pgx.Conn) error) error {
	return sessionOf(run, catalog).do(ctx, run.Server, run.Database, use)
}

// Inspect is [ReadCatalog] for a collector's probe, in the URL's own database.
func Inspect(ctx context.Context, probe *sdk.Probe, use func(*pgx.Conn) error) error {
	return probeSession(catalog).do(ctx, probe.Server, "", use)
}

// Detail is what a probe found out about a server.
type Detail struct {
	Version int // as in 150004
	Standby bool
	// Monitor says that the login sees other users' activity, as with pg_monitor.
	Monitor   bool
	Login     string
	Databases []string
}

// DetailOf gives a collector's probe the server's [Detail].
func DetailOf(probe *sdk.Probe) Detail {
	detail, _ := probe.Info.Detail.(Detail)
	return detail
}

func (s *source) Probe(ctx context.Context) (info sdk.Info, err error) {
	var d Detail
	err = s.with(ctx, "", func() bool { return true }, func(conn *pgx.Conn) error {
		results, err := probeSession(catalog).begin(ctx, conn.PgConn(), func(batch *pgconn.Batch) {
			batch.ExecParams(probeSQL, nil, nil, nil, []int16{pgx.BinaryFormatCode})
			batch.ExecParams("COMMIT", nil, nil, nil, nil)
		})
		if err != nil {
			return err
		}
		all, err := results.ReadAll()
		if err != nil {
			return err
		}
		return pgx.ScanRow(conn.TypeMap(), all[0].FieldDescriptions, all[0].Rows[0],
			&info.Version, &d.Version, &d.Standby, &d.Monitor, &d.Login, &info.Now, &info.NowLocal, &d.Databases)
	})
	if info.Edition, info.Detail = "primary", d; d.Standby {
		info.Edition = "standby"
	}
	return info, err
}
