package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
)

// Edit changes a query's result before the host gets it. The query's transaction has ended.
type Edit func(context.Context, *sdk.Run, *Result) error

// EditedCollector is [CatalogCollector] for a result that needs Go's help, such as to mask a text. The whole result
// is held in memory. Extra names result columns that only edit sees.
func EditedCollector(d sdk.Declaration, edit Edit, extra ...sdk.Column) sdk.Collector {
	c := newCollector(d, catalog)
	c.edit, c.Columns = edit, slices.Concat(d.Columns, extra)
	return c.declaredAs(d)
}

// Result is all the rows of a query.
type Result struct {
	// Omit, if set, says which rows to leave out.
	Omit func(row int) bool

	declaration *sdk.Declaration
	batch       *rows.Batch
	misfit      error
	misfitAt    int
}

// Len is the number of rows.
func (r *Result) Len() int { return r.batch.Len() }

// Column is a column's values as they are now. It panics for an unknown name.
func (r *Result) Column(name string) *rows.Vector {
	return new(r.batch.Vectors[r.declaration.Index(name)])
}

// Rewrite replaces a column. For each row in turn, value appends one.
func (r *Result) Rewrite(name string, value func(into *rows.Vector, row int)) {
	at := r.declaration.Index(name)
	values := rows.NewVector(r.declaration.Columns[at])
	for row := range r.Len() {
		value(&values, row)
	}
	r.batch.Vectors[at] = values
}

// sink is where a query's rows go: a run, or a result that is to be edited.
type sink interface {
	Vectors() []rows.Vector
	Misfit(column int, cause error)
	EndRow() error
	RowCount() int
}

type resultSink struct{ *Result }

func (r resultSink) Vectors() []rows.Vector { return r.batch.Vectors }
func (r resultSink) RowCount() int          { return r.Len() }

func (r resultSink) Misfit(column int, cause error) {
	r.batch.Vectors[column].AppendNull()
	r.misfit, r.misfitAt = cause, column
}

func (r resultSink) EndRow() error {
	if r.misfit == nil {
		return nil
	}
	return r.batch.Misfit(r.declaration, r.Len()-1, r.misfitAt, r.misfit)
}

func (c *collector) collectEdited(ctx context.Context, run *sdk.Run) error {
	result := &Result{declaration: &c.Declaration, batch: rows.NewBatch(c.Columns)}
	if err := c.collectInto(ctx, run, resultSink{result}); err != nil {
		return err
	}
	if err := c.edit(ctx, run, result); err != nil {
		return err
	}
	for row := range result.Len() {
		if result.Omit != nil && result.Omit(row) {
			continue
		}
		for i := range run.Vectors() {
			run.Vectors()[i].AppendFrom(&result.batch.Vectors[i], row)
		}
		if err := run.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// The tag goes last, since pg_stat_statements can drop a comment that comes first.
const tag = "\n/* tidemark */"

// Tagged marks a statement as Tidemark's own, which keeps it out of pg_statement_stats.
// The set-up of each transaction and the query of a [CatalogCollector] have the mark already.
func Tagged(sql string) string { return strings.TrimRight(sql, "\n") + tag }

// IsTagged reports whether a statement's text has that mark.
func IsTagged(sql string) bool { return strings.HasSuffix(sql, tag) }
