package rows

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tidemark/tidemark/schemas"
)

// BatchSize is the size in bytes at which a batch is passed on.
const BatchSize = 1_000_000

// Batch is rows in columns. Its vectors have the same length.
type Batch struct {
	Vectors []Vector
}

// NewBatch makes an empty batch.
func NewBatch(columns []schemas.Column) *Batch {
	b := &Batch{Vectors: make([]Vector, len(columns))}
	for i, column := range columns {
		b.Vectors[i] = NewVector(column)
	}
	return b
}

// Len is the number of rows.
func (b *Batch) Len() int { return b.Vectors[0].Len() }

// Size is about how many bytes the rows take.
func (b *Batch) Size() int {
	size := 0
	for i := range b.Vectors {
		size += b.Vectors[i].Size()
	}
	return size
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	for i := range b.Vectors {
		b.Vectors[i].Reset()
	}
}

// AppendRow adds one value for each column, converted as by [Vector.Append].
// After an error the batch is no longer usable.
func (b *Batch) AppendRow(values ...any) error {
	for i, value := range values {
		if err := b.Vectors[i].Append(value); err != nil {
			return fmt.Errorf("column %q: %w", b.Vectors[i].Name, err)
		}
	}
	return nil
}

// Describe writes the given columns of a row for a message, as in id=7, kind="open".
func (b *Batch) Describe(row int, columns []int) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		v := &b.Vectors[c]
		text := v.Format(row)
		if v.Kind == Text && !v.IsNull(row) {
			text = fmt.Sprintf("%.60q", text)
		}
		parts[i] = fmt.Sprintf("%s=%.70s", v.Name, text)
	}
	return strings.Join(parts, ", ")
}

// Hash stands for some columns of a row. At 128 bits, two rows do not share one by chance.
type Hash = xxh3.Uint128

// Hasher hashes rows without allocating. The zero value is ready.
type Hasher struct{ scratch []byte }

// Hash hashes the given columns of a row.
func (h *Hasher) Hash(b *Batch, row int, columns []int) Hash {
	s := h.scratch[:0]
	for _, c := range columns {
		switch v := &b.Vectors[c]; {
		case v.IsNull(row):
			s = append(s, 0)
		case v.variable():
			value := v.Bytes(row)
			s = append(binary.LittleEndian.AppendUint32(append(s, 1), uint32(len(value))), value...)
		case v.Kind == Decimal:
			s = binary.LittleEndian.AppendUint64(append(s, 1), uint64(v.words[2*row]))
			s = binary.LittleEndian.AppendUint64(s, uint64(v.words[2*row+1]))
		default:
			s = binary.LittleEndian.AppendUint64(append(s, 1), uint64(v.words[row]))
		}
	}
	h.scratch = s
	return xxh3.Hash128(s)
}

// Equal compares row i with row j of a vector of the same type. NULL equals NULL.
func (v *Vector) Equal(i int, other *Vector, j int) bool {
	switch {
	case v.IsNull(i) || other.IsNull(j):
		return v.IsNull(i) == other.IsNull(j)
	case v.variable():
		return bytes.Equal(v.Bytes(i), other.Bytes(j))
	case v.Kind == Decimal:
		return v.Decimal(i) == other.Decimal(j)
	}
	return v.words[i] == other.words[j]
}

// Columns lists the batch's columns.
func (b *Batch) Columns() []schemas.Column {
	columns := make([]schemas.Column, len(b.Vectors))
	for i := range b.Vectors {
		columns[i] = b.Vectors[i].Column
	}
	return columns
}

// Extend adds all the rows of a batch that has the same columns.
func (b *Batch) Extend(more *Batch) {
	for c := range b.Vectors {
		b.Vectors[c].extend(&more.Vectors[c])
	}
}

// Concat joins batches that have the same columns. One batch is returned as it is.
func Concat(batches []*Batch) *Batch {
	if len(batches) == 1 {
		return batches[0]
	}
	all := NewBatch(batches[0].Columns())
	for _, b := range batches {
		all.Extend(b)
	}
	return all
}
