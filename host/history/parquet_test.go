package history_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// parquetOf makes a file of one row: id 1, and a value given in JSON.
func parquetOf(t *testing.T, name string, dataType arrow.DataType, value string, options ...pqarrow.WriterOption) string {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: dataType, Nullable: true}, {Name: "ID", Type: arrow.PrimitiveTypes.Uint8}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"ID": 1, "`+name+`": `+value+`}]`))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{record})
	if err := pqarrow.WriteTable(table, &out, 10, nil, pqarrow.NewArrowWriterProperties(append(options, pqarrow.WithStoreSchema())...)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestParquetFromOtherWriters(t *testing.T) {
	labels := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	pair := arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "b", Type: arrow.PrimitiveTypes.Int8})
	wantRows(t, parquetOf(t, "at", &arrow.TimestampType{Unit: arrow.Nanosecond}, `"1969-12-31T23:59:59.9999999"`), "1 1969-12-31T23:59:59.999999Z")
	wantRows(t, parquetOf(t, "at", arrow.BinaryTypes.String, `"2024-01-31 13:05:00+01"`), "1 2024-01-31T12:05:00Z")
	wantRows(t, parquetOf(t, "local_at", arrow.FixedWidthTypes.Date32, `"2024-01-31"`), "1 2024-01-31T00:00:00")
	wantRows(t, parquetOf(t, "price", &arrow.Decimal128Type{Precision: 20, Scale: 6}, `"-1.5"`), "1 -1.500")
	wantRows(t, parquetOf(t, "load", arrow.PrimitiveTypes.Float32, `0.1`), "1 0.1")
	wantRows(t, parquetOf(t, "local_at", arrow.FixedWidthTypes.Timestamp_ns, `"1969-01-31T13:05:00.5Z"`, pqarrow.WithDeprecatedInt96Timestamps(true)), "1 1969-01-31T13:05:00.5")
	wantRows(t, parquetOf(t, "at", arrow.FixedWidthTypes.Timestamp_ms, `"9999-12-31T23:59:59.999Z"`), "1 9999-12-31T23:59:59.999Z")
	wantRows(t, parquetOf(t, "note", &arrow.Decimal256Type{Precision: 50, Scale: 1}, `"-1234567890123456789012345678901234567890123.5"`), "1 [-1234567890123456789012345678901234567890123.5]")
	wantRows(t, parquetOf(t, "note", arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`), "1 [18446744073709551615]")
	wantRows(t, parquetOf(t, "load", arrow.PrimitiveTypes.Uint32, `4294967295`), "1 4.294967295e+09")
	wantRows(t, parquetOf(t, "load", arrow.PrimitiveTypes.Int16, `-3`), "1 -3")
	wantRows(t, parquetOf(t, "note", arrow.FixedWidthTypes.Time32ms, `"13:05:00.250"`), "1 [13:05:00.25]")
	wantRows(t, parquetOf(t, "note", extensions.NewUUIDType(), `"00112233-4455-6677-8899-aabbccddeeff"`), "1 [00112233-4455-6677-8899-aabbccddeeff]")
	wantRows(t, parquetOf(t, "note", labels, `"'=1"`), "1 ['=1]")
	wantRows(t, parquetOf(t, "note", arrow.Null, `null`), "1")
	wantRows(t, parquetOf(t, "other", pair, `{"a": 1, "b": 2}`), "1")

	wantError(t, parquetOf(t, "note", pair, `{"a": 1, "b": 2}`), `column "note" is a struct`)
	wantError(t, parquetOf(t, "note", arrow.ListOf(arrow.PrimitiveTypes.Int8), `[1]`), `column "note" is a struct, list or map`)
	wantError(t, parquetOf(t, "price", arrow.PrimitiveTypes.Float64, `0.0001`), `row 1, column "price": type decimal(12,3) cannot hold "0.0001"`)
	wantError(t, parquetOf(t, "local_at", arrow.FixedWidthTypes.Timestamp_ms, `"2024-01-31T13:05:00Z"`), "without a zone")
}

func TestDamagedParquet(t *testing.T) {
	whole := export(t, "parquet", sample(t, 3))
	wantError(t, string(whole[:len(whole)-20]), "damaged or cut short")
	for at := 4; at < len(whole); at += 17 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0xff
		if got, _, err := readBatches(save(t, damaged)); err != nil && !strings.Contains(err.Error(), "; ") {
			t.Errorf("byte %d: %q names no fix", at, err)
		} else if err == nil && (len(got) != 1 || got[0].Len() != 3) {
			t.Errorf("byte %d: rows went missing without an error", at)
		}
	}
}
