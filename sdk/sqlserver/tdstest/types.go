package tdstest

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	typeGUID           = 0x24
	typeInt            = 0x26
	typeDate           = 0x28
	typeTime           = 0x29
	typeDateTime2      = 0x2a
	typeDateTimeOffset = 0x2b
	typeVariant        = 0x62
	typeBit            = 0x68
	typeDecimal        = 0x6a
	typeFloat          = 0x6d
	typeMoney          = 0x6e
	typeDateTime       = 0x6f
	typeVarBinary      = 0xa5
	typeNVarChar       = 0xe7
)

const collation = "\x09\x04\xd0\x00\x34" // SQL_Latin1_General_CP1_CI_AS

// Variant is a value of a sql_variant column.
type Variant struct {
	Type  string
	Value any
}

type sqlType struct {
	info    []byte // describes a column
	variant []byte // describes a value inside a sql_variant
	encode  func(any) []byte
}

var types = map[string]sqlType{
	"bit": {[]byte{typeBit, 1}, []byte{0x32, 0}, func(v any) []byte {
		if v.(bool) {
			return []byte{1}
		}
		return []byte{0}
	}},
	"tinyint":  {[]byte{typeInt, 1}, []byte{0x30, 0}, func(v any) []byte { return []byte{byte(reflect.ValueOf(v).Int())} }},
	"smallint": {[]byte{typeInt, 2}, []byte{0x34, 0}, func(v any) []byte { return le.AppendUint16(nil, uint16(reflect.ValueOf(v).Int())) }},
	"int":      {[]byte{typeInt, 4}, []byte{0x38, 0}, func(v any) []byte { return le.AppendUint32(nil, uint32(reflect.ValueOf(v).Int())) }},
	"bigint":   {[]byte{typeInt, 8}, []byte{0x7f, 0}, func(v any) []byte { return le.AppendUint64(nil, uint64(reflect.ValueOf(v).Int())) }},
	"real":     {[]byte{typeFloat, 4}, []byte{0x3b, 0}, func(v any) []byte { return le.AppendUint32(nil, math.Float32bits(float32(v.(float64)))) }},
	"float":    {[]byte{typeFloat, 8}, []byte{0x3e, 0}, func(v any) []byte { return le.AppendUint64(nil, math.Float64bits(v.(float64))) }},
	"money": {[]byte{typeMoney, 8}, []byte{0x3c, 0}, func(v any) []byte {
		n := scaled(v.(string), 4).Int64()
		return le.AppendUint32(le.AppendUint32(nil, uint32(n>>32)), uint32(n))
	}},
	"uniqueidentifier": {[]byte{typeGUID, 16}, []byte{typeGUID, 0}, encodeGUID},
	"date":             {[]byte{typeDate}, []byte{typeDate, 0}, func(v any) []byte { return encodeDateTime2(v)[5:] }},
	"time":             {[]byte{typeTime, 7}, []byte{typeTime, 1, 7}, func(v any) []byte { return encodeDateTime2(v)[:5] }},
	"datetime":         {[]byte{typeDateTime, 8}, []byte{0x3d, 0}, encodeDateTime},
	"datetime2":        {[]byte{typeDateTime2, 7}, []byte{typeDateTime2, 1, 7}, encodeDateTime2},
	"datetimeoffset": {[]byte{typeDateTimeOffset, 7}, []byte{typeDateTimeOffset, 1, 7}, func(v any) []byte {
		_, offset := v.(time.Time).Zone()
		return le.AppendUint16(encodeDateTime2(v.(time.Time).UTC()), uint16(offset/60))
	}},
	"nvarchar":  {[]byte("\xe7\xff\xff" + collation), []byte("\xe7\x07" + collation + "\x40\x1f"), func(v any) []byte { return encodeText(v.(string)) }},
	"varbinary": {[]byte{typeVarBinary, 0xff, 0xff}, []byte{typeVarBinary, 2, 0x40, 0x1f}, func(v any) []byte { return v.([]byte) }},
}

func typeNamed(name string) sqlType {
	var precision, scale byte
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err == nil {
		return sqlType{[]byte{typeDecimal, 17, precision, scale}, []byte{typeDecimal, 2, precision, scale}, func(v any) []byte {
			n := scaled(v.(string), int(scale))
			raw := append(n.FillBytes(make([]byte, 16)), byte(min(n.Sign()+1, 1)))
			slices.Reverse(raw)
			return raw
		}}
	}
	var length uint16
	if _, err := fmt.Sscanf(name, "nvarchar(%d)", &length); err == nil {
		return sqlType{append(le.AppendUint16([]byte{typeNVarChar}, 2*length), collation...), types["nvarchar"].variant, types["nvarchar"].encode}
	}
	if name == "sql_variant" {
		return sqlType{info: le.AppendUint32([]byte{typeVariant}, 8016), encode: func(v any) []byte {
			t := typeNamed(v.(Variant).Type)
			return slices.Concat(t.variant, t.encode(v.(Variant).Value))
		}}
	}
	t, ok := types[name]
	if !ok {
		panic(fmt.Sprintf("tdstest: unknown type %q", name))
	}
	return t
}

// append adds a value after its length, in the form that its type takes.
func (t sqlType) append(b []byte, value any) []byte {
	var raw []byte
	if value != nil {
		raw = t.encode(value)
	}
	switch kind := t.info[0]; {
	case kind == typeVariant:
		return append(le.AppendUint32(b, uint32(len(raw))), raw...)
	case kind != typeNVarChar && kind != typeVarBinary:
		return append(append(b, byte(len(raw))), raw...)
	case le.Uint16(t.info[1:]) != math.MaxUint16 && value == nil: // not a max type
		return le.AppendUint16(b, math.MaxUint16)
	case le.Uint16(t.info[1:]) != math.MaxUint16:
		return append(le.AppendUint16(b, uint16(len(raw))), raw...)
	case value == nil:
		return le.AppendUint64(b, math.MaxUint64)
	}
	if b = le.AppendUint64(b, uint64(len(raw))); len(raw) > 0 {
		b = append(le.AppendUint32(b, uint32(len(raw))), raw...)
	}
	return le.AppendUint32(b, 0)
}

func scaled(number string, scale int) *big.Int {
	whole, fraction, _ := strings.Cut(number, ".")
	n, _ := new(big.Int).SetString(whole+fraction+strings.Repeat("0", scale-len(fraction)), 10)
	return n
}

func encodeGUID(v any) []byte {
	raw, _ := hex.DecodeString(strings.ReplaceAll(v.(string), "-", ""))
	slices.Reverse(raw[:4])
	slices.Reverse(raw[4:6])
	slices.Reverse(raw[6:8])
	return raw
}

// split gives the days since the start of a year, and the time of day, of t's wall clock.
func split(t time.Time, year int) (days int64, clock time.Duration) {
	date := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
	hour, minute, second := t.Clock()
	days = (date.Unix() - time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix()) / 86400
	return days, time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(t.Nanosecond())
}

func encodeDateTime2(v any) []byte {
	days, clock := split(v.(time.Time), 1)
	return append(le.AppendUint64(nil, uint64(clock/100))[:5], le.AppendUint32(nil, uint32(days))[:3]...)
}

// encodeDateTime rounds to the 300ths of a second that a datetime counts.
func encodeDateTime(v any) []byte {
	days, clock := split(v.(time.Time), 1900)
	return le.AppendUint32(le.AppendUint32(nil, uint32(days)), uint32((clock*300+time.Second/2)/time.Second))
}
