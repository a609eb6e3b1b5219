package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/internal/fanout"
)

// Collector makes a collector that runs the declaration's query, as a collector file does.
// With per_database it fans out over every database.
func Collector(d sdk.Declaration) sdk.Collector { return newQuery(d, anySchema).collector() }

// CatalogCollector is [Collector] for a query that reads only pg_catalog. Its search_path
// is that alone, so no user's function or operator can stand in for the catalog's.
func CatalogCollector(d sdk.Declaration) sdk.Collector { return newQuery(d, catalog).collector() }

// MonitorCollector is [CatalogCollector] for views such as pg_stat_activity, which hide other
// users' rows without an error. Every run fails, naming the grant, unless the login has pg_monitor.
func MonitorCollector(d sdk.Declaration) sdk.Collector {
	c := newQuery(d, allActivity).collector()
	c.Grants = []sdk.Grant{{SQL: "GRANT pg_monitor TO {login}"}}
	return c
}

// query is a declaration's query and what a scan found in it.
type query struct {
	sdk.Declaration
	scanned   sqltext.Query
	params    []sdk.Column
	paramOIDs []uint32
	reach     reach
}

func newQuery(d sdk.Declaration, r reach) *query {
	q := &query{Declaration: d, scanned: d.ScanQuery(), params: d.Parameters(), reach: r}
	for _, p := range q.params {
		q.paramOIDs = append(q.paramOIDs, paramOIDs[p.Type])
	}
	return q
}

func (q *query) collector() sdk.Collector {
	return sdk.Collector{
		Declaration: q.Declaration, Collect: q.collect, Probe: q.probe,
		Statements: func(string) []sdk.Statement { return []sdk.Statement{{Name: q.Name, SQL: q.spell(nil)}} },
	}
}

type layoutKey struct {
	query    *query
	database string
}

// describe asks the server, inside a transaction, what the query returns.
func (q *query) describe(ctx context.Context, conn *pgx.Conn, database string) (*layout, error) {
	description, err := conn.PgConn().Prepare(ctx, "", q.spell(nil), q.paramOIDs)
	if err != nil {
		return nil, err
	}
	if len(description.ParamOIDs) > len(q.params) {
		return nil, sdk.Errorf(sdk.Data, "the query has a numbered parameter, $%d; write @since, or another named one", len(description.ParamOIDs))
	}
	l, err := newLayout(&q.Declaration, database, description.Fields)
	if err != nil {
		return nil, err
	}
	l.sql, err = q.spellForZones(ctx, conn.PgConn(), l.zonelessStamp)
	return l, err
}

func (q *query) collect(ctx context.Context, run *sdk.Run) error {
	s, err := sourceOf(run.Server)
	if err != nil {
		return err
	}
	state := run.EngineState
	err = fanout.Collect(run, missingTable, func() error {
		return s.with(ctx, run.Database, func() bool { return run.RowCount() == 0 }, func(conn *pgx.Conn) error {
			run.EngineState = state
			err := q.read(ctx, s, conn, run)
			if errors.Is(err, errStaleLayout) {
				run.EngineState = state
				err = q.read(ctx, s, conn, run)
			}
			return err
		})
	})
	if slices.Contains(q.scanned.Caps, run.RowCount()) {
		run.SetCapped()
	}
	return err
}

func missingTable(err error) error {
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok && (raised.Code == "42P01" || raised.Code == "3F000") {
		return raised
	}
	return nil
}

var errStaleLayout = sdk.Errorf(sdk.Data, "the result's columns changed during the run; the next run reads them again")

// read is one round trip once the result's layout is known.
func (q *query) read(ctx context.Context, s *source, conn *pgx.Conn, run *sdk.Run) (err error) {
	key, session := layoutKey{q, run.Database}, sessionOf(run, q.reach)
	s.mu.Lock()
	l := s.layouts[key]
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.layouts[key] = l; err != nil {
			delete(s.layouts, key)
		}
	}()
	if l == nil {
		describing := session
		describing.horizonFor = nil
		if err := describing.transact(ctx, conn, func(conn *pgx.Conn) (err error) {
			l, err = q.describe(ctx, conn, run.Database)
			return err
		}); err != nil {
			return err
		}
	}
	results, err := session.begin(ctx, conn.PgConn(), func(batch *pgconn.Batch) {
		batch.ExecParams(l.sql, q.values(run), q.paramOIDs, nil, l.formats)
		batch.ExecParams("COMMIT", nil, nil, nil, nil)
	})
	if err != nil {
		return err
	}
	if results.NextResult() {
		if err = l.copy(results.ResultReader(), run); err != nil && !errors.Is(err, errStaleLayout) {
			hangUp(conn) // quicker than reading the rest
			return err
		}
	}
	if closeErr := results.Close(); SQLState(closeErr) == "08P01" && !conn.IsClosed() { // the number of columns changed
		return errors.Join(errStaleLayout, conn.PgConn().Exec(ctx, "ROLLBACK").Close())
	} else if closeErr != nil {
		return closeErr
	}
	return err
}

func (q *query) probe(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
	return fanout.Plan(probe, &q.Declaration, DetailOf(probe).Databases, missingTable, func(database string) error {
		return q.try(ctx, probe.Server, database)
	})
}

// try checks the query's columns and permissions without running it.
func (q *query) try(ctx context.Context, server *sdk.Server, database string) error {
	return probeSession(q.reach).do(ctx, server, database, func(conn *pgx.Conn) error {
		l, err := q.describe(ctx, conn, database)
		if err != nil {
			return err
		}
		_, err = conn.PgConn().ExecParams(ctx, "EXPLAIN "+l.sql, q.values(new(sdk.Run)), q.paramOIDs, nil, nil).Close()
		if SQLState(err) == "42601" { // it parsed above, so it is a statement such as SHOW, which has no plan
			return conn.PgConn().Exec(ctx, "ROLLBACK; "+beginSQL).Close()
		}
		return err
	})
}
