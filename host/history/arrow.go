package history

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tidemark/tidemark/schemas/rows"
)

// appendArrow adds row i of an array of any flat type, if the vector can hold it exactly.
func appendArrow(v *rows.Vector, from arrow.Array, i int, zoneless bool) error {
	if from.IsNull(i) || from.DataType().ID() == arrow.NULL {
		v.AppendNull()
		return nil
	}
	var err error
	switch a := from.(type) {
	case *array.Dictionary:
		return appendArrow(v, a.Dictionary(), a.GetValueIndex(i), zoneless)
	case *array.Boolean:
		err = v.ConvertBool(a.Value(i))
	case *array.Int64:
		err = v.ConvertInt(a.Value(i))
	case *array.Int32:
		err = v.ConvertInt(int64(a.Value(i)))
	case *array.Float64:
		err = v.ConvertFloat(a.Value(i))
	case *array.Decimal128:
		n, scale := a.Value(i), a.DataType().(*arrow.Decimal128Type).Scale
		if v.Kind == rows.Decimal && v.Scale == scale && n.FitsInPrecision(v.Precision) {
			v.AppendDecimal(n)
			return nil
		}
		return appendSpelt(v, rows.FormatDecimal(n.BigInt(), int(scale)))
	case *array.Decimal256:
		return appendSpelt(v, rows.FormatDecimal(a.Value(i).BigInt(), int(a.DataType().(*arrow.Decimal256Type).Scale)))
	case *array.Timestamp:
		stamps := a.DataType().(*arrow.TimestampType)
		t := a.Value(i).ToTime(stamps.Unit)
		if v.Kind == rows.Timestamp && stamps.TimeZone != "" && !zoneless {
			return zonedMisfit(t.Format(time.RFC3339Nano))
		}
		err = v.ConvertTime(t)
	case interface{ Value(int) []byte }:
		err = v.ConvertBytes(a.Value(i))
	default:
		return appendSpelt(v, from.ValueStr(i))
	}
	if err != nil {
		return misfit(v, from.ValueStr(i))
	}
	return nil
}

func appendSpelt(v *rows.Vector, text string) error {
	if v.ConvertString(text) != nil {
		return misfit(v, text)
	}
	return nil
}
