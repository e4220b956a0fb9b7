package figure

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// Sweep is a quantity at each value of one key.
type Sweep struct {
	Title, Key, Note string
	Names            []string  // of the values
	Numbers          []float64 // the values in rising order, or nil if they are categories
	Estimates        []Estimate
}

// Estimate is a mean with its interval. The zero value is drawn as a cross.
type Estimate struct {
	Known, Worst bool
	Mean         float64
	Interval     *[2]float64
}

// longestValue is the most characters that name one value of a key.
const longestValue = 80

func (c Sweep) draw(s *scene) {
	var e extent
	for _, estimate := range c.Estimates {
		if estimate.Known {
			e.include(estimate.Mean)
		}
		if estimate.Interval != nil {
			e.include(estimate.Interval[:]...)
		}
	}
	s.paragraph(c.Title, titleSize, ink)
	// No axis has room for a zero beside numbers that span decades.
	if len(c.Numbers) > 1 && (c.Numbers[0] != 0 || !axisFor(c.Numbers[1:]).log) {
		c.drawCurve(s, e)
	} else {
		c.drawRows(s, e)
	}
	s.paragraph(c.Note, tickSize, muted)
}

func (c Sweep) drawCurve(s *scene, e extent) {
	values, keys, label := linearAxis(e, 7, 0.06), c.keyAxis(), c.Key
	if !e.filled {
		values.ticks = nil
	}
	if keys.log {
		label += " (log scale)"
	}
	b := box{margin + values.widestTick() + 6, s.height + 8, width - 2*margin, s.height + 228}
	s.panelFrame(&values, b, true)
	floor := b
	if slices.ContainsFunc(c.Estimates, func(e Estimate) bool { return !e.Known }) {
		floor.bottom += 18 // a lane off the scale, where a cross cannot be taken for a value
		s.frame.rule(point{b.left, floor.bottom}, point{b.right, floor.bottom}, muted, 0.8)
	}
	s.frame.bottomTicks(&keys, floor)
	l, diameter := s.layerOf(Series{Style: 1}), min(max(300/float64(len(c.Numbers)), 2), 6)
	var before *point
	for i, estimate := range c.Estimates {
		x := keys.x(c.Numbers[i], b)
		if !estimate.Known {
			l.cross(point{x, b.bottom + 9})
			before = nil
			continue
		}
		at := func(value float64) point { return point{x, values.y(value, b)} }
		here := at(estimate.Mean)
		if before != nil {
			l.rule(*before, here, l.Style.colour(), 1)
		}
		l.estimate(estimate, at, diameter)
		before = &here
	}
	s.height = floor.bottom + 18
	s.centred(label, b)
}

// axisFor is logarithmic if rising numbers span decades, and are spread more evenly that way.
func axisFor(numbers []float64) axis {
	var e extent
	e.include(numbers...)
	linear := linearAxis(e, 7, 0.04)
	if e.low > smallest && e.high >= 100*e.low {
		log, median := logAxis(e, 7), numbers[len(numbers)/2]
		if math.Abs(log.share(median)-0.5) < math.Abs(linear.share(median)-0.5) {
			return log
		}
	}
	return linear
}

// keyAxis has a tick for each value, if there is room to name them all.
func (c Sweep) keyAxis() axis {
	a := axisFor(c.Numbers)
	own := make([]tick, len(c.Numbers))
	for i, value := range c.Numbers {
		own[i] = tick{value, c.Names[i]}
		if i > 0 && (a.share(value)-a.share(own[i-1].value))*(width-60) < (textWidth(own[i].text+own[i-1].text, tickSize))/2+6 {
			return a
		}
	}
	a.ticks = own
	return a
}

func (c Sweep) drawRows(s *scene, e extent) {
	names, left := s.rowNames(c.Names, labelSize)
	s.paragraph(c.Key, labelSize, muted)
	values := linearAxis(e, int(width-left)/55, 0.06)
	if !e.filled {
		values.ticks = nil
	}
	b, l := box{left + 16, s.height, width - 2*margin, s.height}, s.layerOf(Series{Style: 1})
	for i, estimate := range c.Estimates {
		y := b.bottom + 12 + overhang(names[i])/2
		l.writeLines(names[i], point{left - 6, b.bottom + 16}, labelSize, end)
		if estimate.Known {
			l.estimate(estimate, func(value float64) point { return point{values.x(value, b), y} }, 6)
		} else {
			l.cross(point{left + 6, y})
		}
		b.bottom += 24 + overhang(names[i])
	}
	s.verticals(&values, b)
	s.frame.rule(point{b.left, b.bottom}, point{b.right, b.bottom}, muted, 0.8)
	s.frame.bottomTicks(&values, b)
	s.height = b.bottom + 22
}

// rowNames wraps names that stand left of their rows, and says where the rows may begin.
func (s *scene) rowNames(names []string, size float64) (lines [][]string, left float64) {
	for i, name := range names {
		lines = append(lines, s.wrap(words.Shorten(name, longestValue), size, widestName))
		left = max(left, widest(lines[i], size))
	}
	return lines, margin + left + 6
}

func (l *layer) estimate(e Estimate, at func(value float64) point, diameter float64) {
	if e.Interval != nil {
		l.rule(at(e.Interval[0]), at(e.Interval[1]), l.Style.colour(), diameter/4)
	}
	mean := at(e.Mean)
	if e.Worst {
		var ring []point
		for i := range 25 {
			sin, cos := math.Sincos(float64(i) * math.Pi / 12)
			ring = append(ring, point{mean.x + 6.5*cos, mean.y + 6.5*sin})
		}
		l.strokes = append(l.strokes, stroke{path: ring, colour: ink, width: 1.2})
	}
	l.dots = append(l.dots, dots{[]point{mean}, l.Style.colour(), diameter, 1})
}
