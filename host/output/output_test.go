package output_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// columns makes a list of "name type" pairs.
func columns(definitions ...string) (list []schemas.Column) {
	for _, definition := range definitions {
		name, t, _ := strings.Cut(definition, " ")
		list = append(list, schemas.Column{Name: name, Type: schemas.Type(t)})
	}
	return list
}

func batch(t testing.TB, columns []schemas.Column, values ...[]any) *rows.Batch {
	t.Helper()
	b := rows.NewBatch(columns)
	for _, row := range values {
		if err := b.AppendRow(row...); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func start(t testing.TB, format string, out io.Writer, columns []schemas.Column) output.Writer {
	t.Helper()
	w, err := output.New(format, out)
	if err == nil {
		err = w.Start(columns)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// write gives each row a batch of its own.
func write(t *testing.T, format string, columns []schemas.Column, values ...[]any) string {
	t.Helper()
	var out strings.Builder
	w := start(t, format, &out, columns)
	for _, row := range values {
		if err := w.Write(batch(t, columns, row)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	stamp     = time.Date(2026, 11, 1, 1, 30, 0, 654320000, time.UTC)
	everyType = columns("ok bool", "n int64", "f float64", "d decimal(6,2)", "s text", "b bytes", "local timestamp", "utc timestamptz")
	fullRow   = []any{true, math.MaxInt64, 1500000.5, "-0.5", "é", []byte{0, 255}, stamp, stamp}
)

func TestEveryType(t *testing.T) {
	for format, want := range map[string]string{
		"csv": `ok,n,f,d,s,b,local,utc
true,9223372036854775807,1500000.5,-0.50,é,\x00ff,2026-11-01T01:30:00.65432,2026-11-01T01:30:00.65432Z
,,,,,,,
`,
		"json": `[
{"ok":true,"n":9223372036854775807,"f":1500000.5,"d":"-0.50","s":"é","b":"\\x00ff","local":"2026-11-01T01:30:00.65432","utc":"2026-11-01T01:30:00.65432Z"},
{"ok":null,"n":null,"f":null,"d":null,"s":null,"b":null,"local":null,"utc":null}
]
`,
		"table": `ok                      n          f      d  s     b       local                      utc
----  -------------------  ---------  -----  ----  ------  -------------------------  --------------------------
true  9223372036854775807  1500000.5  -0.50  é     \x00ff  2026-11-01T01:30:00.65432  2026-11-01T01:30:00.65432Z
NULL                 NULL       NULL   NULL  NULL  NULL    NULL                       NULL
`,
	} {
		if got := write(t, format, everyType, fullRow, make([]any, len(everyType))); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestAnotherLibraryReadsParquet(t *testing.T) {
	written := write(t, "parquet", everyType, fullRow, make([]any, len(everyType)))
	table, err := pqarrow.ReadTable(t.Context(), strings.NewReader(written), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, field := range table.Schema().Fields() {
		values := table.Column(i).Data().Chunk(0)
		got = append(got, fmt.Sprint(field.Name, " ", field.Type, " ", values.ValueStr(0), " ", values.IsNull(1)))
	}
	want := []string{
		"ok bool true true", "n int64 9223372036854775807 true", "f float64 1.5000005e+06 true", "d decimal(6, 2) -0.5 true", "s utf8 é true", "b binary AP8= true",
		"local timestamp[us] 2026-11-01T01:30:00.65432 true", "utc timestamp[us, tz=UTC] 2026-11-01T01:30:00.65432Z true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestNoRows(t *testing.T) {
	for format, want := range map[string]string{"csv": "a\n", "json": "[]\n", "table": "a\n-\n"} {
		if got := write(t, format, columns("a text")); got != want {
			t.Errorf("%s: %q, want %q", format, got, want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	const text = "\"\\\x00\x1b\u009b\u202e\n😀"
	got := write(t, "json", columns("a float64", "a float64", "a_2 float64", "a text"), []any{math.NaN(), math.Inf(1), math.Inf(-1), text + "\xff"})
	var objects []map[string]string
	if err := json.Unmarshal([]byte(got), &objects); err != nil {
		t.Fatal(err)
	}
	if o := objects[0]; o["a"] != "NaN" || o["a_3"] != "Infinity" || o["a_2"] != "-Infinity" || o["a_4"] != text+"\ufffd" || strings.ContainsAny(got, "\x1b\u009b\u202e") {
		t.Errorf("got %q", got)
	}
}

func TestCSVText(t *testing.T) {
	for text, want := range map[string]string{
		"": `""`, "NULL": `"NULL"`, `\.`: `"\."`, " a": `" a"`, "a;b": `"a;b"`, "a\"b\r\n": "\"a\"\"b\r\n\"",
		"=1+1": `"'=1+1"`, "+1": `"'+1"`, "-1+2": `"'-1+2"`, "@SUM(1)": `"'@SUM(1)"`, "\tx": "\"'\tx\"", " =1": `"' =1"`, "'=1": `"''=1"`,
		"-1.5": "-1.5", "'a": "'a", "a=1": "a=1",
	} {
		// The same text as a heading and as a value.
		if got := write(t, "csv", []schemas.Column{{Name: text, Type: schemas.Text}}, []any{text}); got != want+"\n"+want+"\n" {
			t.Errorf("%q is written %q, want %q twice", text, got, want)
		}
	}
}

func TestTableShowsControlCharacters(t *testing.T) {
	var out strings.Builder
	if err := output.Table(&out, []string{"server", "message\a"}, [][]string{{"日本", "a\r\n\x1b[2J\u009b\u202e\xff"}, {"b\tc", ""}}); err != nil {
		t.Fatal(err)
	}
	want := "server  message\\a\n------  -------------------------\n日本    a\\r\\n\\x1b[2J\\u009b\\u202e\ufffd\nb\\tc\n"
	if got := out.String(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTableCutsLongValuesOnlyAmongOtherRows(t *testing.T) {
	long := strings.Repeat("é", 5000)
	if got := write(t, "table", columns("plan text"), []any{long}); !strings.Contains(got, long) || strings.Contains(got, "cut") {
		t.Errorf("a single row was cut: %.300s", got)
	}
	if got := write(t, "table", columns("plan text"), []any{long}, []any{"x"}); len(got) > 1000 || !strings.Contains(got, "é…\n") || !strings.Contains(got, "cut at 200") {
		t.Errorf("got %.2000s", got)
	}
}

func TestALongTableKeepsEveryRow(t *testing.T) {
	values := make([][]any, 10_002)
	for i := range values {
		values[i] = []any{i}
	}
	got := write(t, "table", columns("n int64"), values...)
	if !strings.HasPrefix(got, "   n\n----\n   0\n   1\n") || !strings.HasSuffix(got, "9999\n    n\n-----\n10000\n10001\n") || strings.Count(got, "\n") != len(values)+4 {
		t.Errorf("got %q ... %q", got[:30], got[len(got)-30:])
	}
}

func TestResultsStream(t *testing.T) {
	plans := columns("plan text")
	b := rows.NewBatch(plans)
	for range 1000 {
		b.Vectors[0].AppendString(strings.Repeat("x", 1000))
	}
	for format, batches := range map[string]int{"csv": 1, "json": 1, "table": 11, "parquet": 40} {
		var out bytes.Buffer
		w := start(t, format, &out, plans)
		for range batches {
			if err := w.Write(b); err != nil {
				t.Fatal(err)
			}
		}
		early := out.Len()
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if format != "parquet" && early == 0 {
			t.Errorf("%s held every row until Close", format)
		} else if format == "parquet" {
			if read, err := file.NewParquetReader(bytes.NewReader(out.Bytes())); err != nil || read.NumRowGroups() != 2 || read.NumRows() != 40_000 {
				t.Errorf("want 40,000 rows in two row groups; error %v", err)
			}
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	for _, format := range output.Formats {
		w := start(t, format, fullDisk{}, everyType)
		if err := errors.Join(w.Write(batch(t, everyType, fullRow)), w.Close()); !errors.Is(err, errFull) {
			t.Errorf("%s: %v, want %v", format, err, errFull)
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	if _, err := output.New("xml", io.Discard); err == nil || !strings.Contains(err.Error(), "table, csv, json, parquet") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	full := rows.NewBatch(everyType)
	for i := range 10_000 {
		at := stamp.Add(time.Duration(i) * time.Second)
		if err := full.AppendRow(i%2 == 0, i, float64(i)/7, i%9999, "SELECT name FROM orders WHERE id = 7", []byte{1, 2}, at, at); err != nil {
			b.Fatal(err)
		}
	}
	for _, format := range output.Formats {
		b.Run(format, func(b *testing.B) {
			w := start(b, format, io.Discard, everyType)
			for b.Loop() {
				if err := w.Write(full); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
