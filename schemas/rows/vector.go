// Package rows holds a collector's rows in columns, from the plugin to the store.
//
// A [Batch] has one [Vector] for each declared column, in Arrow's layout.
// An [Encoder] and [Decode] carry it over the wire as Arrow IPC.
package rows

import (
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tidemark/tidemark/schemas"
)

// Kind is a column's base type, in a form that is quick to switch on.
type Kind uint8

// The kinds, in the order of [schemas.Types].
const (
	Bool Kind = iota
	Int64
	Float64
	Decimal
	Text
	Bytes
	Timestamp
	TimestampTZ
)

// Vector is the values of one column.
type Vector struct {
	schemas.Column
	Kind             Kind
	Precision, Scale int32 // of a decimal

	words   []int64 // one for each fixed-size value, or two for a decimal
	offsets []int32 // where each text or bytes value starts in data, and where the last ends
	data    []byte
	nulls   []bool // ends at the last NULL
}

// NewVector makes an empty vector for a column whose type is valid.
func NewVector(column schemas.Column) Vector {
	v := Vector{Column: column}
	base := column.Type.Base()
	for i, t := range schemas.Types {
		if t == base {
			v.Kind = Kind(i)
		}
	}
	if v.Kind == Decimal {
		precision, scale, _ := column.Type.Digits()
		v.Precision, v.Scale = int32(precision), int32(scale)
	}
	return v
}

func (v *Vector) variable() bool { return v.Kind == Text || v.Kind == Bytes }

// Len is the number of values.
func (v *Vector) Len() int {
	switch {
	case v.variable():
		return max(len(v.offsets)-1, 0)
	case v.Kind == Decimal:
		return len(v.words) / 2
	}
	return len(v.words)
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.nulls) && v.nulls[i] }

// HasNulls reports whether any row is NULL.
func (v *Vector) HasNulls() bool { return len(v.nulls) > 0 }

// Word is the 8 bytes of a fixed-size value: an int64, a time in microseconds, a float's bits, or 0 or 1.
func (v *Vector) Word(i int) int64 { return v.words[i] }

// Float is a float64 value.
func (v *Vector) Float(i int) float64 { return math.Float64frombits(uint64(v.words[i])) }

// Bytes is a text or bytes value. It points into the vector.
func (v *Vector) Bytes(i int) []byte { return v.data[v.offsets[i]:v.offsets[i+1]] }

// Decimal is a decimal value times 10 to the Scale.
func (v *Vector) Decimal(i int) decimal128.Num {
	return decimal128.New(v.words[2*i+1], uint64(v.words[2*i]))
}

// Time is a time value. A local one has its wall clock in UTC.
func (v *Vector) Time(i int) time.Time { return time.UnixMicro(v.words[i]).UTC() }

// AppendWord adds a fixed-size value in the form that [Vector.Word] returns.
func (v *Vector) AppendWord(word int64) { v.words = append(v.words, word) }

// AppendFloat adds a value to a float64 vector.
func (v *Vector) AppendFloat(f float64) { v.AppendWord(int64(math.Float64bits(f))) }

// AppendDecimal adds a value in the form that [Vector.Decimal] returns.
func (v *Vector) AppendDecimal(n decimal128.Num) {
	v.words = append(v.words, int64(n.LowBits()), n.HighBits())
}

// AppendBytes adds a value to a text or bytes vector.
func (v *Vector) AppendBytes(value []byte) { appendVariable(v, value) }

// AppendString adds a value to a text or bytes vector.
func (v *Vector) AppendString(value string) { appendVariable(v, value) }

func appendVariable[S string | []byte](v *Vector, value S) {
	if len(v.offsets) == 0 {
		v.offsets = append(v.offsets, 0)
	}
	v.data = append(v.data, value...)
	v.offsets = append(v.offsets, int32(len(v.data)))
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.setNull(v.Len())
	switch {
	case v.variable():
		v.AppendBytes(nil)
	case v.Kind == Decimal:
		v.AppendDecimal(decimal128.Num{})
	default:
		v.AppendWord(0)
	}
}

func (v *Vector) setNull(i int) {
	for len(v.nulls) <= i {
		v.nulls = append(v.nulls, false)
	}
	v.nulls[i] = true
}

// AppendFrom adds row i of a vector of the same type.
func (v *Vector) AppendFrom(from *Vector, i int) {
	switch {
	case from.IsNull(i):
		v.AppendNull()
	case v.variable():
		v.AppendBytes(from.Bytes(i))
	case v.Kind == Decimal:
		v.AppendDecimal(from.Decimal(i))
	default:
		v.AppendWord(from.words[i])
	}
}

func (v *Vector) extend(more *Vector) {
	if more.HasNulls() {
		v.nulls = append(append(v.nulls, make([]bool, v.Len()-len(v.nulls))...), more.nulls...)
	}
	if v.words = append(doubled(v.words, len(more.words)), more.words...); len(more.offsets) == 0 {
		return
	}
	if len(v.offsets) == 0 {
		v.offsets = append(v.offsets, 0)
	}
	first, last := more.offsets[0], more.offsets[len(more.offsets)-1]
	v.offsets = doubled(v.offsets, more.Len())
	for _, end := range more.offsets[1:] {
		v.offsets = append(v.offsets, int32(len(v.data))+end-first)
	}
	v.data = append(doubled(v.data, int(last-first)), more.data[first:last]...)
}

// doubled makes room for n more. Append alone grows a large slice by quarters, and leaves four times its size as garbage.
func doubled[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return append(make([]T, 0, len(s)+max(n, len(s))), s...)
}

// Grow makes room for n more values of a fixed size.
func (v *Vector) Grow(n int) { v.words = slices.Grow(v.words, n) }

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() {
	v.words, v.offsets, v.data, v.nulls = v.words[:0], v.offsets[:0], v.data[:0], v.nulls[:0]
}

// Size is about how many bytes the values take.
func (v *Vector) Size() int { return 8*len(v.words) + 4*len(v.offsets) + len(v.data) }
