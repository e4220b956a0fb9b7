package figure

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// HeatMap is tables of a quantity over two keys, on one scale of colours.
type HeatMap struct {
	Title, Note       string
	RowKey, ColumnKey string
	Rows, Columns     []string
	Tables            []Table
	LowIsBetter       bool
}

// Table has the cells of one row after another.
type Table struct {
	Label string
	Cells []Estimate
}

const (
	cellSize = 10.5 // of the text in a cell
	// mostWritten is the most cells of a table that shows their numbers. More would take pages, and hide the pattern.
	mostWritten = 1000
)

// heatLayout is what a heat map's tables share.
type heatLayout struct {
	HeatMap
	scale                 extent
	written               bool
	rowNames, columnNames [][]string
	left                  float64
	cell                  point // its width, and its least height
	across                int   // columns that fit side by side; the others continue below
	// Small cells have a name only for one row and column in so many.
	rowStride, columnStride int
}

func (c HeatMap) draw(s *scene) {
	h := c.layOut(s)
	s.paragraph(c.Title, titleSize, ink)
	for _, table := range c.Tables {
		s.height += 6
		s.paragraph(table.Label, labelSize, ink)
		for first := 0; first < len(c.Columns); first += h.across {
			h.block(s, table, first, min(first+h.across, len(c.Columns)))
		}
	}
	if h.scale.low < h.scale.high {
		worst, best := h.scale.low, h.scale.high
		if c.LowIsBetter {
			worst, best = best, worst
		}
		s.colourBar("worst: "+h.text(worst), "best: "+h.text(best))
	}
	s.paragraph(c.Note, tickSize, muted)
}

func (c HeatMap) layOut(s *scene) *heatLayout {
	h := &heatLayout{HeatMap: c, written: len(c.Rows)*len(c.Columns) <= mostWritten, rowStride: 1, columnStride: 1}
	for _, table := range c.Tables {
		for _, cell := range table.Cells {
			if cell.Known {
				h.scale.include(cell.Mean)
			}
		}
	}
	h.rowNames, h.left = s.rowNames(c.Rows, tickSize)
	h.left = max(h.left, margin+min(textWidth(s.spell(c.RowKey), tickSize)+1, 90)+6)
	room, needed := width-margin-h.left, 24.0
	for _, name := range c.Columns {
		needed = max(needed, min(textWidth(s.spell(name), tickSize), 80)+6)
	}
	if h.written {
		for _, table := range c.Tables {
			for _, cell := range table.Cells {
				if cell.Known {
					needed = max(needed, textWidth(h.text(cell.Mean), cellSize)+5)
				}
			}
		}
		blocks := math.Ceil(float64(len(c.Columns)) / max(math.Floor(room/needed), 1))
		h.across = int(math.Ceil(float64(len(c.Columns)) / blocks))
		h.cell = point{room / float64(h.across), 22}
	} else {
		h.across, h.cell = len(c.Columns), point{room / float64(len(c.Columns)), min(400/float64(len(c.Rows)), 16)}
		tallest := 0.0
		for _, name := range h.rowNames {
			tallest = max(tallest, leading+overhang(name))
		}
		h.rowStride, h.columnStride = int(math.Ceil(tallest/h.cell.y)), int(math.Ceil(needed/h.cell.x))
	}
	for _, name := range c.Columns {
		h.columnNames = append(h.columnNames, s.wrap(words.Shorten(name, longestValue), tickSize, h.cell.x*float64(h.columnStride)-4))
	}
	return h
}

// block draws the columns of a table from first to before last.
func (h *heatLayout) block(s *scene, table Table, first, last int) {
	s.centred(h.ColumnKey, box{left: h.left, right: h.left + float64(last-first)*h.cell.x})
	rowKey := s.wrap(h.RowKey, tickSize, h.left-margin-6)
	heading := overhang(rowKey)
	for _, name := range h.columnNames[first:last] {
		heading = max(heading, overhang(name))
	}
	s.height += heading + leading
	for i, line := range rowKey {
		s.frame.write(line, point{h.left - 6, s.height - 5 - overhang(rowKey[i:])}, tickSize, end, muted)
	}
	for column := first + h.columnStride/2; column+h.columnStride/2 < last; column += h.columnStride {
		name := h.columnNames[column]
		s.frame.writeLines(name, point{h.left + (float64(column-first)+0.5)*h.cell.x, s.height - 5 - overhang(name)}, tickSize, middle)
	}
	for row, name := range h.rowNames {
		b := box{top: s.height, bottom: s.height + h.cell.y}
		if h.written {
			b.bottom += overhang(name)
		}
		if row%h.rowStride == h.rowStride/2 {
			s.frame.writeLines(name, point{h.left - 6, (b.top+b.bottom-overhang(name))/2 + 4}, tickSize, end)
		}
		for column := first; column < last; column++ {
			b.left = h.left + float64(column-first)*h.cell.x
			b.right = b.left + h.cell.x
			h.fill(&s.frame, table.Cells[row*len(h.Columns)+column], b)
		}
		s.height = b.bottom
	}
	s.height += 6
}

func (h *heatLayout) fill(l *layer, cell Estimate, b box) {
	centre := point{(b.left + b.right) / 2, (b.top + b.bottom) / 2}
	if !cell.Known {
		l.cross(centre)
		return
	}
	share := h.scale.share(cell.Mean)
	if h.LowIsBetter {
		share = 1 - share
	}
	gap := 0.0
	if h.written {
		gap = 0.5
		text := ink
		if share < 0.45 {
			text = paper
		}
		l.write(h.text(cell.Mean), point{centre.x, centre.y + 3.7}, cellSize, middle, text)
	}
	outline := []point{{b.left + gap, b.top + gap}, {b.right - gap, b.top + gap}, {b.right - gap, b.bottom - gap}, {b.left + gap, b.bottom - gap}}
	l.areas = append(l.areas, area{outline, shade(share), 1})
	if cell.Worst {
		l.strokes = append(l.strokes, stroke{path: append(outline, outline[:2]...), colour: highlight, width: 2.5})
	}
}

// text has three significant digits, or as many more as it takes to tell the cells apart.
func (h *heatLayout) text(value float64) string {
	if value == 0 {
		return "0"
	}
	power := func(value float64) int { return int(math.Floor(math.Log10(math.Abs(value)))) }
	digits := 3
	if span := h.scale.high - h.scale.low; span > 0 {
		digits = min(max(digits, power(value)-power(span)+2), 10)
	}
	text := strconv.FormatFloat(value, 'f', max(digits-1-power(value), 0), 64)
	if power(value) < -3 || power(value) > 8 {
		text = fmt.Sprintf("%.*e", digits-1, value)
	}
	if digits, negative := strings.CutPrefix(text, "-"); negative {
		return "−" + digits
	}
	return text
}
