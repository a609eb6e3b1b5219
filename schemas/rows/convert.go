package rows

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Times run from the year 1 to 9999, which both stores and RFC 3339 can hold.
const (
	MinTime = -62135596800_000000
	MaxTime = 253402300799_999999
)

// Layouts of times in messages and results.
const (
	LocalLayout = "2006-01-02T15:04:05.999999"
	UTCLayout   = LocalLayout + "Z07:00"
)

// Local is a wall clock: a time whose zone means nothing.
type Local time.Time

// WallClock moves t to UTC and keeps what its clock shows.
func WallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// Append adds a Go value if the column can hold it exactly: nil, a bool, int, int64, uint64,
// float64, string, []byte, time.Time or [Local]. After an error it has added nothing.
func (v *Vector) Append(value any) error {
	switch value := value.(type) {
	case nil:
		v.AppendNull()
		return nil
	case bool:
		return v.ConvertBool(value)
	case int:
		return v.ConvertInt(int64(value))
	case int64:
		return v.ConvertInt(value)
	case uint64:
		return v.ConvertString(strconv.FormatUint(value, 10))
	case float64:
		return v.ConvertFloat(value)
	case string:
		return v.ConvertString(value)
	case []byte:
		return v.ConvertBytes(value)
	case time.Time:
		return v.ConvertTime(value)
	case Local:
		return v.ConvertTime(WallClock(time.Time(value)))
	}
	return v.misfit(fmt.Sprintf("a Go %T", value))
}

func (v *Vector) misfit(value any) error {
	return fmt.Errorf("type %s cannot hold %.80v exactly", v.Type, fmt.Sprint(value))
}

// ConvertBool adds a bool to a bool or text column, or to a number as 0 or 1.
func (v *Vector) ConvertBool(b bool) error {
	switch {
	case v.Kind == Text:
		return v.ConvertString(strconv.FormatBool(b))
	case b:
		return v.ConvertInt(1)
	}
	return v.ConvertInt(0)
}

// ConvertInt adds an integer to any column that can hold it exactly.
func (v *Vector) ConvertInt(n int64) error {
	switch {
	case v.Kind == Int64, v.Kind == Bool && (n == 0 || n == 1):
		v.AppendWord(n)
	case v.Kind == Float64 && n >= -1<<53 && n <= 1<<53:
		v.AppendFloat(float64(n))
	case v.Kind == Float64, v.Kind == Decimal, v.Kind == Text:
		return v.ConvertString(strconv.FormatInt(n, 10))
	default:
		return v.misfit(n)
	}
	return nil
}

// ConvertFloat adds a float to any column that can hold it exactly.
func (v *Vector) ConvertFloat(f float64) error {
	switch {
	case v.Kind == Float64:
		v.AppendFloat(f)
	case v.Kind == Int64 && f == math.Trunc(f) && f >= -1<<63 && f < 1<<63:
		v.AppendWord(int64(f))
	case v.Kind == Decimal, v.Kind == Text:
		return v.ConvertString(strconv.FormatFloat(f, 'g', -1, 64))
	default:
		return v.misfit(f)
	}
	return nil
}

// ConvertTime adds a time, floored to microseconds. A timestamp column takes t's wall clock.
func (v *Vector) ConvertTime(t time.Time) error {
	switch v.Kind {
	case Text:
		return v.ConvertString(t.Format(time.RFC3339Nano))
	case Timestamp:
		t = WallClock(t)
	}
	if s := t.Unix(); v.Kind != Timestamp && v.Kind != TimestampTZ || s < MinTime/1_000_000 || s > MaxTime/1_000_000 {
		return v.misfit(t.Format(time.RFC3339Nano))
	}
	v.AppendWord(t.UnixMicro())
	return nil
}

// ConvertBytes is [Vector.ConvertString] for bytes.
func (v *Vector) ConvertBytes(b []byte) error {
	if v.variable() {
		v.AppendBytes(b)
		return nil
	}
	return v.ConvertString(unsafe.String(unsafe.SliceData(b), len(b))) // it keeps no part of the string
}

// ConvertString adds text, which for other columns must spell a value that they can hold exactly.
func (v *Vector) ConvertString(s string) error {
	ok := true
	switch v.Kind {
	case Text, Bytes:
		v.AppendString(s)
	case Bool:
		b, err := strconv.ParseBool(s)
		if ok = err == nil; ok {
			return v.ConvertBool(b)
		}
	case Int64:
		ok = v.parseInt(s)
	case Float64:
		ok = v.parseFloat(s)
	case Decimal:
		var n decimal128.Num
		if n, ok = parseDecimal(s, v.Precision, v.Scale); ok {
			v.AppendDecimal(n)
		}
	case Timestamp, TimestampTZ:
		t, zoned, err := ParseTime(s)
		if ok = err == nil && (!zoned || v.Kind == TimestampTZ); ok {
			return v.ConvertTime(t)
		}
	}
	if !ok {
		return v.misfit(fmt.Sprintf("%.60q", s))
	}
	return nil
}

func (v *Vector) parseInt(s string) bool {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		whole, ok := parseDecimal(s, 19, 0) // 12.000 and 1e3 are whole too
		if !ok || !whole.BigInt().IsInt64() {
			return false
		}
		n = whole.BigInt().Int64()
	}
	v.AppendWord(n)
	return true
}

// parseFloat takes the nearest float to a fraction, since few fractions have
// an exact one. A whole number must keep every digit: it may be an id.
func (v *Vector) parseFloat(s string) bool {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.ContainsAny(s, "xX_") {
		return false
	}
	if mantissa, _, _ := strings.Cut(strings.ToLower(s), "e"); f == 0 && strings.ContainsAny(mantissa, "123456789") {
		return false // too small
	}
	if math.Abs(f) >= 1<<53 && !strings.ContainsAny(s, ".eEnN") && strconv.FormatFloat(math.Abs(f), 'f', 0, 64) != strings.TrimLeft(s, "+-0") {
		return false
	}
	v.AppendFloat(f)
	return true
}

// parseDecimal gives s times 10 to the scale, if that is whole and has at most precision digits.
func parseDecimal(s string, precision, scale int32) (n decimal128.Num, ok bool) {
	shift := int(scale)
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(s[i+1:], 10, 16)
		if err != nil {
			return n, false
		}
		s, shift = s[:i], shift+int(exponent)
	}
	s, negative := strings.CutPrefix(s, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if whole == "" && fraction == "" {
		return n, false
	}
	place := len(whole) + shift // the power of ten of the digit before
	for _, digits := range [...]string{whole, fraction} {
		for _, digit := range []byte(digits) {
			if place--; digit == '0' {
				continue
			} else if digit < '1' || digit > '9' || place < 0 || place >= int(precision) {
				return n, false
			}
			n = n.Add(decimal128.GetScaleMultiplier(place).Mul(decimal128.FromU64(uint64(digit - '0'))))
		}
	}
	if negative {
		n = n.Negate()
	}
	return n, true
}

// ParseTime reads an ISO 8601 date, or date and time. Without a zone it is UTC and not zoned.
func ParseTime(s string) (t time.Time, zoned bool, err error) {
	const date = len(time.DateOnly)
	text := s
	if len(s) > date+1 && s[date] == ' ' {
		text = s[:date] + "T" + strings.ReplaceAll(s[date+1:], " ", "")
	}
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "", "Z07", "Z0700", "Z07:00:00"} {
			if t, err = time.Parse(time.DateOnly+clock+zone, text); err == nil {
				return t, zone != "", nil
			}
		}
	}
	return t, false, fmt.Errorf("%.60q is not a time; write it as 2026-11-01T01:30:00, with Z or an offset for an instant", s)
}

// Format writes a value as text: times in ISO 8601, bytes in hex after \x, and NULL as NULL.
func (v *Vector) Format(i int) string {
	if v.IsNull(i) {
		return "NULL"
	}
	switch v.Kind {
	case Bool:
		return strconv.FormatBool(v.words[i] != 0)
	case Int64:
		return strconv.FormatInt(v.words[i], 10)
	case Float64:
		return strconv.FormatFloat(v.Float(i), 'g', -1, 64)
	case Decimal:
		return FormatDecimal(v.Decimal(i).BigInt(), int(v.Scale))
	case Bytes:
		return `\x` + hex.EncodeToString(v.Bytes(i))
	case Timestamp:
		return v.Time(i).Format(LocalLayout)
	case TimestampTZ:
		return v.Time(i).Format(UTCLayout)
	}
	return string(v.Bytes(i))
}

// FormatDecimal writes n divided by 10 to the scale, with every digit.
func FormatDecimal(n *big.Int, scale int) string {
	digits, negative := strings.CutPrefix(n.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}
