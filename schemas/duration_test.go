package schemas_test

import (
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

func TestDurations(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"90s": "1m30s", "1.5h": "1h30m", "60m": "1h", "1d": "24h", "30D": "30d", "1d 12h": "36h", "2 h": "2h", "1H30M": "1h30m", "0": "0s", "250ms": "250ms",
		"": refused, "60": refused, "-1m": refused, "1d-1h": refused, "6M": refused, "1w": refused, "1d5": refused, "999999d": refused, "99999d2000000h": refused,
	} {
		got := refused
		if d, err := schemas.ParseDuration(text); err == nil {
			got = schemas.FormatDuration(d)
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"30d", "1d1h0m10s", "1.5µs", "99999d1h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := schemas.ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := schemas.ParseDuration(schemas.FormatDuration(d)); d < 0 || again != d || err != nil {
			t.Errorf("%q is %v, written %q, read again as %v, %v", text, d, schemas.FormatDuration(d), again, err)
		}
	})
}
