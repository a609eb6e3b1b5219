package query

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

// Number is the type of a result column whose digits are not declared, such as a sum.
// Its values are appended as text, and it reaches the sink as the narrowest type that holds them.
const Number schemas.Type = "number"

// lookAhead is how many bytes of rows are held back to choose the type of a [Number].
const lookAhead = 32 << 20

// Result gathers rows into batches for a sink.
type Result struct {
	// Vectors take one value each, before a call of [Result.EndRow].
	Vectors []rows.Vector

	ctx     context.Context
	sink    storage.Sink
	silence *time.Timer
	columns []schemas.Column
	numbers []int
	started bool
}

// Limit is a clause for the end of a SELECT, if the sink has a method MaxRows that says it wants no more.
func (r *Result) Limit() string {
	if sink, bounded := r.sink.(interface{ MaxRows() int }); bounded {
		return fmt.Sprintf(" LIMIT %d", sink.MaxRows())
	}
	return ""
}

// Start names the columns.
func (r *Result) Start(columns []schemas.Column) {
	r.columns = columns
	for i := range columns {
		if columns[i].Type == Number {
			r.numbers, columns[i].Type = append(r.numbers, i), schemas.Text
		}
	}
	r.Vectors = rows.NewBatch(columns).Vectors
}

// EndRow completes a row.
func (r *Result) EndRow() error {
	size := (&rows.Batch{Vectors: r.Vectors}).Size()
	if size < rows.BatchSize || !r.started && r.numbers != nil && size < lookAhead {
		return nil
	}
	return r.flush(false)
}

// Misfit is the error for a value that no type of Tidemark's can carry, such as an infinite time.
func Misfit(v *rows.Vector, cause error) error {
	return fmt.Errorf("column %q: %w; cast the column to text", v.Name, cause)
}

func (r *Result) flush(last bool) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if r.silence != nil {
		r.silence.Stop() // a slow reader is no silent query
		defer r.silence.Reset(Silence)
	}
	if !r.started {
		for _, i := range r.numbers {
			r.columns[i].Type = narrowest(&r.Vectors[i], last)
		}
		r.started = true
		if err := r.sink.Start(r.columns); err != nil {
			return err
		}
	}
	gathered := &rows.Batch{Vectors: r.Vectors}
	defer gathered.Reset()
	if gathered.Len() == 0 {
		return nil
	}
	b := &rows.Batch{Vectors: append([]rows.Vector(nil), r.Vectors...)}
	for _, i := range r.numbers {
		b.Vectors[i] = rows.NewVector(r.columns[i])
		if err := convert(&b.Vectors[i], &r.Vectors[i]); err != nil {
			return Misfit(&b.Vectors[i], err)
		}
	}
	return r.sink.Write(b)
}

// narrowest is a type for numbers spelt as text. Fractions that are
// yet to come may have any scale, so only a complete column is a decimal.
func narrowest(v *rows.Vector, complete bool) schemas.Type {
	const mostDigits = 38
	integers, whole, scale := true, 0, 0
	for row := range v.Len() {
		if v.IsNull(row) {
			continue
		}
		text := string(v.Bytes(row))
		if strings.ContainsAny(text, "NI") { // NaN or Infinity
			return schemas.Text
		}
		if integers {
			_, err := strconv.ParseInt(text, 10, 64)
			integers = err == nil
		}
		before, after, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		whole, scale = max(whole, len(before)), max(scale, len(after))
	}
	switch {
	case integers:
		return schemas.Int64
	case whole+scale <= mostDigits && complete:
		return schemas.DecimalOf(mostDigits, scale)
	}
	return schemas.Text
}

func convert(to, from *rows.Vector) error {
	for row := range from.Len() {
		if from.IsNull(row) {
			to.AppendNull()
		} else if err := to.ConvertBytes(from.Bytes(row)); err != nil {
			return err
		}
	}
	return nil
}
