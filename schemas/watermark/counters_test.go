package watermark_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// meter makes the runs of a counters collector, a minute apart. A row is a key, an epoch and the counters.
type meter struct {
	t         *testing.T
	rule      *watermark.Rule
	now       time.Time
	baselines watermark.Baselines
	skew      time.Duration // of the source's clock
	written   int           // bytes of baselines
}

func newMeter(t *testing.T, counters ...schemas.Type) *meter {
	m := &meter{t: t, now: noon}
	m.declare(counters...)
	return m
}

func (m *meter) declare(counters ...schemas.Type) {
	d := &schemas.Declaration{
		Kind: schemas.Counters, Key: []string{"key"}, Epoch: "epoch",
		Columns: []schemas.Column{{Name: "key", Type: schemas.Text}, {Name: "epoch", Type: schemas.TimestampTZ}},
	}
	for i, t := range counters {
		d.Columns = append(d.Columns, schemas.Column{Name: string(rune('a' + i)), Type: t, Counter: true})
	}
	m.rule = watermark.NewRule(d)
}

// run gives each row's deltas and interval, or why it is not stored.
func (m *meter) run(readings ...[]any) (results []string) {
	m.t.Helper()
	m.now = m.now.Add(time.Minute)
	deltas, err := m.rule.BeginDeltas(m.baselines, m.now)
	must(m.t, err)
	sifted := deltas.Sift(batchOf(m.t, m.rule, readings...))
	for row, verdict := range sifted.Verdicts {
		var values []string
		for _, v := range sifted.Batch.Vectors[len(m.rule.Columns):] {
			values = append(values, v.Format(row))
		}
		if !verdict.Stored() {
			values = []string{verdict.String()}
		}
		results = append(results, strings.Join(values, " "))
	}
	next, rebased := deltas.Finish(watermark.Clock{UTC: watermark.At(m.now.Add(m.skew)), Local: watermark.None})
	if m.baselines.Changes, m.written = next.Changes, m.written+len(next.Changes); rebased { // as a store does
		m.baselines.Base, m.written = next.Base, m.written+len(next.Base)
	}
	return results
}

func (m *meter) expect(want string, reading ...any) {
	m.t.Helper()
	if got := m.run(reading)[0]; got != want {
		m.t.Errorf("%v gave %q, want %q", reading, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batchOf(t *testing.T, rule *watermark.Rule, list ...[]any) *rows.Batch {
	t.Helper()
	b := rows.NewBatch(rule.Columns)
	for _, row := range list {
		must(t, b.AppendRow(row...))
	}
	return b
}

func TestFirstReadingIsOnlyABaseline(t *testing.T) {
	newMeter(t, schemas.Int64).expect("NULL NULL", "k", noon.Add(30*time.Second), 9_000_000)
}

func TestOneCounterThatFellMakesEveryDeltaUnknown(t *testing.T) {
	m := newMeter(t, schemas.Int64, schemas.Int64)
	m.expect("NULL NULL NULL", "k", nil, 10, 10)
	m.expect("NULL NULL 60", "k", nil, 50, 9)
	m.expect("0 1 60", "k", nil, 50, 10)
}

func TestUnchangedRowIsNotStoredAndEndsAnInterval(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	m.expect("no counter changed", "k", nil, 10)
	m.expect("5 60", "k", nil, 15)
}

func TestKeyKeepsItsBaselineForAWeek(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	m.run()
	m.expect("5 120", "k", nil, 15)
	m.now = m.now.Add(8 * 24 * time.Hour)
	m.run()
	m.expect("NULL NULL", "k", nil, 20)
}

func TestEpochs(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", noon.Add(-time.Hour), 100)
	reset := m.now.Add(time.Second)
	m.expect("700 60", "k", reset, 700) // it began after the last run, though the counter did not fall
	m.expect("50 60", "k", reset, 750)
	m.expect("NULL 60", "k", noon.Add(-time.Minute), 800) // another server's, as after a failover
	m.expect("30 60", "new", m.now.Add(time.Second), 30)
	m.expect("NULL NULL", "old", noon, 30)
}

func TestNullCounterLeavesTheOthersTheirDeltas(t *testing.T) {
	m := newMeter(t, schemas.Int64, schemas.Int64)
	m.expect("NULL NULL NULL", "k", nil, 1, 1)
	m.expect("NULL 1 60", "k", nil, nil, 2)
	m.expect("NULL 1 60", "k", nil, 5, 3)
}

func TestAddedCounterStartsFromItsOwnBaseline(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	m.declare(schemas.Int64, schemas.Int64)
	m.expect("5 NULL 60", "k", nil, 15, 1000)
	m.expect("1 2 60", "k", nil, 16, 1002)
}

func TestDeltaIsExactOrUnknown(t *testing.T) {
	for _, c := range []struct {
		counter  schemas.Type
		from, to any
		want     string
	}{
		{schemas.Int64, 1_500_000_000, 4_500_000_000, "3000000000"},
		{schemas.Int64, int64(math.MinInt64), int64(math.MaxInt64), "NULL"},
		{schemas.Float64, 0.5, 2.0, "1.5"},
		{schemas.Float64, 0.5, math.NaN(), "NULL"},
		{"decimal(38,2)", "18446744073709551615.99", "99999999999999999999999.01", "99981553255926290448383.02"},
		{"decimal(38,2)", "1.01", "1.00", "NULL"},
		{"decimal(3,0)", "-999", "999", "NULL"},
		{"decimal(38,0)", "-" + strings.Repeat("9", 38), strings.Repeat("9", 38), "NULL"},
		{"decimal(38,0)", "-" + strings.Repeat("9", 38), "8" + strings.Repeat("0", 37), "NULL"},
	} {
		m := newMeter(t, c.counter)
		m.expect("NULL NULL", "k", nil, c.from)
		m.expect(c.want+" 60", "k", nil, c.to)
	}
}

func TestWidenedCounterIsNotReadAsItsOldType(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	m.declare("decimal(30,2)")
	m.expect("NULL 60", "k", nil, 11)
}

func TestRepeatedKeyCountsOnce(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	if got := m.run([]any{"k", nil, 12}, []any{"k", nil, 99}); !slices.Equal(got, []string{"2 60", "repeats a key in this run"}) {
		t.Errorf("got %q", got)
	}
	m.expect("1 60", "k", nil, 13)
}

func TestIntervalIsUnknownAfterTheHostsClockWentBack(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	m.expect("NULL NULL", "k", nil, 10)
	m.now = m.now.Add(-time.Hour)
	m.expect("5 NULL", "k", nil, 15)
	m.expect("5 60", "k", nil, 20)
}

func TestDamagedBaselinesAreAnError(t *testing.T) {
	if _, err := newMeter(t, schemas.Int64).rule.BeginDeltas(watermark.Baselines{Changes: []byte("damaged")}, noon); err == nil {
		t.Error("they were accepted")
	}
}

func TestNewEpochIsJudgedByTheSourcesClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		m := newMeter(t, schemas.Int64)
		m.skew = skew
		m.run()
		lastRun := m.now.Add(skew)
		got := m.run([]any{"young", lastRun.Add(time.Second), 30}, []any{"old", lastRun.Add(-time.Second), 30})
		if !slices.Equal(got, []string{"30 60", "NULL NULL"}) {
			t.Errorf("with the source's clock off by %s: %q", skew, got)
		}
	}
}

func TestIdleKeysAreNotWrittenOnEveryRun(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	readings := make([][]any, 5000)
	for run := range 30 {
		for i := range readings {
			readings[i] = []any{strconv.Itoa(i), nil, 1000 + run*max(10-i, 0)}
		}
		if got := m.run(readings...); run > 0 && (got[0] != "10 60" || got[4999] != "no counter changed") {
			t.Fatalf("run %d: %q and %q", run, got[0], got[4999])
		}
	}
	if whole := len(m.baselines.Base); m.written > 4*whole {
		t.Errorf("30 runs wrote %d bytes of baselines, of which there are %d", m.written, whole)
	}
}

func TestBaselinesStayBoundedWhileKeysChurn(t *testing.T) {
	m := newMeter(t, schemas.Int64)
	readings := make([][]any, 10_000)
	for run := range 12 {
		for i := range readings {
			readings[i] = []any{strconv.Itoa(run*len(readings) + i), nil, 1}
		}
		m.run(readings...)
	}
	const entry = 40
	if size := len(m.baselines.Base) + len(m.baselines.Changes); size > 50_000*entry {
		t.Errorf("120,000 keys left %d bytes", size)
	}
	if got := m.run([]any{"0", nil, 3}, []any{"100000", nil, 3}); !slices.Equal(got, []string{"NULL NULL", "2 120"}) {
		t.Errorf("the oldest and a recent key gave %q", got)
	}
}

// The sum of a key's deltas is its growth, whichever keys come and go and whenever Base is written.
func TestDeltasAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m := newMeter(t, schemas.Int64)
	var totals, seen [400]int64
	for range 200 {
		var readings [][]any
		var want []string
		for key := range totals {
			if random.IntN(20) == 0 || totals[key] == 0 {
				totals[key] += 1 + random.Int64N(1<<random.IntN(50))
			}
			if key%4 == 0 && random.IntN(3) == 0 {
				continue
			}
			delta := strconv.FormatInt(totals[key]-seen[key], 10)
			readings, want = append(readings, []any{strconv.Itoa(key), nil, totals[key]}), append(want, cmp.Or(map[int64]string{0: "NULL", totals[key]: "no"}[seen[key]], delta))
			seen[key] = totals[key]
		}
		for i, got := range m.run(readings...) {
			if strings.Fields(got)[0] != want[i] {
				t.Fatalf("%v gave %q, want %q", readings[i], got, want[i])
			}
		}
	}
}

func FuzzBaselines(f *testing.F) {
	f.Add([]byte{}, []byte{2, 0, 0, 2, 1, 'a'})
	f.Fuzz(func(t *testing.T, base, changes []byte) {
		m := newMeter(t, schemas.Int64)
		m.baselines = watermark.Baselines{Base: base, Changes: changes}
		if _, err := m.rule.BeginDeltas(m.baselines, noon); err == nil {
			m.run([]any{"k", nil, 1})
			m.expect("1 60", "k", nil, 2)
		}
	})
}
