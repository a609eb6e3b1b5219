package storage

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Quote makes an SQL identifier of a name.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// SQLType spells a column type as both databases accept it.
func SQLType(t schemas.Type) string {
	if name, ok := map[schemas.Type]string{schemas.Bool: "boolean", schemas.Int64: "bigint", schemas.Float64: "double precision", schemas.Bytes: "bytea"}[t]; ok {
		return name
	}
	return string(t.Canonical())
}

// Definitions lists columns as CREATE TABLE does.
func Definitions(columns []schemas.Column) string {
	return joinEach(columns, ", ", func(c schemas.Column) string { return Quote(c.Name) + " " + SQLType(c.Type) })
}

// KeylessSQL is true of a row with a NULL in its key. Prefix is a table's alias and a dot, or empty.
func KeylessSQL(d *schemas.Declaration, prefix string) string {
	return "(" + joinEach(d.Key, " OR ", func(name string) string { return prefix + Quote(name) + " IS NULL" }) + ")"
}

// DatabaseSQL is a row's database, in a form that an index can match though it may be NULL.
func DatabaseSQL(d *schemas.Declaration, prefix string) string {
	return "coalesce(" + prefix + Quote(d.PerDatabase) + ", '')"
}

// FoundByStamp reports whether a table's old rows are found by their watermark column, which has an index anyway.
// An event is nearly always stamped before it is collected, and a second full index would cost a third more to write.
func FoundByStamp(d *schemas.Declaration) bool {
	return d.Kind == schemas.Events && d.TypeOf(d.Watermark.Column) == schemas.TimestampTZ && d.PerDatabase == "" && len(d.Rollup) == 0
}

// StampedLaterSQL is true of the few rows of such a table that are not stamped by their collection time.
func StampedLaterSQL(d *schemas.Declaration) string {
	return "(" + Quote(d.Watermark.Column) + " <= collection_time) IS NOT TRUE"
}

// CollectedBeforeSQL is true of the rows that were collected before a time, in a form that the table's indexes serve.
func CollectedBeforeSQL(d *schemas.Declaration, before time.Time) string {
	old := "collection_time < " + timeLiteral(before)
	if !FoundByStamp(d) {
		return old
	}
	return fmt.Sprintf("(%s < %s AND %s OR %s AND %[3]s)", Quote(d.Watermark.Column), timeLiteral(before), old, StampedLaterSQL(d))
}

func joinEach[T any](items []T, separator string, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, separator)
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// nameLiteral is for a collector's or a table's name, which holds nothing that needs escaping.
func nameLiteral(name string) string { return "'" + strings.ReplaceAll(name, "'", "''") + "'" }

func pointLiteral(p watermark.Point, frame watermark.Frame) string {
	if frame == watermark.NoFrame {
		return fmt.Sprintf("CAST('%d' AS bigint)", p)
	}
	text := frame.Format(min(max(p, rows.MinTime), rows.MaxTime))
	if frame == watermark.UTC {
		return "CAST('" + text + "' AS timestamptz)"
	}
	return "CAST('" + text + "' AS timestamp)"
}

func timeLiteral(t time.Time) string { return pointLiteral(watermark.At(t), watermark.UTC) }

// point scans a time or an id. NULL is [watermark.None].
type point watermark.Point

func (p *point) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*p = point(watermark.None)
	case int64:
		*p = point(value)
	case time.Time:
		*p = point(watermark.At(value))
	default: // another writer's "infinity"
		*p = math.MaxInt64
	}
	return nil
}

func (p point) time() time.Time {
	if watermark.Point(p) == watermark.None {
		return time.Time{}
	}
	return watermark.Point(p).Time()
}

// columns makes a list of "name type" pairs.
func columns(definitions ...string) []schemas.Column {
	list := make([]schemas.Column, len(definitions))
	for i, definition := range definitions {
		name, t, _ := strings.Cut(definition, " ")
		list[i] = schemas.Column{Name: name, Type: schemas.Type(t)}
	}
	return list
}
