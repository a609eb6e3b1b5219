package rows

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tidemark/tidemark/schemas"
)

var everyType = func() *schemas.Declaration {
	d := &schemas.Declaration{}
	for _, columnType := range schemas.Types {
		d.Columns = append(d.Columns, schemas.Column{Name: string(columnType), Type: columnType})
	}
	return d
}()

// randomRow gives values for everyType, and how each must read after the wire.
func randomRow(random *rand.Rand) (values []any, want []string) {
	var text, clean string
	for range random.IntN(4) {
		piece := [][2]string{{"a", "a"}, {"é", "é"}, {"\x00", "\uFFFD"}, {"\xff", "\uFFFD"}, {"\xc3.", "\uFFFD."}, {"😀", "😀"}}[random.IntN(6)]
		text, clean = text+piece[0], clean+piece[1]
	}
	flag, number, float := random.IntN(2) == 0, int64(random.Uint64()), math.Float64frombits(random.Uint64())
	decimal := fmt.Sprintf("%d.%012d", int64(random.Uint64()), random.Int64N(1e12))
	at := time.Unix(MinTime/1_000_000+random.Int64N((MaxTime-MinTime)/1_000_000), random.Int64N(1e9)).UTC()
	floored := at.Add(-time.Duration(at.Nanosecond() % 1000))
	values = []any{flag, number, float, decimal, text, []byte(text), at, at}
	want = []string{fmt.Sprint(flag), fmt.Sprint(number), fmt.Sprint(float), decimal, clean, `\x` + fmt.Sprintf("%x", text), floored.Format(LocalLayout), floored.Format(UTCLayout)}
	for i := range values {
		if random.IntN(8) == 0 {
			values[i], want[i] = nil, "NULL"
		}
	}
	return values, want
}

func formatted(batches []*Batch) (values []string) {
	for _, b := range batches {
		for row := range b.Len() {
			for c := range b.Vectors {
				values = append(values, b.Vectors[c].Format(row))
			}
		}
	}
	return values
}

func randomStream(t testing.TB, random *rand.Rand, b *Batch, encoder *Encoder, n int) (stream []byte, want []string) {
	b.Reset()
	for range n {
		values, shown := randomRow(random)
		if want = append(want, shown...); b.AppendRow(values...) != nil {
			t.Fatalf("cannot append %v", values)
		}
	}
	stream, err := encoder.Encode(b)
	if err != nil {
		t.Fatal(err)
	}
	return stream, want
}

func TestRoundTrip(t *testing.T) {
	b, encoder := NewBatch(everyType.Columns), new(Encoder) // reused, as in a plugin
	var decoder Decoder                                     // and in the host, also after a fault or another schema
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		stream, want := randomStream(t, random, b, encoder, 1+random.IntN(40))
		if bad := [][]byte{stream[:len(stream)-1], foreign(t, arrow.PrimitiveTypes.Int64, "[1]"), nil}[seed%3]; bad != nil {
			if _, err := decoder.Decode(everyType, "", bytes.Clone(bad)); err == nil {
				t.Fatalf("seed %d: a cut or foreign stream was accepted", seed)
			}
		}
		batches, err := decoder.Decode(everyType, "", stream)
		if got := formatted(batches); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v\ngot  %q\nwant %q", seed, err, got, want)
		}
	}
}

func TestBatchesJoinAsTheyArrive(t *testing.T) {
	b, encoder, joined := NewBatch(everyType.Columns), new(Encoder), NewBatch(everyType.Columns)
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want []string
		for joined.Reset(); len(want) == 0 || random.IntN(3) > 0; {
			stream, more := randomStream(t, random, b, encoder, 1+random.IntN(9))
			batches, err := Decode(everyType, "", stream)
			if err != nil {
				t.Fatal(err)
			}
			joined.Extend(batches[0])
			want = append(want, more...)
		}
		if got := formatted([]*Batch{joined}); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\ngot  %q\nwant %q", seed, got, want)
		}
	}
}

func TestTwoHalvesOfACharacterStayInvalid(t *testing.T) {
	v := vectorOf(schemas.Text)
	v.AppendString("\xc3")
	v.AppendString("\xa9")
	if v.Clean(); v.Format(0) != "\uFFFD" || v.Format(1) != "\uFFFD" {
		t.Errorf("got %q and %q", v.Format(0), v.Format(1))
	}
}

// foreign writes one column, V, with Arrow's own writer, as a plugin in another language would.
func foreign(t testing.TB, dataType arrow.DataType, values string, options ...ipc.Option) []byte {
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	var stream bytes.Buffer
	schema := arrow.NewSchema([]arrow.Field{{Name: "V", Type: dataType, Nullable: true}}, nil)
	writer := ipc.NewWriter(&stream, append(options, ipc.WithSchema(schema))...)
	if err := writer.Write(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func TestForeignStreams(t *testing.T) {
	types := arrow.FixedWidthTypes
	for _, c := range []struct {
		columnType schemas.Type
		stream     []byte
		want       string
	}{
		{"timestamptz", foreign(t, types.Timestamp_ns, "[1999, -1, null]"), "[1970-01-01T00:00:00.000001Z app 1969-12-31T23:59:59.999999Z app NULL app]"},
		{"timestamp", foreign(t, types.Timestamp_s, "[-1]"), "[1969-12-31T23:59:59 app]"},
		{"timestamptz", foreign(t, types.Timestamp_s, "[18446744073710]"), `column "v" of the row with`},
		{"text", foreign(t, arrow.BinaryTypes.String, `["", null]`), "[ app NULL app]"},
		{"int64", foreign(t, arrow.PrimitiveTypes.Int32, "[1]"), "sent Arrow type int32; send int64"},
		{"int64", foreign(t, arrow.PrimitiveTypes.Int64, "[1]", ipc.WithZstd()), "send it uncompressed"},
		{"int64", []byte("rows"), "no Arrow IPC stream"},
	} {
		d := &schemas.Declaration{Columns: []schemas.Column{{Name: "v", Type: c.columnType}, {Name: "db", Type: "text"}}, PerDatabase: "db"}
		batches, err := Decode(d, "app", c.stream)
		if got := fmt.Sprint(formatted(batches), err); !strings.Contains(got, c.want) || err != nil && schemas.ClassOf(err) != schemas.Data {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// checkDecode wants an error of class data, or batches that a store can take.
func checkDecode(t *testing.T, stream []byte) {
	batches, err := Decode(everyType, "", stream)
	if err != nil && schemas.ClassOf(err) != schemas.Data {
		t.Errorf("class %s: %v", schemas.ClassOf(err), err)
	}
	for _, value := range formatted(batches) {
		if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
			t.Errorf("let through %q", value)
		}
	}
}

func smallStream(t testing.TB) []byte {
	stream, _ := randomStream(t, rand.New(rand.NewPCG(1, 0)), NewBatch(everyType.Columns), new(Encoder), 3)
	return stream
}

func TestOneWrongByteCannotExhaustMemory(t *testing.T) {
	stream := smallStream(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range stream {
		for _, wrong := range []byte{0x04, 0x7f} {
			damaged := slices.Clone(stream)
			damaged[i] ^= wrong
			checkDecode(t, damaged)
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(2*len(stream)); each > 64<<10 {
		t.Errorf("a stream of %d bytes took %d bytes to decode", len(stream), each)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(smallStream(f))
	f.Add(foreign(f, arrow.ListOf(arrow.BinaryTypes.StringView), `[["a"]]`))
	f.Add(foreign(f, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `["a"]`))
	f.Fuzz(checkDecode)
}
