package history

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

var (
	// A date in three parts, after any weekday, and the rest.
	datePattern = regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(\d{1,4}|[a-z]{3,9})([-/. ]) *(\d{1,2}|[a-z]{3,9})[-/., ] *(\d{1,4})(?:(?:,? +|T)(.+))?$`)
	// ISO 8601 without punctuation.
	compactPattern = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)(.*))?$`)
	// Hour, minute, second, fraction, AM or PM, and zone.
	clockPattern = regexp.MustCompile(`(?i)^(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([ap]m)? *(z|utc|gmt)? *([+-][\d:]+)?$`)
)

func appendTime(v *rows.Vector, text string, h *habits) error {
	t, zoned, ok := parseISO(text)
	if !ok {
		iso, err := respellTime(text, h)
		if err != nil {
			return err
		}
		if t, zoned, err = rows.ParseTime(iso); err != nil {
			return fmt.Errorf("%.60q is not a time; write it as 2026-11-01 01:30:00, with Z or an offset for an instant", text)
		}
	}
	if zoned && v.Kind == rows.Timestamp {
		return zonedMisfit(text)
	}
	if v.ConvertTime(t) != nil {
		return misfit(v, text)
	}
	return nil
}

func zonedMisfit(value string) error {
	return fmt.Errorf("%.60q is an instant, but the column is a timestamp, the source's wall clock; export it without a zone", value)
}

// parseISO is the quick way for what databases write: package time has a fast path for RFC 3339 alone.
func parseISO(text string) (t time.Time, zoned, ok bool) {
	const date, clock = len(time.DateOnly), len(time.DateTime)
	if len(text) < clock || text[4] != '-' || text[date] != ' ' && text[date] != 'T' {
		return t, false, false
	}
	zone, padding := strings.TrimLeft(text[clock:], ".0123456789"), ""
	switch len(zone) {
	case 0:
		padding = "Z"
	case len("+01"):
		padding = ":00"
	}
	t, err := time.Parse(time.RFC3339, text[:date]+"T"+text[date+1:]+padding)
	return t, zone != "", err == nil
}

// respellTime gives the ISO 8601 form of a time, or the text itself if it knows no better.
func respellTime(text string, h *habits) (string, error) {
	plain := plainSigns.Replace(text)
	if m := compactPattern.FindStringSubmatch(plain); m != nil {
		return fmt.Sprintf("%s-%s-%s %02s:%02s:%02s%s", m[1], m[2], m[3], m[4], m[5], m[6], m[7]), nil
	}
	m := datePattern.FindStringSubmatch(plain)
	if m == nil {
		if point, comma := readings(text); point != "" || comma != "" {
			return "", fmt.Errorf("%.60q is a number, such as a spreadsheet's count of days; format the column as 2026-11-01 01:30:00, and save it again", text)
		}
		return text, nil
	}
	first, second, third := datePart(m[1]), datePart(m[3]), datePart(m[4])
	year, month, day := third, first, second
	h.readUntil(func() bool { return len(m[1]) > 2 || h.dayFirst && h.monthFirst })
	switch {
	case len(m[1]) == 4 && isDigits(m[1]):
		year, month, day = first, second, third
	case len(m[4]) != 4:
		return "", fmt.Errorf("%.60q is ambiguous without a four-digit year; write dates as 2026-11-01", text)
	case !isDigits(m[1]), first == second, second > 12:
	case !isDigits(m[3]), first > 12, m[2] == "." && !h.monthFirst:
		month, day = second, first
	case h.dayFirst == h.monthFirst:
		return "", fmt.Errorf("%.60q is ambiguous: the day or the month may come first, and the other dates do not settle it; write dates as 2026-11-01", text)
	case h.dayFirst:
		month, day = second, first
	}
	return fmt.Sprintf("%04d-%02d-%02d %s", year, month, day, respellClock(cmp.Or(m[5], "0:00"))), nil
}

// datePart is a number or a month's, and 0 for any other word.
func datePart(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(text)) {
			return int(month)
		}
	}
	return 0
}

func respellClock(text string) string {
	m := clockPattern.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	hour, zone := datePart(m[1]), m[7]
	switch half := strings.ToUpper(m[5]); {
	case half != "" && hour > 12:
		return text
	case half == "AM":
		hour %= 12
	case half == "PM":
		hour = hour%12 + 12
	}
	if zone == "" && m[6] != "" {
		zone = "Z"
	}
	return fmt.Sprintf("%02d:%s:%02s.%s0%s", hour, m[2], m[3], m[4], zone)
}

func (h *habits) seeDate(text string) {
	if len(text) > 4 && isDigits(text[:4]) {
		return
	}
	if m := datePattern.FindStringSubmatch(plainSigns.Replace(text)); m != nil && isDigits(m[1]+m[3]) {
		h.dayFirst = h.dayFirst || datePart(m[1]) > 12
		h.monthFirst = h.monthFirst || datePart(m[3]) > 12
	}
}
