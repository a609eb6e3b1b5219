package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/storage"
)

// guarded remembers which questions about one store have passed its guard. Their values cannot change
// that verdict, since they are bound. Questions come from files and declarations, so there are few.
type guarded struct {
	passed sync.Map // by shape
	tables atomic.Pointer[[]string]
}

var guardedByStore sync.Map

// Ask is [storage.Maintenance.Ask] for a backend whose sessions are each a [Runner]. Store tells its database from others.
func Ask(ctx context.Context, backend storage.Backend, store any, q storage.Question, into storage.Sink) error {
	bound, err := bind(q)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, q.Timeout, fmt.Errorf("the store did not answer within %s; choose a shorter range of time", schemas.FormatDuration(q.Timeout)))
	defer cancel()
	found, _ := guardedByStore.LoadOrStore(store, &guarded{})
	g := found.(*guarded)
	result, listed := &Result{ctx: ctx, sink: into}, g.tables.Load() != nil
	err = g.ask(ctx, backend, q, bound, result)
	_, missing := errors.AsType[storage.MissingTables](err)
	if refused := err != nil && result.columns == nil && !errors.Is(err, storage.ErrUnavailable); refused && listed && !missing && ctx.Err() == nil {
		g.passed.Delete(bound.Shape) // a table may have come or gone
		g.tables.Store(nil)
		err = g.ask(ctx, backend, q, bound, result)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (g *guarded) ask(ctx context.Context, backend storage.Backend, q storage.Question, bound Bound, result *Result) error {
	session, err := backend.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	runner := session.(Runner)
	if _, known := g.passed.Load(bound.Shape); !known {
		tables, err := g.tablesWith(ctx, session, q.Reads)
		if err == nil {
			err = runner.Guard(ctx, bound.Shape, tables)
		}
		if err != nil {
			return err
		}
		g.passed.Store(bound.Shape, true)
	}
	if err := runner.Answer(ctx, bound, result); err != nil {
		return err
	}
	return result.flush(true)
}

// tablesWith lists Tidemark's tables anew only if one that is needed was not among them.
func (g *guarded) tablesWith(ctx context.Context, session storage.Session, needed []string) ([]string, error) {
	missing := func(tables []string) storage.MissingTables {
		return slices.DeleteFunc(slices.Clone(needed), func(name string) bool { return slices.Contains(tables, name) })
	}
	if tables := g.tables.Load(); tables != nil && len(missing(*tables)) == 0 {
		return *tables, nil
	}
	tables, err := ownTables(ctx, session)
	if err != nil {
		return nil, err
	}
	if g.tables.Store(&tables); len(missing(tables)) > 0 {
		return nil, missing(tables)
	}
	return tables, nil
}

// Bound is a question that is ready to run.
type Bound struct {
	// SQL has $1 for the first of the Values, and so on.
	SQL string
	// Shape has a NULL of the same type in the place of each value.
	Shape  string
	Values []*rows.Vector
	// Limit is a clause for the end of a SELECT that has SQL as its subquery.
	Limit string
}

func bind(q storage.Question) (Bound, error) {
	if q.MaxRows <= 0 {
		return Bound{}, errors.New("a question must limit its rows")
	}
	var sql, shape strings.Builder
	var values []*rows.Vector
	text, at := strings.TrimRight(q.SQL, "; \t\r\n"), 0
	for _, p := range sqltext.Scan(text, sqltext.PostgreSQL).Parameters {
		i := -1
		if q.Values != nil {
			i = slices.IndexFunc(q.Values.Vectors, func(v rows.Vector) bool { return v.Name == p.Name })
		}
		if i < 0 {
			return Bound{}, fmt.Errorf("there is no value for @%s", p.Name)
		}
		v := &q.Values.Vectors[i]
		if !slices.Contains(values, v) {
			values = append(values, v)
		}
		fmt.Fprintf(&sql, "%sCAST($%d AS %s)", text[at:p.Start], slices.Index(values, v)+1, storage.SQLType(v.Type))
		fmt.Fprintf(&shape, "%sCAST(NULL AS %s)", text[at:p.Start], storage.SQLType(v.Type))
		at = p.End
	}
	return Bound{SQL: sql.String() + text[at:], Shape: shape.String() + text[at:], Values: values, Limit: fmt.Sprintf("LIMIT %d", q.MaxRows)}, nil
}

// From makes the question the subquery of a SELECT with this list of columns.
func (b *Bound) From(list string) string {
	return "SELECT " + list + " FROM (" + b.SQL + "\n) AS answer " + b.Limit
}
