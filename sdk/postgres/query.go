package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/internal/fanout"
)

// Collector makes a collector that runs the declaration's query, as a collector file does.
// With per_database it fans out over every database.
func Collector(d sdk.Declaration) sdk.Collector { return newCollector(d, anySchema).declaredAs(d) }

// CatalogCollector is [Collector] for a query that reads only pg_catalog. Its search_path
// is that alone, so no user's function or operator can stand in for the catalog's.
func CatalogCollector(d sdk.Declaration) sdk.Collector { return newCollector(d, catalog).declaredAs(d) }

// MonitorCollector is [CatalogCollector] for views such as pg_stat_activity, which hide other
// users' rows without an error. Every run fails, naming the grant, unless the login has pg_monitor.
func MonitorCollector(d sdk.Declaration) sdk.Collector {
	d.Requires.Grants = append(slices.Clip(d.Requires.Grants), readAllStats)
	return CatalogCollector(d)
}

// collector runs a declaration's query.
type collector struct {
	sdk.Declaration
	reach reach
	guard *guard
	edit  Edit
	// usual has a layout that has worked somewhere, by whether the run had a database. A fleet's servers nearly all share it.
	usual sync.Map
}

func newCollector(d sdk.Declaration, r reach) *collector {
	return &collector{Declaration: d, reach: r, guard: guardOf(&d)}
}

func (c *collector) declaredAs(d sdk.Declaration) sdk.Collector {
	return sdk.Collector{Declaration: d, Collect: c.collect, Probe: c.probe, Statements: c.statements, Grants: c.guard.sdkGrants()}
}

func (c *collector) statements(version string) (list []sdk.Statement) {
	for i, sql := range c.Queries(version) {
		name := c.Name
		if i > 0 {
			name += "_variant_" + strconv.Itoa(i)
		}
		list = append(list, sdk.Statement{Name: name, SQL: c.query(sql).spell(nil)})
	}
	if len(list) > 0 {
		list = append(list, c.guard.statements(c.Name)...)
	}
	return list
}

// query is the SQL for one server, and what a scan found in it.
type query struct {
	sdk.Declaration
	scanned   sqltext.Query
	params    []sdk.Column
	paramOIDs []uint32
}

func (c *collector) query(sql string) *query {
	q := &query{Declaration: c.Declaration, params: c.Parameters()}
	if q.Query = sql; c.reach == catalog {
		q.Query = Tagged(sql)
	}
	q.scanned = q.ScanQuery()
	for _, p := range q.params {
		q.paramOIDs = append(q.paramOIDs, paramOIDs[p.Type])
	}
	return q
}

type layoutKey struct {
	collector *collector
	database  string
}

// describe asks the server, inside a transaction, what the query returns.
func (c *collector) describe(ctx context.Context, conn *pgx.Conn, database string, target schemas.Target) (*layout, error) {
	q := c.query(c.QueryFor(target))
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
	l.query, l.target = q, target
	l.sql, err = q.spellForZones(ctx, conn.PgConn(), l.zonelessStamp)
	return l, err
}

func (c *collector) collect(ctx context.Context, run *sdk.Run) error {
	if c.edit != nil {
		return c.collectEdited(ctx, run)
	}
	return c.collectInto(ctx, run, run)
}

func (c *collector) collectInto(ctx context.Context, run *sdk.Run, into sink) error {
	s, err := sourceOf(run.Server)
	if err != nil {
		return err
	}
	state := run.EngineState
	return fanout.Collect(run, missingTable, func() error {
		return s.with(ctx, run.Database, c.reach, func() bool { return into.RowCount() == 0 }, func(conn *pgx.Conn) error {
			run.EngineState = state
			err := c.read(ctx, s, conn, run, into)
			if errors.Is(err, errStaleLayout) {
				run.EngineState = state
				err = c.read(ctx, s, conn, run, into)
			}
			return c.guard.explain(err)
		})
	})
}

func missingTable(err error) error {
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok && (raised.Code == "42P01" || raised.Code == "3F000") {
		return raised
	}
	return nil
}

var errStaleLayout = sdk.Errorf(sdk.Data, "the result's columns changed during the run; the next run reads them again")

// sameEverywhere says that any server can be sent the same SQL before it has been asked anything.
// A watermark's parameters are spelt for the server's column, and an unmet requirement must leave no error in its log.
func (c *collector) sameEverywhere() bool {
	needs := &c.Requires
	return len(c.Variants) == 0 && !c.Kind.Watermarked() && needs.Extension == "" && needs.Role == "" && len(needs.OptionalGrants) == 0
}

// read is one round trip once the result's layout is known.
func (c *collector) read(ctx context.Context, s *source, conn *pgx.Conn, run *sdk.Run, into sink) (err error) {
	key, session := layoutKey{c, run.Database}, sessionOf(run, c.reach, c.guard)
	s.mu.Lock()
	l, tried := s.layouts[key]
	s.mu.Unlock()
	if usual, ok := c.usual.Load(run.Database != ""); ok && !tried {
		l = usual.(*layout)
	}
	defer func() {
		if err != nil {
			l = nil
		} else if !tried && c.sameEverywhere() {
			c.usual.Store(run.Database != "", l)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.layouts[key] = l
	}()
	if l == nil {
		describing := session
		var target schemas.Target
		describing.horizonFor, describing.found = nil, func(t schemas.Target) error { target = t; return nil }
		if err := describing.transact(ctx, conn, func(conn *pgx.Conn) (err error) {
			l, err = c.describe(ctx, conn, run.Database, target)
			return err
		}); err != nil {
			return err
		}
	}
	session.found = func(target schemas.Target) error {
		if target != l.target && len(c.Variants) > 0 { // as after ALTER EXTENSION
			return errStaleLayout
		}
		return nil
	}
	results, err := session.begin(ctx, conn.PgConn(), func(batch *pgconn.Batch) {
		batch.ExecParams(l.sql, l.query.values(run), l.query.paramOIDs, nil, l.formats)
		batch.ExecParams(commitSQL, nil, nil, nil, nil)
	})
	if errors.Is(err, errStaleLayout) && conn.PgConn().TxStatus() != 'I' {
		return errors.Join(err, conn.PgConn().Exec(ctx, "ROLLBACK"+tag).Close())
	} else if err != nil {
		return err
	}
	if results.NextResult() {
		if err = l.copy(results.ResultReader(), run.Database, into); err != nil && !errors.Is(err, errStaleLayout) {
			hangUp(conn) // quicker than reading the rest
			return err
		}
	}
	if closeErr := results.Close(); SQLState(closeErr) == "08P01" && !conn.IsClosed() { // the number of columns changed
		return errors.Join(errStaleLayout, conn.PgConn().Exec(ctx, "ROLLBACK"+tag).Close())
	} else if closeErr != nil {
		return closeErr
	}
	if slices.Contains(l.query.scanned.Caps, into.RowCount()) {
		run.SetCapped()
	}
	return err
}

func (c *collector) probe(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
	return plan(probe, &c.Declaration, c.reach, func(database string) error { return c.try(ctx, probe.Server, database) })
}

// try checks the query's columns and permissions without running it.
func (c *collector) try(ctx context.Context, server *sdk.Server, database string) error {
	var target schemas.Target
	s := probeSession(c.reach, c.guard)
	s.found = func(t schemas.Target) error { target = t; return nil }
	return s.do(ctx, server, database, func(conn *pgx.Conn) error {
		l, err := c.describe(ctx, conn, database, target)
		if err != nil {
			return err
		}
		_, err = conn.PgConn().ExecParams(ctx, "EXPLAIN "+l.sql, l.query.values(new(sdk.Run)), l.query.paramOIDs, nil, nil).Close()
		if SQLState(err) == "42601" { // it parsed above, so it is a statement such as SHOW, which has no plan
			return conn.PgConn().Exec(ctx, "ROLLBACK; "+beginSQL).Close()
		}
		return err
	})
}
