package report_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/report"
)

func TestTimesAsTyped(t *testing.T) {
	const york, layout = "America/New_York", "01-02 15:04"
	now := time.Date(2026, time.November, 2, 14, 0, 0, 0, time.UTC) // 09:00 in New York, the day after its clocks went back
	for when, want := range map[report.When]string{
		{}:                                     "11-02 13:00, 11-02 14:00",
		{At: "02:10"}:                          "11-02 01:55, 11-02 02:25",
		{At: "2:10", Zone: york}:               "11-02 06:55, 11-02 07:25",
		{At: " 11:10  PM ", Zone: york}:        "11-02 03:55, 11-02 04:25",
		{At: "02:10", Zone: "+05:30"}:          "11-01 20:25, 11-01 20:55",
		{At: "02:10 UTC", Zone: york}:          "11-02 01:55, 11-02 02:25",
		{At: "13:55"}:                          "11-02 13:40, 11-02 14:00",
		{At: "Yesterday", Zone: york}:          "11-01 04:00, 11-02 05:00",
		{At: "yesterday 02:10", Zone: york}:    "11-01 06:55, 11-01 07:25",
		{From: "23:50", To: "00:20"}:           "11-01 23:50, 11-02 00:20",
		{From: "2026-10-05 02:00", To: "2:30"}: "10-05 02:00, 10-05 02:30",
		{From: "2026-10-05", To: "2026-10-05"}: "10-05 00:00, 10-06 00:00",
		{From: "-2h"}:                          "11-02 12:00, 11-02 14:00",
		{From: "1d ago", To: "+90m"}:           "11-01 14:00, 11-01 15:30",
		{From: "now-7d", To: "now"}:            "10-26 14:00, 11-02 14:00",
		{To: "02:30"}:                          "11-02 01:30, 11-02 02:30",

		{From: "2026-11-01T01:30:00-04:00", To: "2026-11-01T01:30:00.5-0500"}: "11-01 05:30, 11-01 06:30",
		{At: "2026-09-06", Zone: "America/Santiago"}:                          "09-06 04:00, 09-07 03:00", // it has no midnight

		{At: "2am"}:                     "11-02 01:45, 11-02 02:15",
		{At: "23:00 to 01:00"}:          "11-01 23:00, 11-02 01:00",
		{At: "From 09:00 TO now"}:       "11-02 09:00, 11-02 14:00",
		{At: "09:00–09:30"}:             "11-02 09:00, 11-02 09:30",
		{At: "2026-10-30 - 2026-10-31"}: "10-30 00:00, 11-01 00:00",
		{At: "now - 2h"}:                "11-02 11:45, 11-02 12:15",
		{At: "now - 2h to now - 1h"}:    "11-02 12:00, 11-02 13:00",

		{At: "2026-11-01 01:31 -04:00 to 02:00", Zone: york}: "11-01 05:31, 11-01 07:00", // as the page spells a range

		{At: "2"}:                           "is not a time",
		{At: "01:00 to 02:00 to 03:00"}:     "is not a time",
		{At: "yesterday 01:30", Zone: york}: "write 2026-11-01T01:30:00-04:00 for the first, or 2026-11-01T01:30:00-05:00 for the second",
		{From: "2026-11-01T01:50-04:00", To: "01:10", Zone: york}: "2026-11-01 01:10:00 happened twice",
		{At: "2026-03-08 02:10", Zone: york}:                      "never happened",
		{At: "11/01/2026 02:10"}:                                  "is not a time",
		{At: "25:00"}:                                             "is not a time",
		{At: "2026-02-30"}:                                        "is not a time",
		{At: " "}:                                                 "is not a time",
		{From: "-2x"}:                                             "is not a duration",
		{From: "today 15:00"}:                                     "yet to come",
		{From: "-1h", To: "-2h"}:                                  "no later than it starts",
		{At: "02:10", From: "-1h"}:                                "either at, or from and to",
		{Zone: "EST"}:                                             "America/New_York",
		{Zone: "Mars/Olympus"}:                                    "unknown time zone",
	} {
		var got report.Range
		zone, err := report.NamedZone(when.Zone)
		if err == nil {
			got, err = when.Range(zone, now)
		}
		spelt := got.From.UTC().Format(layout) + ", " + got.To.UTC().Format(layout)
		if err != nil {
			spelt = err.Error()
		}
		if !strings.Contains(spelt, want) {
			t.Errorf("%+v\n got %s\nwant %s", when, spelt, want)
		}
	}
}

func TestARepeatedTimeHasTheReadingsThatMakeARange(t *testing.T) {
	zone, _ := report.NamedZone("America/New_York")
	for typed, want := range map[string]string{"01:10 to 01:40": "05:10 05:40 06:10 06:40 ", "00:30 to 01:00": "04:30 05:00 04:30 06:00 ", "01:50-04:00 to 01:10": "05:50 06:10 "} {
		_, err := report.When{At: typed}.Range(zone, time.Date(2026, time.November, 1, 14, 0, 0, 0, time.UTC))
		ambiguous, _ := errors.AsType[report.Ambiguous](err)
		got := ""
		for _, r := range ambiguous.Readings {
			got += r.From.UTC().Format("15:04 ") + r.To.UTC().Format("15:04 ")
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", typed, got, err, want)
		}
	}
}

func FuzzWhen(f *testing.F) {
	f.Add("yesterday 1:30pm", "+2h")
	f.Add("2026-11-01T01:30:00.5-04:00", "3d ago")
	zone, _ := report.NamedZone("America/New_York")
	now := time.Date(2026, time.November, 1, 6, 20, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, from, to string) {
		for _, when := range []report.When{{From: from, To: to}, {At: from}, {At: from + " to " + to}} {
			if r, err := when.Range(zone, now); err == nil && (!r.From.Before(r.To) || r.To.After(now)) {
				t.Errorf("%+v: got %s to %s", when, r.From, r.To)
			}
		}
	})
}
