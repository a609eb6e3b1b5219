package postgres

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
)

// layout says how to copy a query's result into the declared columns.
type layout struct {
	fields   []pgconn.FieldDescription
	formats  []int16 // by result column
	sources  []int   // by declared column: its result column, or -1
	decoders []decoder
	query    *query
	sql      string
	// target is the server as it was when the query was chosen.
	target schemas.Target
	// zonelessStamp: the UTC watermark or twin is a table's column of type timestamp.
	zonelessStamp bool
}

// decoder appends one value as the server sent it.
type decoder func(v *rows.Vector, raw []byte) error

func newLayout(d *sdk.Declaration, database string, fields []pgconn.FieldDescription) (*layout, error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	sources, err := rows.Match(d, database, names)
	if err != nil {
		return nil, err
	}
	l := &layout{fields: fields, formats: make([]int16, len(fields)), sources: sources, decoders: make([]decoder, len(sources))}
	for i, source := range sources {
		if source < 0 {
			continue
		}
		column, field := d.Columns[i], fields[source]
		kind := rows.NewVector(column).Kind
		if kind == rows.Timestamp && field.DataTypeOID == pgtype.TimestamptzOID {
			return nil, sdk.Errorf(sdk.Data, "column %q is declared timestamp, a wall clock, but the result is an instant; declare it timestamptz, or select it AT TIME ZONE a zone", column.Name)
		}
		if column.Name == cmp.Or(d.Watermark.UTCTwin, d.Watermark.Column) {
			l.zonelessStamp = field.DataTypeOID != pgtype.TimestamptzOID && field.TableOID != 0
		}
		// The server spells any type as text, and text converts to any column that can hold it.
		l.decoders[i] = (*rows.Vector).ConvertBytes
		wantsDigits := kind == rows.Text && field.DataTypeOID != pgtype.BoolOID || kind == rows.Decimal && field.DataTypeOID == pgtype.Float4OID
		if decode := binaryDecoders[field.DataTypeOID]; decode != nil && !wantsDigits {
			l.decoders[i], l.formats[source] = decode, pgx.BinaryFormatCode
		}
	}
	return l, nil
}

func (l *layout) copy(result *pgconn.ResultReader, database string, into sink) error {
	same := func(a, b pgconn.FieldDescription) bool { return a.Name == b.Name && a.DataTypeOID == b.DataTypeOID }
	if fields := result.FieldDescriptions(); len(fields) > 0 && !slices.EqualFunc(fields, l.fields, same) {
		return errStaleLayout
	}
	vectors := into.Vectors()
	for result.NextRow() {
		values := result.Values()
		for i, source := range l.sources {
			if source < 0 {
				vectors[i].AppendString(database)
			} else if raw := values[source]; raw == nil {
				vectors[i].AppendNull()
			} else if err := l.decoders[i](&vectors[i], raw); err != nil {
				into.Misfit(i, err)
			}
		}
		if err := into.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

var be = binary.BigEndian

var binaryDecoders = map[uint32]decoder{
	pgtype.BoolOID: func(v *rows.Vector, raw []byte) error { return v.ConvertBool(raw[0] != 0) },
	pgtype.Int2OID: func(v *rows.Vector, raw []byte) error { return v.ConvertInt(int64(int16(be.Uint16(raw)))) },
	pgtype.Int4OID: func(v *rows.Vector, raw []byte) error { return v.ConvertInt(int64(int32(be.Uint32(raw)))) },
	pgtype.Int8OID: func(v *rows.Vector, raw []byte) error { return v.ConvertInt(int64(be.Uint64(raw))) },
	pgtype.Float4OID: func(v *rows.Vector, raw []byte) error {
		return v.ConvertFloat(float64(math.Float32frombits(be.Uint32(raw))))
	},
	pgtype.Float8OID:      func(v *rows.Vector, raw []byte) error { return v.ConvertFloat(math.Float64frombits(be.Uint64(raw))) },
	pgtype.TimestampOID:   func(v *rows.Vector, raw []byte) error { return appendTime(v, int64(be.Uint64(raw))) },
	pgtype.TimestamptzOID: func(v *rows.Vector, raw []byte) error { return appendTime(v, int64(be.Uint64(raw))) },
	pgtype.DateOID: func(v *rows.Vector, raw []byte) error {
		const farthestDay = 4_000_000 // past the year 9999, and short of overflow
		return appendTime(v, min(max(int64(int32(be.Uint32(raw))), -farthestDay), farthestDay)*86_400_000_000)
	},
	pgtype.ByteaOID: func(v *rows.Vector, raw []byte) error {
		if v.Kind != rows.Bytes {
			return v.ConvertString(`\x` + hex.EncodeToString(raw))
		}
		v.AppendBytes(raw)
		return nil
	},
}

// appendTime takes microseconds since PostgreSQL's epoch.
func appendTime(v *rows.Vector, micros int64) error {
	switch {
	case v.Kind != rows.Timestamp && v.Kind != rows.TimestampTZ:
		return errors.New("type " + string(v.Type) + " cannot hold a time")
	case micros < rows.MinTime-pgurl.Epoch || micros > rows.MaxTime-pgurl.Epoch:
		return errors.New("the time is infinite, or outside the years 1 to 9999")
	}
	v.AppendWord(micros + pgurl.Epoch)
	return nil
}
