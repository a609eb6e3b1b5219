package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/storage"
)

// passed holds each question that a backend's guard has let through. Its values cannot change
// that verdict, since they are bound. Questions come from files and declarations, so there are few.
var passed sync.Map

type verdict struct {
	backend storage.Backend
	shape   string
}

// Ask is [storage.Maintenance.Ask] for a backend whose sessions are each a [Runner].
func Ask(ctx context.Context, backend storage.Backend, q storage.Question, into storage.Sink) error {
	bound, err := bind(q)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, q.Timeout, fmt.Errorf("the store did not answer within %s; choose a shorter range of time", schemas.FormatDuration(q.Timeout)))
	defer cancel()
	err = ask(ctx, backend, q, bound, &Result{ctx: ctx, sink: into})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func ask(ctx context.Context, backend storage.Backend, q storage.Question, bound Bound, result *Result) error {
	session, err := backend.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	runner, key := session.(Runner), verdict{backend, bound.Shape}
	if _, known := passed.Load(key); !known {
		tables, err := ownTables(ctx, session)
		if err != nil {
			return err
		}
		if missing := slices.DeleteFunc(slices.Clone(q.Reads), func(name string) bool { return slices.Contains(tables, name) }); len(missing) > 0 {
			return storage.MissingTables(missing)
		}
		if err := runner.Guard(ctx, bound.Shape, tables); err != nil {
			return err
		}
		passed.Store(key, true)
	}
	if err := runner.Answer(ctx, bound, result); err != nil {
		if ctx.Err() == nil {
			passed.Delete(key) // a table may have gone
		}
		return err
	}
	return result.flush(true)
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
