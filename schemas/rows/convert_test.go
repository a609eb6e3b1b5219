package rows

import (
	"math"
	"math/big"
	"regexp"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
)

func vectorOf(columnType schemas.Type) *Vector {
	return new(NewVector(schemas.Column{Name: "v", Type: columnType}))
}

func TestAppendIsExactOrRefused(t *testing.T) {
	const refused = "refused"
	tokyo := time.Date(2026, 11, 1, 9, 30, 0, 999_999_999, time.FixedZone("", 9*3600))
	for _, c := range []struct {
		columnType schemas.Type
		value      any
		want       string
	}{
		{"bool", 1, "true"}, {"bool", "f", "false"}, {"bool", 2, refused},
		{"int64", uint64(math.MaxInt64), "9223372036854775807"}, {"int64", uint64(math.MaxInt64) + 1, refused},
		{"int64", -9223372036854775808.0, "-9223372036854775808"}, {"int64", 9223372036854775808.0, refused},
		{"int64", "1.20e2", "120"}, {"int64", 0.5, refused}, {"int64", math.NaN(), refused}, {"int64", "", refused},
		{"float64", int64(1) << 60, "1.152921504606847e+18"}, {"float64", int64(1)<<53 + 1, refused},
		{"float64", "0e-999", "0"}, {"float64", "1e-999", refused}, {"float64", "0x10p0", refused},
		{"decimal(4,2)", "-.5", "-0.50"}, {"decimal(4,2)", "+099.9900", "99.99"}, {"decimal(4,2)", 1e-2, "0.01"},
		{"decimal(4,2)", 100, refused}, {"decimal(4,2)", "0.001", refused}, {"decimal(4,2)", "1,5", refused}, {"decimal(4,2)", math.Inf(1), refused},
		{"text", 1.5, "1.5"}, {"text", nil, "NULL"}, {"text", struct{}{}, refused},
		{"timestamptz", tokyo, "2026-11-01T00:30:00.999999Z"}, {"timestamp", tokyo, "2026-11-01T09:30:00.999999"},
		{"timestamptz", Local(tokyo), "2026-11-01T09:30:00.999999Z"},
		{"timestamptz", time.Unix(0, -1), "1969-12-31T23:59:59.999999Z"},
		{"timestamptz", "2026-11-01 01:30:00.1234567 -04:00", "2026-11-01T05:30:00.123456Z"},
		{"timestamptz", time.Time{}, "0001-01-01T00:00:00Z"}, {"timestamptz", time.Time{}.Add(-1), refused},
		{"timestamp", "2026-11-01T01:30Z", refused}, {"timestamp", "01/02/2026", refused},
	} {
		v, got := vectorOf(c.columnType), refused
		if v.Append(c.value) == nil {
			got = v.Format(0)
		} else if v.Len() != 0 {
			t.Errorf("%s kept part of %v", c.columnType, c.value)
		}
		if got != c.want {
			t.Errorf("%s from %#v: got %s, want %s", c.columnType, c.value, got, c.want)
		}
	}
}

func TestNumbersConvertFromBytesWithoutAllocating(t *testing.T) {
	for _, columnType := range []schemas.Type{"decimal(18,2)", "float64"} {
		v, text := vectorOf(columnType), []byte("-12345.60")
		if n := testing.AllocsPerRun(100, func() { v.Reset(); _ = v.ConvertBytes(text) }); n != 0 || v.Len() != 1 {
			t.Errorf("%s: %v allocations, %d values", columnType, n, v.Len())
		}
	}
}

var plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

func FuzzConvertString(f *testing.F) {
	for _, seed := range []string{"-1.50", "1e3", "9223372036854775808", "99999999999999999999999999.999999999999", "NaN", "t", "1969-12-31 23:59:59.9999999+05:45"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, columnType := range []schemas.Type{"bool", "int64", "float64", "decimal", "decimal(5,2)", "decimal(38,0)", "timestamp", "timestamptz"} {
			v := vectorOf(columnType)
			err := v.ConvertString(text)
			if err == nil && (v.ConvertString(v.Format(0)) != nil || !v.Equal(0, v, 1)) {
				t.Errorf("%s does not read back its own %s", columnType, v.Format(0))
			}
			if v.Kind != Decimal || !plainNumber.MatchString(text) {
				continue
			}
			// math/big is the judge of what fits.
			power := func(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
			exact, _ := new(big.Rat).SetString(text)
			exact.Mul(exact, new(big.Rat).SetInt(power(v.Scale)))
			if fits := exact.IsInt() && exact.Num().CmpAbs(power(v.Precision)) < 0; fits != (err == nil) || fits && exact.Num().Cmp(v.Decimal(0).BigInt()) != 0 {
				t.Errorf("%s from %q: fits = %v, error = %v", columnType, text, fits, err)
			}
		}
	})
}
