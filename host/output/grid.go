package output

import (
	"io"
	"slices"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Table writes a header and one line for each row, in aligned columns. Every cell goes through [Safe].
func Table(w io.Writer, header []string, rows [][]string) error {
	g := newGrid(header)
	for _, row := range rows {
		for _, cell := range row {
			g.add([]byte(cell))
		}
		g.endRow()
	}
	return g.render(w)
}

// grid is the one table style. It keeps its cells in one buffer,
// since go-pretty's table takes several times as long over a large result.
type grid struct {
	right   []bool // by column: whether it is aligned right
	text    []byte
	cells   []cell
	rowEnds []int // in cells; the first row is the header
}

// cell is a part of a grid's text, and its width on a terminal.
type cell struct{ start, end, width int }

func newGrid(header []string) *grid {
	g := &grid{right: make([]bool, len(header))}
	for _, name := range header {
		g.add([]byte(name))
	}
	g.endRow()
	return g
}

func (g *grid) add(value []byte) {
	start, width := len(g.text), len(value)
	if slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' }) {
		safe := Safe(string(value))
		value, width = []byte(safe), text.StringWidthWithoutEscSequences(safe)
	}
	g.text = append(g.text, value...)
	g.cells = append(g.cells, cell{start, len(g.text), width})
}

func (g *grid) endRow() { g.rowEnds = append(g.rowEnds, len(g.cells)) }

// count is the number of rows below the header.
func (g *grid) count() int { return len(g.rowEnds) - 1 }

func (g *grid) row(i int) []cell {
	if i == 0 {
		return g.cells[:g.rowEnds[0]]
	}
	return g.cells[g.rowEnds[i-1]:g.rowEnds[i]]
}

// render writes the grid and empties it, but for the header.
func (g *grid) render(w io.Writer) error {
	var widths []int
	for i := range g.rowEnds {
		for column, c := range g.row(i) {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], c.width)
		}
	}
	headerSize := 0
	for _, c := range g.row(0) {
		headerSize = c.end
	}
	rule := make([]cell, len(widths))
	for column, width := range widths {
		width = min(width, widestCell)
		rule[column] = cell{len(g.text), len(g.text) + width, width}
		g.text = appendRepeated(g.text, '-', width)
	}
	out := buffer{out: w}
	out.text = g.appendLine(g.appendLine(nil, g.row(0), widths), rule, widths)
	for i := range g.count() {
		out.text = g.appendLine(out.text, g.row(i+1), widths)
		if err := out.flushIfFull(); err != nil {
			return err
		}
	}
	g.text, g.cells, g.rowEnds = g.text[:headerSize], g.row(0), g.rowEnds[:1]
	return out.flush()
}

// appendLine writes spaces only when text follows them.
func (g *grid) appendLine(line []byte, cells []cell, widths []int) []byte {
	const gap = 2
	spaces := 0
	for column, c := range cells {
		padding := widths[column] - c.width
		if column < len(g.right) && g.right[column] {
			spaces, padding = spaces+padding, 0
		}
		if c.start < c.end {
			line, spaces = append(appendRepeated(line, ' ', spaces), g.text[c.start:c.end]...), 0
		}
		spaces += padding + gap
	}
	return append(line, '\n')
}

func appendRepeated(text []byte, c byte, count int) []byte {
	for range count {
		text = append(text, c)
	}
	return text
}
