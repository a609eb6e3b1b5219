package history_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/host/history"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

var orders = &schemas.Declaration{
	Name: "orders", Kind: schemas.Events, Key: []string{"id"}, Watermark: schemas.Watermark{Column: "id"},
	Columns: []schemas.Column{
		{Name: "id", Type: schemas.Int64}, {Name: "at", Type: schemas.TimestampTZ}, {Name: "local_at", Type: schemas.Timestamp},
		{Name: "load", Type: schemas.Float64}, {Name: "price", Type: "decimal(12,3)"}, {Name: "paid", Type: schemas.Bool},
		{Name: "note", Type: schemas.Text}, {Name: "hash", Type: schemas.Bytes},
	},
}

var ordersColumns = append(slices.Clone(orders.Columns), schemas.Column{Name: "collection_time", Type: schemas.TimestampTZ})

func save(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.dat")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readBatches(path string) (batches []*rows.Batch, notes []string, err error) {
	r, err := history.Open(path, orders)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return batches, r.Notes(), nil
		} else if err != nil {
			return nil, nil, err
		}
		batches = append(batches, b)
	}
}

// spell writes the values that are not NULL, with text in brackets and "; " between rows.
func spell(batches ...*rows.Batch) string {
	var lines []string
	for _, b := range batches {
		for row := range b.Len() {
			var values []string
			for i := range b.Vectors {
				if v := &b.Vectors[i]; v.Kind == rows.Text && !v.IsNull(row) {
					values = append(values, "["+v.Format(row)+"]")
				} else if !v.IsNull(row) {
					values = append(values, v.Format(row))
				}
			}
			lines = append(lines, strings.Join(values, " "))
		}
	}
	return strings.Join(lines, "; ")
}

func export(t testing.TB, format string, b *rows.Batch) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := output.New(format, &out)
	if err == nil {
		err = errors.Join(w.Start(b.Columns()), w.Write(b), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func appendAny(t *rapid.T, v *rows.Vector) {
	awkward := rapid.SampledFrom([]string{"'", "=", "-", "1", "\"", ",", ";", " ", "\t", "\r", "\n", "NULL", "NA", `\N`, "\ufeff", "é", "(1 row)", "note"})
	switch v.Kind {
	case rows.Bool:
		v.AppendWord(rapid.Int64Range(0, 1).Draw(t, v.Name))
	case rows.Int64:
		v.AppendWord(rapid.Int64().Draw(t, v.Name))
	case rows.Float64:
		v.AppendFloat(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1.234, 1 << 62})).Draw(t, v.Name))
	case rows.Decimal:
		v.AppendDecimal(decimal128.FromI64(rapid.Int64Range(-999_999_999_999, 999_999_999_999).Draw(t, v.Name)))
	case rows.Text:
		v.AppendString(strings.Join(rapid.SliceOfN(awkward, 0, 3).Draw(t, v.Name), ""))
	case rows.Bytes:
		v.AppendBytes(rapid.SliceOf(rapid.Byte()).Draw(t, v.Name))
	default:
		v.AppendWord(rapid.Int64Range(rows.MinTime, rows.MaxTime).Draw(t, v.Name))
	}
}

func TestAnExportImportsUnchanged(t *testing.T) {
	batches := rapid.Custom(func(t *rapid.T) *rows.Batch {
		b := rows.NewBatch(ordersColumns)
		for range rapid.IntRange(0, 6).Draw(t, "rows") {
			for i := range b.Vectors {
				if i > 0 && rapid.IntRange(0, 4).Draw(t, "null") == 4 {
					b.Vectors[i].AppendNull()
				} else {
					appendAny(t, &b.Vectors[i])
				}
			}
		}
		return b
	})
	for seed := range 300 {
		b := batches.Example(seed)
		for _, format := range []string{"csv", "parquet"} {
			if got, _, err := readBatches(save(t, export(t, format, b))); err != nil || spell(got...) != spell(b) {
				t.Fatalf("%s, seed %d: %v\n got %q\nwant %q", format, seed, err, spell(got...), spell(b))
			}
		}
	}
}

func sample(t testing.TB, count int) *rows.Batch {
	b := rows.NewBatch(ordersColumns)
	for i := range count {
		at := time.Unix(1_790_000_000+int64(i), 123456000).UTC()
		if err := b.AppendRow(i, at, at, float64(i)/8, i%1000, i%2 == 0, "SELECT name,\n\"total\" FROM orders", []byte{byte(i)}, nil); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func TestALongFileComesInBatches(t *testing.T) {
	want := sample(t, 25_000)
	for _, format := range []string{"csv", "parquet"} {
		r, err := history.Open(save(t, export(t, format, want)), orders)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		var got []*rows.Batch
		var progress []int64
		for b, err := r.Next(); !errors.Is(err, io.EOF); b, err = r.Next() {
			if err != nil || b.Size() > rows.BatchSize*11/10 {
				t.Fatalf("%s: too large a batch, or %v", format, err)
			}
			done, total := r.Progress()
			got, progress = append(got, b), append(progress, 10*done/total)
		}
		if len(progress) != 3 || progress[0] == 0 || progress[0] >= progress[1] || progress[2] != 10 || spell(got...) != spell(want) {
			t.Errorf("%s: the rows differ, or the progress in tenths, %v, is wrong", format, progress)
		}
	}
}

func TestAFolderIsRefused(t *testing.T) {
	if _, err := history.Open(t.TempDir(), orders); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(export(f, "csv", sample(f, 2)))
	f.Add(export(f, "parquet", sample(f, 2)))
	f.Add([]byte("Report\r\nid;at;price;note\r\n1;13/01/2024 1:05 PM;1.234,5;NULL\r\n(1 row)"))
	path := save(f, nil)
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		batches, _, err := readBatches(path)
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q does not name the file", err)
		}
		for _, b := range batches {
			for i := range b.Vectors {
				if b.Vectors[i].Len() != b.Len() {
					t.Fatalf("column %d has %d rows of %d", i, b.Vectors[i].Len(), b.Len())
				}
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, format := range []string{"csv", "parquet"} {
		path := save(b, export(b, format, sample(b, 50_000)))
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := readBatches(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
