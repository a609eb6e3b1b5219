package history

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/schemas/rows"
)

// The two ways to write a number: its sign and grouped digits, then its fraction and exponent.
var (
	withPoint = regexp.MustCompile(`^([+-]?(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}))(?:\.(\d*))?([eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^([+-]?(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+))(?:,(\d+))?([eE][+-]?\d+)?$`)

	plainSigns = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2019", "'", "\u2212", "-")
	noGroups   = strings.NewReplacer(",", "", ".", "", "'", "", " ", "")

	// roundedByExcel is how a spreadsheet saves a long number that it shows to six digits.
	roundedByExcel = regexp.MustCompile(`^-?\d(\.\d{1,5})?E\+(1[1-9]|[23]\d)$`)
)

// readings respells a number as Go does, once for each decimal mark; "" where it cannot have that mark.
func readings(text string) (point, comma string) {
	// This only spares the usual spellings the patterns, which are slow.
	switch whole, fraction, found := strings.Cut(strings.TrimPrefix(text, "-"), "."); {
	case !isDigits(whole), found && !isDigits(fraction):
	case !found:
		return text, text
	case len(fraction) != 3, len(whole) > 3, whole[0] == '0':
		return text, ""
	default:
		return text, strings.Replace(text, ".", "", 1)
	}
	text = plainSigns.Replace(text)
	return respell(withPoint, text), respell(withComma, text)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

func respell(pattern *regexp.Regexp, text string) string {
	match := pattern.FindStringSubmatch(text)
	switch {
	case match == nil:
		return ""
	case match[2] == "":
		return noGroups.Replace(match[1]) + match[3]
	}
	return noGroups.Replace(match[1]) + "." + match[2] + match[3]
}

func (h *habits) seeNumber(text string) {
	point, comma := readings(text)
	h.decimalPoint = h.decimalPoint || point != "" && comma == ""
	h.decimalComma = h.decimalComma || comma != "" && point == ""
}

func appendNumber(v *rows.Vector, text string, separator byte, h *habits) error {
	number, comma := readings(text)
	switch {
	case number == "" && comma == "":
		number = text // NaN, Infinity or no number
	case number == "":
		number = comma
	case comma != "" && comma != number:
		usual := func() bool { return h.decimalPoint && number == text && separator == ',' }
		switch h.readUntil(usual); {
		case h.decimalComma && !h.decimalPoint:
			number = comma
		case h.decimalPoint && !h.decimalComma, usual():
		case !h.decimalComma && number == text && separator != ';': // a writer of decimal commas separates by ;
		case !h.decimalComma && v.Kind == rows.Int64 && separator == ',': // a whole number has no fraction
		default:
			return fmt.Errorf("%q is ambiguous in a file with %q between fields: it may be %s or %s, and the other numbers do not settle it; save the file with commas between fields, a decimal point and no thousands separators",
				text, separator, number, comma)
		}
	}
	if v.Kind != rows.Float64 && strings.Contains(number, "E+") && roundedByExcel.MatchString(number) {
		return fmt.Errorf("%q looks rounded by a spreadsheet; format the column as a number with every digit, and save it again", text)
	}
	if v.ConvertString(number) != nil {
		return misfit(v, text)
	}
	return nil
}

func misfit(v *rows.Vector, value string) error {
	return fmt.Errorf("type %s cannot hold %.60q exactly; correct the value, or widen the column's type in the collector", v.Type, value)
}
