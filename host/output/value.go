package output

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

// appendValue spells a value that is not NULL. Only text can need quoting or escapes, and bytes a backslash.
func appendValue(text []byte, v *rows.Vector, i int) []byte {
	switch v.Kind {
	case rows.Text:
		return append(text, v.Bytes(i)...)
	case rows.Int64:
		return strconv.AppendInt(text, v.Word(i), 10)
	case rows.Float64:
		return appendFloat(text, v.Float(i))
	case rows.TimestampTZ:
		return v.Time(i).AppendFormat(text, time.RFC3339Nano)
	case rows.Timestamp: // package time is several times quicker with this layout than with any other
		return bytes.TrimSuffix(v.Time(i).AppendFormat(text, time.RFC3339Nano), []byte("Z"))
	}
	return append(text, v.Format(i)...)
}

// appendFloat gives the fewest digits that read back as f. It takes an exponent
// where PostgreSQL does, so that padding zeros never pass for exact digits.
func appendFloat(text []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	case size != 0 && size < 1e-4 || size >= 1e15:
		return strconv.AppendFloat(text, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(text, f, 'f', -1, 64)
}
