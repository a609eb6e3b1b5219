package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tidemark/tidemark/schemas"
)

// Decode reads an Arrow IPC stream from a plugin as batches of d's columns, fit to store:
// times are floored to microseconds, and NUL and invalid UTF-8 have become U+FFFD.
// In a run that fans out, database fills the per_database column. Errors have class data.
// The batches take over the stream's memory.
func Decode(d *schemas.Declaration, database string, stream []byte) ([]*Batch, error) {
	return new(Decoder).Decode(d, database, stream)
}

// Decoder is [Decode] for one stream after another, all of one declaration: it reads a schema again only if that has changed.
// The zero value is ready.
type Decoder struct {
	messages messages
	reader   *ipc.Reader
	schema   []byte   // the message that reader began with
	names    []string // of its fields
	// sources is the last answer of [Match], and fanned says whether it was for a database.
	sources []int
	fanned  bool
	empty   []Vector
}

func (dec *Decoder) open(stream []byte) (err error) {
	if rest, same := bytes.CutPrefix(stream, dec.schema); same && dec.reader != nil {
		dec.messages.rest = rest
		return dec.reader.ContinueFromMessageReader(&dec.messages)
	}
	dec.messages.rest = stream
	if dec.reader, err = ipc.NewReaderFromMessageReader(&dec.messages); err != nil {
		return err
	}
	dec.schema, dec.names, dec.sources = bytes.Clone(stream[:len(stream)-len(dec.messages.rest)]), nil, nil
	for _, field := range dec.reader.Schema().Fields() {
		dec.names = append(dec.names, field.Name)
	}
	return nil
}

// Decode is as the function [Decode].
func (dec *Decoder) Decode(d *schemas.Declaration, database string, stream []byte) (batches []*Batch, err error) {
	defer func() {
		if r := recover(); r != nil { // Arrow trusts the lengths in a stream
			err = fmt.Errorf("the plugin sent a malformed Arrow batch: %v", r)
		}
		if dec.messages.rest = nil; err != nil {
			dec.reader, batches, err = nil, nil, &schemas.Error{Class: schemas.Data, Err: err}
		}
	}()
	if err := dec.open(stream); err != nil {
		return nil, fmt.Errorf("the plugin sent a batch that is no Arrow IPC stream: %w", err)
	}
	reader := dec.reader
	if fans := database != ""; dec.sources == nil || dec.fanned != fans {
		dec.fanned, dec.empty = fans, NewBatch(d.Columns).Vectors
		dec.sources, err = Match(d, database, dec.names)
	}
	for err == nil && reader.Next() {
		record := reader.RecordBatch()
		if n := record.NumRows(); n < 0 || n > 8*int64(len(stream)) {
			return nil, errors.New("the plugin sent a batch with more rows than bytes")
		} else if n > 0 {
			b := &Batch{Vectors: slices.Clone(dec.empty)}
			batches, err = append(batches, b), b.adopt(d, database, record, dec.sources)
		}
	}
	if err == nil && reader.Err() != nil {
		err = fmt.Errorf("the plugin sent a malformed Arrow batch: %w", reader.Err())
	}
	return batches, err
}

// Match finds each declared column among a result's names, in any letter case.
// It gives -1 for the per_database column of a run that fans out, which the host fills.
func Match(d *schemas.Declaration, database string, names []string) ([]int, error) {
	sources := make([]int, len(d.Columns))
	for i, column := range d.Columns {
		same := func(name string) bool { return strings.EqualFold(name, column.Name) }
		switch sources[i] = slices.IndexFunc(names, same); {
		case database != "" && column.Name == d.PerDatabase:
			sources[i] = -1
		case sources[i] < 0:
			return nil, schemas.Errorf(schemas.Data, "the result has no column %q, only %s; select it, or name it with AS", column.Name, strings.Join(names, ", "))
		case slices.ContainsFunc(names[sources[i]+1:], same):
			return nil, schemas.Errorf(schemas.Data, "the result has two columns named %q; rename one with AS", column.Name)
		}
	}
	return sources, nil
}

func (b *Batch) adopt(d *schemas.Declaration, database string, record arrow.RecordBatch, sources []int) error {
	n := int(record.NumRows())
	for i, source := range sources {
		if v := &b.Vectors[i]; source < 0 {
			for range n {
				v.AppendString(database)
			}
		} else if err := v.adopt(record.Column(source), n); err != nil {
			return err
		}
	}
	for i := range b.Vectors {
		if row := b.Vectors[i].firstOutOfRange(); row >= 0 {
			v := &b.Vectors[i]
			return b.Misfit(d, row, i, v.misfit(v.Format(row)))
		}
	}
	return nil
}

// Misfit is the error for a value that its column cannot hold. It names the column and the row's key.
func (b *Batch) Misfit(d *schemas.Declaration, row, column int, cause error) error {
	var key []int
	for _, name := range d.Key {
		key = append(key, d.Index(name))
	}
	if key == nil {
		key = []int{0}
	}
	return schemas.Errorf(schemas.Data, "column %q of the row with %s: %w; widen the column's type, or convert the value at the source",
		b.Vectors[column].Name, b.Describe(row, key), cause)
}

// adopt takes over an array's memory where its layout is the vector's own.
func (v *Vector) adopt(a arrow.Array, n int) error {
	stamps, isTime := a.DataType().(*arrow.TimestampType)
	if want := v.arrowType(); !arrow.TypeEqual(a.DataType(), want) && (!isTime || want.ID() != arrow.TIMESTAMP) {
		return fmt.Errorf("column %q is declared %s, but the plugin sent Arrow type %s; send %s", v.Name, v.Type, a.DataType(), want)
	}
	for i := 0; i < n && a.NullN() != 0; i++ {
		if a.IsNull(i) {
			v.setNull(i)
		}
	}
	buffers := a.Data().Buffers()
	switch {
	case v.Kind == Bool:
		for i := range n {
			v.AppendWord(int64(buffers[1].Bytes()[i/8] >> (i % 8) & 1))
		}
	case v.Kind == Decimal:
		v.words = arrow.GetData[int64](buffers[1].Bytes())[: 2*n : 2*n]
	case v.variable():
		v.offsets = arrow.GetData[int32](buffers[1].Bytes())[: n+1 : n+1]
		if buffers[2] != nil {
			v.data = slices.Clip(buffers[2].Bytes())
		}
		if v.offsets[0] < 0 || int(v.offsets[n]) > len(v.data) || !slices.IsSorted(v.offsets) {
			return fmt.Errorf("the plugin sent malformed offsets for column %q", v.Name)
		}
		v.Clean()
	default:
		v.words = arrow.GetData[int64](buffers[1].Bytes())[:n:n]
	}
	if isTime && stamps.Unit != arrow.Microsecond {
		for i, word := range v.words {
			t := arrow.Timestamp(word).ToTime(stamps.Unit)
			if v.words[i] = t.UnixMicro(); t.Year() < 1 || t.Year() > 9999 {
				v.words[i] = MaxTime + 1 // UnixMicro may have wrapped into range
			}
		}
	}
	return nil
}

func (v *Vector) firstOutOfRange() int {
	switch v.Kind {
	case Timestamp, TimestampTZ:
		for i, word := range v.words {
			if (word < MinTime || word > MaxTime) && !v.IsNull(i) {
				return i
			}
		}
	case Decimal:
		for i := range v.Len() {
			if !v.IsNull(i) && !v.Decimal(i).FitsInPrecision(v.Precision) {
				return i
			}
		}
	}
	return -1
}

// Clean turns each NUL and each invalid byte of a text vector into U+FFFD. Neither store can keep them.
func (v *Vector) Clean() {
	if v.Kind != Text || v.isClean() {
		return
	}
	clean := NewVector(v.Column)
	for i := range v.Len() {
		clean.AppendBytes(bytes.Map(func(r rune) rune {
			if r == 0 {
				return utf8.RuneError
			}
			return r
		}, v.Bytes(i)))
	}
	v.offsets, v.data = clean.offsets, clean.data
}

func (v *Vector) isClean() bool {
	// Two broken values can join into one valid character, so each must also start on one.
	for _, offset := range v.offsets {
		if int(offset) < len(v.data) && !utf8.RuneStart(v.data[offset]) {
			return false
		}
	}
	return utf8.Valid(v.data) && bytes.IndexByte(v.data, 0) < 0
}
