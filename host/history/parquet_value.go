package history

import (
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tidemark/tidemark/schemas/rows"
)

// appendParquet adds a value of a flat column, if the vector can hold it exactly. Logical is nil for a bare physical type.
func appendParquet(v *rows.Vector, value parquet.Value, logical format.LogicalTypeValue) error {
	if value.IsNull() {
		v.AppendNull()
		return nil
	}
	switch logical := logical.(type) {
	case *format.DecimalType:
		return appendDecimal(v, unscaled(value), logical.Scale)
	case *format.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		t := time.Unix(value.Int64()/perSecond, value.Int64()%perSecond*(1e9/perSecond)).UTC()
		if v.Kind == rows.Timestamp && logical.IsAdjustedToUTC {
			return zonedMisfit(t.Format(time.RFC3339Nano))
		}
		return appendStamp(v, t)
	case *format.DateType:
		return appendSpelt(v, time.Unix(int64(value.Int32())*86400, 0).UTC().Format(time.DateOnly))
	case *format.TimeType:
		return appendSpelt(v, time.Time{}.Add(time.Duration(value.Int64())*logical.Unit.Value.Duration()).Format("15:04:05.999999999"))
	case *format.UUIDType:
		if v.Kind != rows.Bytes {
			return appendSpelt(v, uuid.UUID(value.ByteArray()).String())
		}
	case *format.IntType:
		if !logical.IsSigned && value.Kind() == parquet.Int32 {
			value = parquet.Int64Value(int64(value.Uint32()))
		} else if !logical.IsSigned {
			return appendSpelt(v, strconv.FormatUint(value.Uint64(), 10))
		}
	}
	var err error
	switch value.Kind() {
	case parquet.Boolean:
		err = v.ConvertBool(value.Boolean())
	case parquet.Int32:
		err = v.ConvertInt(int64(value.Int32()))
	case parquet.Int64:
		err = v.ConvertInt(value.Int64())
	case parquet.Int96: // nanoseconds into a Julian day, which do not say whether they are an instant
		const unixDay = 2_440_588
		parts := value.Int96()
		return appendStamp(v, time.Unix((int64(parts[2])-unixDay)*86400, int64(parts[1])<<32|int64(parts[0])).UTC())
	case parquet.Float: // as it was typed: 0.1, and not the nearest double to that float
		return appendSpelt(v, strconv.FormatFloat(float64(value.Float()), 'g', -1, 32))
	case parquet.Double:
		if v.ConvertFloat(value.Double()) != nil {
			return misfit(v, strconv.FormatFloat(value.Double(), 'g', -1, 64))
		}
	default:
		err = v.ConvertBytes(value.ByteArray())
	}
	if err != nil {
		return misfit(v, value.String())
	}
	return nil
}

// unscaled reads a decimal's digits, which are an integer or big-endian two's complement.
func unscaled(value parquet.Value) *big.Int {
	switch value.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(value.Int32()))
	case parquet.Int64:
		return big.NewInt(value.Int64())
	}
	digits := value.ByteArray()
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}

func appendDecimal(v *rows.Vector, digits *big.Int, scale int32) error {
	if v.Kind == rows.Decimal && v.Scale == scale && digits.BitLen() < 128 {
		if n := decimal128.FromBigInt(digits); n.FitsInPrecision(v.Precision) {
			v.AppendDecimal(n)
			return nil
		}
	}
	return appendSpelt(v, rows.FormatDecimal(digits, int(scale)))
}

func appendStamp(v *rows.Vector, t time.Time) error {
	if v.ConvertTime(t) != nil {
		return misfit(v, t.Format(time.RFC3339Nano))
	}
	return nil
}

func appendSpelt(v *rows.Vector, text string) error {
	if v.ConvertString(text) != nil {
		return misfit(v, text)
	}
	return nil
}
