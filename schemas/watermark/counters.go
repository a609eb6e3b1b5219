package watermark

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// A key that has gone keeps its baseline this long, while there are few enough keys.
const (
	baselineLife = 7 * 24 * time.Hour
	maxBaselines = 50_000
)

// baselines is what the last committed run left for the next. Its gob is part of the store format.
type baselines struct {
	Counters []schemas.Column
	LastRun  Point
	Keys     map[rows.Hash]baseline
}

type baseline struct {
	Seen, Epoch Point
	Row         rows.Hash
	Readings    []reading
}

// reading is a counter's value: the words of its vector.
type reading struct {
	Known     bool
	Low, High int64
}

// Deltas turns the running totals of one counters run into deltas.
type Deltas struct {
	rule     *Rule
	now      Point
	last     baselines
	next     baselines
	counters []int // positions in a batch
	was      []int // each counter's position in last, or -1
	hasher   rows.Hasher
}

// BeginDeltas starts a run made at now from the baselines that the last committed run left, if any.
func (r *Rule) BeginDeltas(stored []byte, now time.Time) (*Deltas, error) {
	d := &Deltas{rule: r, now: At(now), last: baselines{LastRun: None}, next: baselines{LastRun: At(now), Keys: map[rows.Hash]baseline{}}}
	if len(stored) > 0 {
		if err := gob.NewDecoder(bytes.NewReader(stored)).Decode(&d.last); err != nil {
			return nil, fmt.Errorf("reading the counters' baselines: %w", err)
		}
	}
	for i, column := range r.Columns {
		if column.Counter {
			d.counters, d.was = append(d.counters, i), append(d.was, slices.Index(d.last.Counters, column))
			d.next.Counters = append(d.next.Counters, column)
		}
	}
	return d, nil
}

// Sift adds the delta columns and the interval to a batch, and drops the rows that did not change.
func (d *Deltas) Sift(b *rows.Batch) Sifted {
	rule := d.rule
	added := rows.NewBatch(rule.StoredColumns()[len(rule.Columns):]).Vectors
	interval, epoch := &added[len(d.counters)], rule.Index(rule.Epoch)
	verdicts := make([]Verdict, b.Len())
	for row := range verdicts {
		now := baseline{Seen: d.now, Epoch: pointAt(b, epoch, row), Row: d.hasher.Hash(b, row, rule.all)}
		for _, c := range d.counters {
			now.Readings = append(now.Readings, readingAt(&b.Vectors[c], row))
		}
		key := d.hasher.Hash(b, row, rule.identity)
		last, known := d.last.Keys[key]
		if _, again := d.next.Keys[key]; again {
			verdicts[row] = Repeated
		} else if d.next.Keys[key] = now; known && last.Row == now.Row {
			verdicts[row] = Unchanged
		}
		if !known {
			last = baseline{Seen: d.last.LastRun, Epoch: None}
		}
		from := d.origin(b, now, last, known)
		for i := range d.counters {
			if from == nil || !from[i].Known || !now.Readings[i].Known {
				added[i].AppendNull()
			} else {
				appendDifference(&added[i], now.Readings[i], from[i])
			}
		}
		if (known || from != nil) && d.now > last.Seen {
			interval.AppendFloat(float64(d.now-last.Seen) / 1e6)
		} else {
			interval.AppendNull()
		}
	}
	return Sifted{Batch: &rows.Batch{Vectors: slices.Concat(b.Vectors, added)}, Verdicts: verdicts}
}

// origin is the readings that a row's deltas count from, or nil where they are unknown.
func (d *Deltas) origin(b *rows.Batch, now, last baseline, known bool) []reading {
	from := make([]reading, len(d.counters))
	newEpoch := now.Epoch != last.Epoch && last.Seen != None && now.Epoch > last.Seen
	if !newEpoch && (!known || now.Epoch != last.Epoch) {
		return nil
	}
	for i, c := range d.counters {
		if newEpoch {
			from[i].Known = true // zero
		} else if d.was[i] >= 0 {
			from[i] = last.Readings[d.was[i]]
		}
		if from[i].Known && now.Readings[i].Known && fell(&b.Vectors[c], now.Readings[i], from[i]) {
			return nil
		}
	}
	return from
}

func readingAt(v *rows.Vector, row int) reading {
	switch {
	case v.IsNull(row):
		return reading{}
	case v.Kind == rows.Decimal:
		return reading{true, int64(v.Decimal(row).LowBits()), v.Decimal(row).HighBits()}
	}
	return reading{Known: true, Low: v.Word(row)}
}

func (r reading) float() float64          { return math.Float64frombits(uint64(r.Low)) }
func (r reading) decimal() decimal128.Num { return decimal128.New(r.High, uint64(r.Low)) }

// fell also holds where the difference is no number, or too large for the column.
func fell(v *rows.Vector, now, from reading) bool {
	switch v.Kind {
	case rows.Float64:
		return !(now.float()-from.float() >= 0)
	case rows.Decimal:
		return now.decimal().Less(from.decimal()) || !now.decimal().Sub(from.decimal()).FitsInPrecision(v.Precision)
	}
	return now.Low < from.Low || now.Low-from.Low < 0
}

func appendDifference(v *rows.Vector, now, from reading) {
	switch v.Kind {
	case rows.Float64:
		v.AppendFloat(now.float() - from.float())
	case rows.Decimal:
		v.AppendDecimal(now.decimal().Sub(from.decimal()))
	default:
		v.AppendWord(now.Low - from.Low)
	}
}

// Baselines is what this run leaves for the next. It commits with the rows.
func (d *Deltas) Baselines() ([]byte, error) {
	if slices.Equal(d.last.Counters, d.next.Counters) {
		for key, last := range d.last.Keys {
			if _, seen := d.next.Keys[key]; !seen && len(d.next.Keys) < maxBaselines && last.Seen > d.now.minus(baselineLife.Microseconds()) {
				d.next.Keys[key] = last
			}
		}
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(d.next)
	return out.Bytes(), err
}
