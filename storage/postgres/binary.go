package postgres

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

var be = binary.BigEndian

var numericPlan = pgtype.NumericCodec{}.PlanEncode(nil, pgtype.NumericOID, pgtype.BinaryFormatCode, pgtype.Numeric{})

// appendValue adds a length and a value in PostgreSQL's binary form, which COPY and arrays share.
func appendValue(out []byte, v *rows.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(out, 0xff, 0xff, 0xff, 0xff)
	}
	switch v.Kind {
	case rows.Int64, rows.Float64:
		return be.AppendUint64(append(out, 0, 0, 0, 8), uint64(v.Word(row)))
	case rows.Timestamp, rows.TimestampTZ:
		return be.AppendUint64(append(out, 0, 0, 0, 8), uint64(v.Word(row)-pgurl.Epoch))
	case rows.Bool:
		return append(out, 0, 0, 0, 1, byte(v.Word(row)))
	case rows.Decimal:
		at := len(out)
		out, _ = numericPlan.Encode(pgtype.Numeric{Int: v.Decimal(row).BigInt(), Exp: -v.Scale, Valid: true}, append(out, 0, 0, 0, 0)) // 38 digits always fit
		be.PutUint32(out[at:], uint32(len(out)-at-4))
		return out
	}
	value := v.Bytes(row)
	return append(be.AppendUint32(out, uint32(len(value))), value...)
}

var typeOIDs = [...]struct{ element, array uint32 }{
	rows.Bool:        {pgtype.BoolOID, pgtype.BoolArrayOID},
	rows.Int64:       {pgtype.Int8OID, pgtype.Int8ArrayOID},
	rows.Float64:     {pgtype.Float8OID, pgtype.Float8ArrayOID},
	rows.Decimal:     {pgtype.NumericOID, pgtype.NumericArrayOID},
	rows.Text:        {pgtype.TextOID, pgtype.TextArrayOID},
	rows.Bytes:       {pgtype.ByteaOID, pgtype.ByteaArrayOID},
	rows.Timestamp:   {pgtype.TimestampOID, pgtype.TimestampArrayOID},
	rows.TimestampTZ: {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
}

// withIncoming passes a statement's incoming rows as one array for each column. A temporary table would bloat the catalog.
func withIncoming(statement storage.Statement) (sql string, arrays [][]byte, oids []uint32) {
	b := statement.Incoming
	if b == nil {
		return statement.SQL, nil, nil
	}
	var names, params []string
	for c := range b.Vectors {
		v := &b.Vectors[c]
		array := make([]byte, 0, 20+v.Size()+4*v.Len())
		for _, word := range []uint32{1, 1, typeOIDs[v.Kind].element, uint32(v.Len()), 1} { // dimensions, may hold NULLs, type, length, first index
			array = be.AppendUint32(array, word)
		}
		for row := range v.Len() {
			array = appendValue(array, v, row)
		}
		arrays, oids = append(arrays, array), append(oids, typeOIDs[v.Kind].array)
		names, params = append(names, storage.Quote(v.Name)), append(params, fmt.Sprintf("$%d", c+1))
	}
	return fmt.Sprintf("WITH %s (%s) AS (SELECT * FROM unnest(%s)) %s", storage.Incoming, strings.Join(names, ", "), strings.Join(params, ", "), statement.SQL), arrays, oids
}

// copyStream reads as the binary COPY data of some segments.
type copyStream struct {
	segments []storage.Segment
	row      int    // the next of segments[0]
	prefix   []byte // starts each row of segments[0]
	pending  []byte // encoded, but too long for the last read
	ended    bool
}

func newCopyStream(segments []storage.Segment) *copyStream {
	return &copyStream{segments: segments, pending: []byte("PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")}
}

// Read encodes straight into p. Only a row that does not fit goes by way of pending.
func (s *copyStream) Read(p []byte) (int, error) {
	n := copy(p, s.pending)
	if s.pending = s.pending[n:]; len(s.pending) > 0 {
		return n, nil
	}
	for n < len(p) && !s.ended {
		row := s.appendNext(p[n:n:len(p)])
		if len(row) > len(p)-n {
			s.pending = row[copy(p[n:], row):]
			return len(p), nil
		}
		n += len(row)
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// appendNext adds the next row, or the trailer.
func (s *copyStream) appendNext(out []byte) []byte {
	for ; len(s.segments) > 0; s.segments, s.row = s.segments[1:], 0 {
		segment := &s.segments[0]
		vectors := segment.Batch.Vectors
		if s.row == 0 {
			s.startSegment(segment)
		}
		for count := segment.Batch.Len(); s.row < count; {
			row := s.row
			if s.row++; segment.Has(row) {
				out = append(out, s.prefix...)
				for c := range vectors {
					out = appendValue(out, &vectors[c], row)
				}
				return out
			}
		}
	}
	s.ended = true
	return append(out, 0xff, 0xff)
}

func (s *copyStream) startSegment(segment *storage.Segment) {
	var shared []rows.Vector
	if segment.Shared != nil {
		shared = segment.Shared.Vectors
	}
	s.prefix = be.AppendUint16(s.prefix[:0], uint16(len(shared)+len(segment.Batch.Vectors)))
	for c := range shared {
		s.prefix = appendValue(s.prefix, &shared[c], 0)
	}
}
