package schemas

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	daysPattern   = regexp.MustCompile(`^(\d{1,5})d(.*)$`)
	monthsPattern = regexp.MustCompile(`^[\d. ]+M *$`)
)

// ParseDuration reads a Go duration that may start with whole days, such as 90s, 1h30m or 30d.
func ParseDuration(text string) (time.Duration, error) {
	if monthsPattern.MatchString(text) { // as a retention, the wrong guess would purge nearly everything
		return 0, fmt.Errorf("%q could mean minutes or months; write minutes as 5m and months in days, as 90d", text)
	}
	var days time.Duration
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := daysPattern.FindStringSubmatch(rest); match != nil {
		n, _ := strconv.Atoi(match[1])
		days, rest = time.Duration(n)*day, "0s"+match[2]
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days+d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write a number and its unit, such as 30s, 5m, 2h or 30d", text)
	}
	return days + d, nil
}

// FormatDuration writes d as a user would type it.
func FormatDuration(d time.Duration) string {
	if d >= 2*day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a count; an int64 watermark counts its overlap in ids, such as 1000", text)
	}
	return n, nil
}
