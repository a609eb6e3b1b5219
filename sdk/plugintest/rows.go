package plugintest

import (
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// row is one row of a batch.
type row struct {
	batch *rows.Batch
	i     int
}

func rowsOf(batches []*rows.Batch) []row {
	var all []row
	for _, b := range batches {
		for i := range b.Len() {
			all = append(all, row{b, i})
		}
	}
	return all
}

// point is a stamp or a number. It is None for a NULL, and for the column -1.
func (r row) point(column int) watermark.Point {
	if column < 0 || r.batch.Vectors[column].IsNull(r.i) {
		return watermark.None
	}
	return watermark.Point(r.batch.Vectors[column].Word(r.i))
}

func where(all []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(all), func(r row) bool { return !keep(r) })
}

// shape is a collector's rules, and the parts that its columns play in them.
type shape struct {
	*watermark.Rule
	column, twin, number int // or -1
	// Each column is in one of the three. A stamp in the key counts as a stamp.
	stamps, names, rest []int
	key                 []int
	hasher              rows.Hasher
}

func newShape(d *schemas.Declaration) *shape {
	w := d.Watermark
	s := &shape{Rule: watermark.NewRule(d), column: d.Index(w.Column), twin: d.Index(w.UTCTwin), number: d.Index(w.NumericTwin)}
	for i, column := range d.Columns {
		inKey := slices.Contains(d.Key, column.Name)
		if inKey {
			s.key = append(s.key, i)
		}
		switch {
		case i == s.column || i == s.twin:
			s.stamps = append(s.stamps, i)
		case inKey:
			s.names = append(s.names, i)
		default:
			s.rest = append(s.rest, i)
		}
	}
	return s
}

func (s *shape) hash(r row, columns []int) rows.Hash { return s.hasher.Hash(r.batch, r.i, columns) }

func (s *shape) keyless(r row) bool {
	return slices.ContainsFunc(s.key, func(c int) bool { return r.batch.Vectors[c].IsNull(r.i) })
}

// stampColumn is the column that a mark in the frame refers to.
func (s *shape) stampColumn(frame watermark.Frame) int {
	if frame == s.ColumnFrame {
		return s.column
	}
	return s.twin
}

// bestFrame is the frame that orders rows even through a clock change, where there is one.
func (s *shape) bestFrame() watermark.Frame {
	return s.FrameOf(watermark.Position{Frame: watermark.UTC})
}

func (s *shape) stamp(r row) watermark.Point { return r.point(s.stampColumn(s.bestFrame())) }

// distinct lists the values of a column in order, without NULL.
func distinct(all []row, column int) []watermark.Point {
	var points []watermark.Point
	for _, r := range all {
		if p := r.point(column); p != watermark.None {
			points = append(points, p)
		}
	}
	slices.Sort(points)
	return slices.Compact(points)
}

// show writes a row for a report: its key, its stamps, and a few of its other values.
func (s *shape) show(r row) string {
	const most = 3
	return r.batch.Describe(r.i, slices.Concat(s.names, s.stamps, s.rest[:min(most, len(s.rest))]))
}

func (s *shape) showAll(all []row) []string {
	lines := make([]string, len(all))
	for i, r := range all {
		lines[i] = s.show(r)
	}
	return lines
}

// pair is two rows that a report sets side by side.
type pair struct{ first, then row }

func (s *shape) showPairs(pairs []pair) []string {
	lines := make([]string, len(pairs))
	for i, p := range pairs {
		lines[i] = s.show(p.first) + "\n    then " + s.show(p.then)
	}
	return lines
}
