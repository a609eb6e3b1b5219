package schemas

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Type is a column's type as a collector file spells it.
type Type string

// The column types. [Decimal] is decimal(38,12); spell others as "decimal(P,S)".
const (
	Bool        Type = "bool"
	Int64       Type = "int64"
	Float64     Type = "float64"
	Decimal     Type = "decimal"
	Text        Type = "text"
	Bytes       Type = "bytes"
	Timestamp   Type = "timestamp"
	TimestampTZ Type = "timestamptz"
)

// Types lists every type, with decimal in its bare form.
var Types = []Type{Bool, Int64, Float64, Decimal, Text, Bytes, Timestamp, TimestampTZ}

const maxPrecision, defaultScale = 38, 12

var decimalPattern = regexp.MustCompile(`^decimal *\( *(\d{1,2}) *(?:, *(\d{1,2}) *)?\)$`)

// DecimalOf spells decimal(precision,scale).
func DecimalOf(precision, scale int) Type {
	return Type(fmt.Sprintf("decimal(%d,%d)", precision, scale))
}

// Digits gives a decimal's precision and scale. For any other type ok is false.
func (t Type) Digits() (precision, scale int, ok bool) {
	if slices.Contains(Types, t) {
		return maxPrecision, defaultScale, t == Decimal
	}
	match := decimalPattern.FindStringSubmatch(string(t))
	if match == nil {
		return 0, 0, false
	}
	precision, _ = strconv.Atoi(match[1])
	scale, _ = strconv.Atoi(match[2]) // decimal(P) has scale 0
	return precision, scale, precision >= 1 && precision <= maxPrecision && scale <= precision
}

// Canonical is the one spelling of t: a decimal gains its precision and scale.
func (t Type) Canonical() Type {
	if precision, scale, ok := t.Digits(); ok {
		return DecimalOf(precision, scale)
	}
	return t
}

// Base is t without a precision and scale, or "" if t is no type.
func (t Type) Base() Type {
	if slices.Contains(Types, t) {
		return t
	}
	if _, _, ok := t.Digits(); ok {
		return Decimal
	}
	return ""
}
