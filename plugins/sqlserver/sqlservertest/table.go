package sqlservertest

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/tidemark/tidemark/plugins/sqlserver"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// Row is a statement's values, by the names in its SELECT list. One that it leaves out is NULL.
type Row map[string]any

var builtIns = sync.OnceValue(sqlserver.Collectors)

var declaredTypes = map[schemas.Type]string{
	schemas.Bool: "bit", schemas.Int64: "bigint", schemas.Float64: "float", schemas.Text: "nvarchar",
	schemas.Bytes: "varbinary", schemas.Timestamp: "datetime", schemas.TimestampTZ: "datetimeoffset",
}

var valueTypes = map[reflect.Type]string{
	reflect.TypeFor[bool](): "bit", reflect.TypeFor[int](): "bigint", reflect.TypeFor[int64](): "bigint", reflect.TypeFor[float64](): "float",
	reflect.TypeFor[string](): "nvarchar", reflect.TypeFor[[]byte](): "varbinary", reflect.TypeFor[tdstest.Variant](): "sql_variant",
}

// declaredType is the type for the column of that name in the collector that has the statement's tag.
func (x exchange) declaredType(name string) string {
	i := slices.IndexFunc(builtIns(), func(c sdk.Collector) bool { return c.Name == x.tag })
	if i < 0 {
		return ""
	}
	t := builtIns()[i].TypeOf(name)
	if _, _, isDecimal := t.Digits(); isDecimal {
		return string(t.Canonical())
	}
	return declaredTypes[t]
}

// open starts the result that the statement's SELECT list describes. A type that
// the SQL does not show is that of the example's value, or else the declared one.
func (x exchange) open(example Row) []column {
	columns := x.Catalog.columns(x.request.SQL, x.tag)
	described := make([]string, len(columns))
	for i := range columns {
		c := &columns[i]
		c.sqlType = cmp.Or(c.sqlType, valueTypes[reflect.TypeOf(example[c.name])], x.declaredType(c.name), "datetime")
		described[i] = c.name + " " + c.sqlType
	}
	for name := range example {
		if !slices.ContainsFunc(columns, func(c column) bool { return c.name == name }) {
			panic(fmt.Sprintf("sqlservertest: the statement %s has no column %s", x.tag, name))
		}
	}
	x.Result(described...)
	return columns
}

// table answers with n rows, unless [State.Rows] has others.
func (x exchange) table(n int, row func(i int) Row) error {
	if given, ok := x.Rows[x.tag]; ok {
		n, row = len(given), func(i int) Row { return given[i] }
	}
	var example Row
	if n > 0 {
		example = row(0)
	}
	columns := x.open(example)
	values := make([]any, len(columns))
	for i := range n {
		r := row(i)
		for j, c := range columns {
			values[j] = r[c.name]
		}
		x.Row(values...)
	}
	x.hardRows(columns)
	return nil
}

func (x exchange) rows(rows ...Row) error {
	return x.table(len(rows), func(i int) Row { return rows[i] })
}

// answerAnything is for a statement that the simulation knows nothing of: one row, with a value of each column's type.
func answerAnything(x exchange) error {
	if _, given := x.Rows[x.tag]; given {
		return x.rows()
	}
	columns := x.open(nil)
	values := make([]any, len(columns))
	for i, c := range columns {
		values[i] = x.valuesOf(c)[0]
	}
	x.Row(values...)
	x.hardRows(columns)
	return nil
}

// HardRows is how many rows [State.Hard] adds to a result.
const HardRows = 3

// hardRows adds a row of each column's highest values, one of its lowest, and one of NULLs.
func (x exchange) hardRows(columns []column) {
	if !x.Hard {
		return
	}
	for _, which := range []int{1, 2} {
		values := make([]any, len(columns))
		for i, c := range columns {
			values[i] = x.valuesOf(c)[which]
		}
		x.Row(values...)
	}
	x.Row(make([]any, len(columns))...)
}

// valuesOf gives a plain value of a column's type, and two hard ones.
func (x exchange) valuesOf(c column) [3]any {
	second := x.now().Add(-time.Minute).Truncate(time.Second)
	var precision, scale int
	if _, err := fmt.Sscanf(c.sqlType, "decimal(%d,%d)", &precision, &scale); err == nil {
		nines := strings.Repeat("9", precision-scale) + "." + strings.Repeat("9", scale)
		return [3]any{"0", nines, "-" + nines}
	}
	const awkward = "Ünï'\"<&>\x00😀 "
	if _, err := fmt.Sscanf(c.sqlType, "nvarchar(%d)", &precision); err == nil {
		return [3]any{c.name, awkward + strings.Repeat("9", precision-len(utf16.Encode([]rune(awkward)))), ""}
	}
	switch c.sqlType {
	case "bit":
		return [3]any{false, true, false}
	case "tinyint":
		return [3]any{1, math.MaxUint8, 0}
	case "smallint":
		return [3]any{1, math.MaxInt16, math.MinInt16}
	case "int":
		return [3]any{1, math.MaxInt32, math.MinInt32}
	case "bigint":
		return [3]any{1, int64(math.MaxInt64), int64(math.MinInt64)}
	case "real", "float":
		return [3]any{1.5, float64(math.MaxFloat32), -0.1}
	case "money":
		return [3]any{"1", "922337203685477.5807", "-922337203685477.5808"}
	case "uniqueidentifier":
		return [3]any{"00000000-0000-0000-0000-000000000001", "00112233-4455-6677-8899-aabbccddeeff", "ffffffff-ffff-ffff-ffff-ffffffffffff"}
	case "nvarchar":
		return [3]any{c.name, awkward + strings.Repeat(strconv.Itoa(len(c.name)), 9000), ""}
	case "varbinary":
		return [3]any{[]byte{1}, slices.Repeat([]byte{0xff}, 64), []byte{}}
	case "sql_variant":
		return [3]any{tdstest.Variant{Type: "int", Value: 1}, tdstest.Variant{Type: "bigint", Value: int64(math.MaxInt64)}, tdstest.Variant{Type: "int", Value: math.MinInt32}}
	}
	return [3]any{second, second.Add(3_333_333), second.Add(6_666_667)} // which a datetime shows as .003 and .007
}
