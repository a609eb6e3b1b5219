package watermark_test

import (
	"math"
	"slices"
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
	baselines []byte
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
	m.baselines, err = deltas.Baselines()
	must(m.t, err)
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
	m.now = m.now.Add(7 * 24 * time.Hour)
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
	if _, err := newMeter(t, schemas.Int64).rule.BeginDeltas([]byte("damaged"), noon); err == nil {
		t.Error("they were accepted")
	}
}
