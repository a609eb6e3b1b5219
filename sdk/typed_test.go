package sdk

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// sink stands in for the host's end of a run.
type sink struct {
	protocol.Plugin_CollectServer
	onBatch func([]byte)
	trailer *protocol.Trailer
}

func (*sink) Context() context.Context { return context.Background() }

func (s *sink) Send(response *protocol.CollectResponse) error {
	if s.trailer = response.Trailer; len(response.Batch) > 0 {
		s.onBatch(response.Batch)
	}
	return nil
}

// serve makes one run of a collector of T through the plugin's service.
func serve[T any](t testing.TB, key []string, fill func(*Run, *Rows[T]) error, onBatch func(*Declaration, []byte)) *protocol.Trailer {
	c := NewCollector(Declaration{Name: "c", Engine: Local, Kind: Snapshot, Key: key}, func(_ context.Context, run *Run, rows *Rows[T]) error { return fill(run, rows) })
	if err := append(c.Faults, schemas.Check([]*Declaration{&c.Declaration})...).Err(); err != nil {
		t.Fatal(err)
	}
	s, host := newService(Plugin{Collectors: []Collector{c}}, hclog.NewNullLogger()), &sink{onBatch: func(b []byte) { onBatch(&c.Declaration, b) }}
	_, _ = s.Describe(t.Context(), &protocol.DescribeRequest{})
	_, _ = s.Configure(t.Context(), &protocol.ConfigureRequest{Handle: "s", Engine: Local})
	if err := s.Collect(&protocol.CollectRequest{Handle: "s", Collector: "c", TimeoutMs: 3_600_000}, host); err != nil {
		t.Fatal(err)
	}
	return host.trailer
}

// collect gives each row that the host would get as "column=value ...".
func collect[T any](t *testing.T, key []string, fill func(*Run, *Rows[T]) error) (lines []string, _ *protocol.Trailer) {
	trailer := serve(t, key, fill, func(d *Declaration, stream []byte) {
		batches, err := rows.Decode(d, "", stream)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range batches {
			for i := range b.Len() {
				var values []string
				for _, v := range b.Vectors {
					values = append(values, v.Name+"="+v.Format(i))
				}
				lines = append(lines, strings.Join(values, " "))
			}
		}
	})
	return lines, trailer
}

type (
	level  uint8
	shared struct{ SPID int16 }
)

type everyField struct {
	shared
	IsOK     bool
	Level    level
	UserIDs  uint64
	CPUShare float32
	HTTPBody []byte
	At       time.Time
	LocalAt  *time.Time `tidemark:",timestamp"`
	Price    string     `tidemark:"cost,decimal(6, 2)"`
	Note     sql.NullString
	Ended    sql.Null[time.Time]
	Scratch  chan int `tidemark:"-"`
	_        map[int]int
}

func TestEveryKindOfField(t *testing.T) {
	at := time.Date(2026, 11, 1, 1, 30, 0, 1999, time.FixedZone("EDT", -4*3600))
	got, trailer := collect(t, nil, func(_ *Run, rows *Rows[everyField]) error {
		_ = rows.Add(everyField{
			shared: shared{-7}, IsOK: true, Level: 200, UserIDs: math.MaxInt64, CPUShare: 0.5, HTTPBody: []byte{0, 255}, At: at, LocalAt: &at,
			Price: "12.5", Note: sql.NullString{String: "a\x00", Valid: true}, Ended: sql.Null[time.Time]{V: at, Valid: true},
		})
		return rows.Add(everyField{Price: "0"})
	})
	want := []string{
		`spid=-7 is_ok=true level=200 user_ids=9223372036854775807 cpu_share=0.5 http_body=\x00ff at=2026-11-01T05:30:00.000001Z ` +
			"local_at=2026-11-01T01:30:00.000001 cost=12.50 note=a\uFFFD ended=2026-11-01T05:30:00.000001Z",
		"spid=0 is_ok=false level=0 user_ids=0 cpu_share=0 http_body=NULL at=0001-01-01T00:00:00Z local_at=NULL cost=0.00 note=NULL ended=NULL",
	}
	if !slices.Equal(got, want) || trailer.Error != nil {
		t.Errorf("got  %q, %v\nwant %q", got, trailer.Error, want)
	}
}

func TestRowTypesThatCannotWorkAreRefusedAtLoad(t *testing.T) {
	for want, c := range map[string]Collector{
		"the row type int is no struct":  NewCollector[int](Declaration{}, nil),
		"field Tags has type []string":   NewCollector[struct{ Tags []string }](Declaration{}, nil),
		"field Next has type *complex64": NewCollector[struct{ Next *complex64 }](Declaration{}, nil),
	} {
		if !strings.Contains(c.Faults.Error(), want) {
			t.Errorf("got %q, want %q", c.Faults, want)
		}
	}
}

func TestAMisfitFailsTheRunEvenIfItIsIgnored(t *testing.T) {
	type row struct {
		Size uint64
		ID   int
	}
	got, trailer := collect(t, []string{"id"}, func(_ *Run, rows *Rows[row]) error {
		for id, size := range []uint64{1, math.MaxUint64, 3} {
			_ = rows.Add(row{size, id})
		}
		return nil
	})
	if err := trailer.Error.Err(); got != nil || schemas.ClassOf(err) != Data || !strings.Contains(err.Error(), `column "size" of the row with id=1`) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAPanicFailsTheRun(t *testing.T) {
	_, trailer := collect(t, nil, func(*Run, *Rows[shared]) error { panic("boom") })
	if err := trailer.Error.Err(); !strings.Contains(fmt.Sprint(err), "panicked: boom") {
		t.Errorf("got %v", err)
	}
}

func TestAnOverlongValueIsCutAndItsNeighboursLand(t *testing.T) {
	type row struct{ Text string }
	var sizes []int
	trailer := serve(t, nil, func(_ *Run, rows *Rows[row]) error {
		_, _ = rows.Add(row{"a"}), rows.Add(row{strings.Repeat("x", MaxValueSize+1)})
		return rows.Add(row{"bc"})
	}, func(d *Declaration, stream []byte) {
		batches, _ := rows.Decode(d, "", stream)
		for i := range batches[0].Len() {
			sizes = append(sizes, len(batches[0].Vectors[0].Bytes(i)))
		}
	})
	if !slices.Equal(sizes, []int{1, MaxValueSize, 2}) || len(trailer.Warnings) != 1 {
		t.Errorf("sizes = %v, warnings = %q", sizes, trailer.Warnings)
	}
}

type tenColumns struct {
	ID                       int64
	HappenedAt               time.Time
	SessionID, Reads, Writes int64
	DurationMS, Cost         float64
	Database, Status, Note   string
}

var typical = tenColumns{1, time.Unix(1_790_000_000, 0), 52, 1000, 20, 1.5, 0.25, "db_12", "running", "SELECT * FROM t WHERE k = '9e107d9d372bb6826bd81d3542a419d6'"}

func TestAddDoesNotAllocate(t *testing.T) {
	const many = 100_000
	batches := 0
	serve(t, nil, func(_ *Run, rows *Rows[tenColumns]) error {
		allocations := testing.AllocsPerRun(1, func() {
			for range many {
				_ = rows.Add(typical)
			}
		})
		if allocations > many/12 { // encoding a batch of some 1,800 rows does allocate
			t.Errorf("%v allocations for %d rows", allocations, many)
		}
		return nil
	}, func(_ *Declaration, stream []byte) {
		if batches++; len(stream) > 2*rows.BatchSize {
			t.Errorf("a batch of %d bytes", len(stream))
		}
	})
	if batches < 20 {
		t.Errorf("only %d batches were sent", batches)
	}
}

// BenchmarkAdd is the cost of one row, with its share of encoding the batch.
func BenchmarkAdd(b *testing.B) {
	b.ReportAllocs()
	serve(b, nil, func(_ *Run, rows *Rows[tenColumns]) (err error) {
		for err == nil && b.Loop() {
			err = rows.Add(typical)
		}
		return err
	}, func(*Declaration, []byte) {})
}
