package watermark

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tidemark/tidemark/schemas/rows"
)

// Deltas turns the running totals of one counters run into deltas.
type Deltas struct {
	rule   *Rule
	now    Point
	last   *ledger
	was    []int // each counter's position in last, or -1
	hasher rows.Hasher
}

// BeginDeltas starts a run made at now from the baselines that the last committed run left, if any.
func (r *Rule) BeginDeltas(stored Baselines, now time.Time) (*Deltas, error) {
	last, err := openLedger(stored)
	if err != nil {
		return nil, err
	}
	d := &Deltas{rule: r, now: At(now), last: last}
	for _, name := range r.counterNames {
		d.was = append(d.was, slices.Index(last.counters, name))
	}
	return d, nil
}

// MaxCounterKeys is the most keys in one run of counters, each of which needs a baseline in memory.
const MaxCounterKeys = 1_000_000

// Sift adds the delta columns and the interval to a batch, and drops the rows that did not change.
func (d *Deltas) Sift(b *rows.Batch) Sifted {
	rule := d.rule
	added := rows.NewBatch(rule.added).Vectors
	interval, epoch := &added[len(rule.counters)], rule.Index(rule.Epoch)
	verdicts, from := make([]Verdict, b.Len()), make([]reading, len(rule.counters))
	for i := range added {
		added[i].Grow(b.Len())
	}
	var now, last baseline
	var encoded []byte
	sameCounters := slices.Equal(d.last.counters, rule.counterNames)
	for row := range verdicts {
		now.gone, now.epoch, now.row, now.readings = None, pointAt(b, epoch, row), d.hasher.Hash(b, row, rule.all).Lo, now.readings[:0]
		e := d.last.entry(d.hasher.Hash(b, row, rule.identity))
		known := e.encoded != nil
		// Most keys are idle. Their baselines stand, and their deltas are not stored.
		if encoded = now.append(encoded[:0]); sameCounters && !e.seen && bytes.HasPrefix(e.encoded, encoded) {
			verdicts[row], e.seen = Unchanged, true
			for i := range added {
				added[i].AppendNull()
			}
			continue
		}
		for _, c := range rule.counters {
			now.readings = append(now.readings, readingAt(&b.Vectors[c], row))
		}
		if last.gone, last.epoch = None, None; known {
			last.read(e.encoded, len(d.last.counters))
		}
		if last.gone == None {
			last.gone = d.last.at
		}
		if e.seen {
			verdicts[row] = Repeated
		} else {
			if known && last.row == now.row {
				verdicts[row] = Unchanged
			}
			encoded, e.seen = now.append(encoded[:0]), true
			e.set(encoded)
		}
		counts := d.origin(from, b, &now, &last, known)
		for i := range from {
			if counts && from[i].known && now.readings[i].known {
				appendDifference(&added[i], now.readings[i], from[i])
			} else {
				added[i].AppendNull()
			}
		}
		if (known || counts) && d.now > last.gone {
			interval.AppendFloat(float64(d.now-last.gone) / 1e6)
		} else {
			interval.AppendNull()
		}
	}
	return Sifted{Batch: &rows.Batch{Vectors: slices.Concat(b.Vectors, added)}, Verdicts: verdicts}
}

// origin fills in the readings that a row's deltas count from, and reports whether they are known.
func (d *Deltas) origin(from []reading, b *rows.Batch, now, last *baseline, known bool) bool {
	newEpoch := now.epoch != last.epoch && last.gone != None && now.epoch > last.gone+Point(d.last.skew)
	if !newEpoch && (!known || now.epoch != last.epoch) {
		return false
	}
	for i, c := range d.rule.counters {
		if from[i] = (reading{known: newEpoch}); !newEpoch && d.was[i] >= 0 {
			from[i] = last.readings[d.was[i]]
		}
		if from[i].known && now.readings[i].known && fell(&b.Vectors[c], now.readings[i], from[i]) {
			return false
		}
	}
	return true
}

func readingAt(v *rows.Vector, row int) reading {
	switch {
	case v.IsNull(row):
		return reading{}
	case v.Kind == rows.Decimal:
		return reading{true, int64(v.Decimal(row).LowBits()), v.Decimal(row).HighBits()}
	}
	return reading{known: true, low: v.Word(row)}
}

func (r reading) float() float64          { return math.Float64frombits(uint64(r.low)) }
func (r reading) decimal() decimal128.Num { return decimal128.New(r.high, uint64(r.low)) }

// fell also holds where the difference is no number, or too large for the column.
func fell(v *rows.Vector, now, from reading) bool {
	switch v.Kind {
	case rows.Float64:
		return !(now.float()-from.float() >= 0)
	case rows.Decimal:
		return now.decimal().Less(from.decimal()) || !now.decimal().Sub(from.decimal()).FitsInPrecision(v.Precision)
	}
	return now.low < from.low || now.low-from.low < 0
}

func appendDifference(v *rows.Vector, now, from reading) {
	switch v.Kind {
	case rows.Float64:
		v.AppendFloat(now.float() - from.float())
	case rows.Decimal:
		v.AppendDecimal(now.decimal().Sub(from.decimal()))
	default:
		v.AppendWord(now.low - from.low)
	}
}

// Finish gives the baselines that commit with the run's rows, and says whether their Base has changed.
// Epochs are on the source's clock, so the next run needs its reading, if the source gave one.
func (d *Deltas) Finish(source Clock) (next Baselines, rebased bool) {
	h := heading{at: d.now, counters: d.rule.counterNames}
	if source.UTC != None {
		h.skew = int64(source.UTC - d.now)
	}
	return d.last.close(h)
}
