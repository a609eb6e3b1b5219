package sqlserver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
)

const guidType = "UNIQUEIDENTIFIER"

// Copy adds the next result's rows to a run, matching its columns to the declared ones by name.
// The text of the masked columns goes through [Mask].
func (r *Rows) Copy(run *sdk.Run, masked ...string) error {
	if err := r.expectResult(); err != nil {
		return err
	}
	sources, err := rows.Match(run.Declaration(), run.Database, r.names)
	if err != nil {
		return err
	}
	vectors := run.Vectors()
	for r.next() {
		for _, name := range masked {
			if source := sources[run.Declaration().Index(name)]; source >= 0 {
				if text, ok := r.values[source].(string); ok {
					r.values[source] = Mask(text)
				}
			}
		}
		for i, source := range sources {
			if source < 0 {
				vectors[i].AppendString(run.Database)
			} else if err := appendValue(&vectors[i], r.types[source], r.values[source]); err != nil {
				run.Misfit(i, err)
			}
		}
		if err := run.EndRow(); err != nil {
			return err
		}
	}
	return r.err
}

func appendValue(v *rows.Vector, sqlType string, value any) error {
	switch value := value.(type) {
	case []byte:
		return appendBytes(v, sqlType, value)
	case time.Time:
		return appendTime(v, sqlType, value)
	case float64:
		if sqlType == "REAL" && (v.Kind == rows.Text || v.Kind == rows.Decimal) {
			return v.ConvertString(strconv.FormatFloat(value, 'g', -1, 32))
		}
	}
	return v.Append(value)
}

var numberPattern = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// appendBytes takes what the driver hands over as bytes: binary values, GUIDs, and the digits of exact numbers.
func appendBytes(v *rows.Vector, sqlType string, raw []byte) error {
	const guidSize = 16
	variant := sqlType == "SQL_VARIANT" // the driver does not say what a variant holds
	switch {
	case sqlType == "DECIMAL", sqlType == "MONEY", sqlType == "SMALLMONEY", variant && numberPattern.Match(raw), v.Kind == rows.Bytes:
		return v.ConvertBytes(raw)
	case sqlType == guidType:
		return v.ConvertString(guidText(raw))
	case variant && len(raw) == guidSize:
		return errors.New("a sql_variant of 16 bytes may be binary or a uniqueidentifier; CAST it in the query")
	case v.Kind == rows.Text:
		return v.ConvertString(fmt.Sprintf("0x%X", raw))
	}
	return fmt.Errorf("type %s cannot hold a binary value; CAST it in the query", v.Type)
}

// guidText spells a uniqueidentifier, whose first three groups travel with their low byte first.
func guidText(b []byte) string {
	id := uuid.UUID(b)
	slices.Reverse(id[:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id.String()
}

func appendTime(v *rows.Vector, sqlType string, t time.Time) error {
	const clock = "15:04:05.9999999"
	hasOffset := t.Location() != time.UTC // true of a datetimeoffset alone, in a variant too
	switch {
	case sqlType == "TIME":
		return v.ConvertString(t.Format(clock))
	case hasOffset && v.Kind == rows.Timestamp:
		return errors.New("it is declared timestamp, a wall clock, but a datetimeoffset is an instant; declare it timestamptz")
	case v.Kind == rows.Text && sqlType == "DATE":
		return v.ConvertString(t.Format(time.DateOnly))
	case v.Kind == rows.Text && !hasOffset:
		return v.ConvertString(t.Format(time.DateOnly + "T" + clock))
	}
	return v.ConvertTime(t)
}
