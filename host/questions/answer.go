package questions

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

// Answer is a question's result, in values that JSON carries exactly.
type Answer struct {
	Description string           `json:"description"`
	Columns     []schemas.Column `json:"columns"`
	// Rows hold nil, bool, float64 and string. A time, a decimal, NaN, an infinity and an
	// integer beyond 2^53 are strings, spelt as `query` spells them.
	Rows [][]any `json:"rows"`
	// Truncated says that there are more rows than these.
	Truncated bool `json:"truncated,omitempty"`
	// Bucket is the seconds that a point of a series covers. It is more than was asked for where a rollup answered.
	Bucket int64 `json:"bucket"`
	// Reads lists the tables that the question reads, and Missing those that nothing has collected.
	Reads   []string `json:"reads"`
	Missing []string `json:"missing,omitempty"`
}

// Records gives each row by column name.
func (a *Answer) Records() []map[string]any {
	records := make([]map[string]any, len(a.Rows))
	for i, row := range a.Rows {
		records[i] = make(map[string]any, len(row))
		for c, value := range row {
			records[i][a.Columns[c].Name] = value
		}
	}
	return records
}

func (q *Question) ask(ctx context.Context, store storage.Store, r Request, server int64) (Answer, error) {
	bound, err := q.bind(r, server)
	if err != nil {
		return Answer{}, err
	}
	into := gatherer{limit: r.Limit, Answer: Answer{Description: q.Description, Bucket: r.Bucket, Reads: q.Reads, Columns: []schemas.Column{}, Rows: [][]any{}}}
	err = store.Ask(ctx, bound, &into)
	if missing, ok := errors.AsType[storage.MissingTables](err); ok {
		into.Missing, err = missing, nil
	}
	if errors.Is(err, errFull) {
		into.Truncated, err = true, nil
	}
	return into.Answer, err
}

// ServerID is 0, which has no rows, for a server that the store has yet to hear of.
// It is a question, since [storage.Store.Servers] also checks the store's format, which on DuckDB takes longer than most answers.
func ServerID(ctx context.Context, store storage.Store, name string) (int64, error) {
	if name == "" {
		return 0, nil
	}
	q := Question{Reads: []string{"servers"}, SQL: "SELECT server_id FROM servers WHERE name = @name"}
	found, err := q.ask(ctx, store, Request{Name: name, Limit: 1}, 0)
	if len(found.Rows) == 0 {
		return 0, err
	}
	id, _ := found.Rows[0][0].(float64)
	return int64(id), err
}

var errFull = errors.New("the answer is full")

type gatherer struct {
	Answer
	limit, bytes int
}

func (g *gatherer) Start(columns []schemas.Column) error {
	g.Columns = slices.Clone(columns)
	return nil
}

func (g *gatherer) Write(b *rows.Batch) error {
	for row := range b.Len() {
		if len(g.Rows) == g.limit || g.bytes > MaxBytes {
			return errFull
		}
		values := make([]any, len(b.Vectors))
		for i := range values {
			values[i] = valueOf(&b.Vectors[i], row)
			text, _ := values[i].(string)
			g.bytes += 8 + len(text)
		}
		g.Rows = append(g.Rows, values)
	}
	return nil
}

func valueOf(v *rows.Vector, row int) any {
	switch {
	case v.IsNull(row):
		return nil
	case v.Kind == rows.Bool:
		return v.Word(row) != 0
	case v.Kind == rows.Int64 && -1<<53 < v.Word(row) && v.Word(row) < 1<<53:
		return float64(v.Word(row))
	case v.Kind != rows.Float64:
		return v.Format(row)
	}
	switch f := v.Float(row); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	default:
		return f
	}
}
