package figure

import (
	"maps"
	"math"
	"slices"
)

// Strips shows every value of each series as a dot, in a row of its own.
type Strips struct {
	Label string // of the axis
	Rows  []Strip
	// Threshold is drawn across the rows, if there is one.
	Threshold *float64
}

// Strip is a series' values, and the mean of them all with its interval.
type Strip struct {
	Series
	Values, Failed []float64 // the failed are drawn as crosses
	Mean           *float64
	Interval       *[2]float64
}

const widestName = 190

func (c Strips) draw(s *scene) {
	var e extent
	if c.Threshold != nil {
		e.include(*c.Threshold)
	}
	left := float64(margin + 8)
	names, heights, total := make([][]string, len(c.Rows)), make([]float64, len(c.Rows)), 0.0
	for i, row := range c.Rows {
		e.include(row.Values...)
		e.include(row.Failed...)
		if row.Interval != nil {
			e.include(row.Interval[:]...)
		}
		names[i] = s.wrap(row.Name, labelSize, widestName)
		left = max(left, margin+widest(names[i], labelSize)+10)
		heights[i] = max(min(240/float64(len(c.Rows)), 160), 30+overhang(names[i]))
		total += heights[i]
	}
	values := linearAxis(e, int(width-left)/55, 0.04)
	b := box{left, margin, width - margin, margin + total}
	s.verticals(&values, b)
	if t := c.Threshold; t != nil {
		x := values.x(*t, b)
		s.frame.strokes = append(s.frame.strokes, stroke{[]point{{x, b.top}, {x, b.bottom}}, muted, 1, dashes[1]})
	}
	s.frame.rule(point{b.left, b.bottom}, point{b.right, b.bottom}, muted, 0.8)
	s.frame.bottomTicks(&values, b)
	label := s.wrap(c.Label, labelSize, b.right-b.left)
	s.frame.writeLines(label, point{(b.left + b.right) / 2, b.bottom + 33}, labelSize, middle)
	s.height = b.bottom + 40 + overhang(label)
	for i, row := range c.Rows {
		l := s.layerOf(row.Series)
		b.bottom = b.top + heights[i]
		l.writeLines(names[i], point{left - 10, (b.top+b.bottom-overhang(names[i]))/2 + 4}, labelSize, end)
		l.strip(row, &values, b)
		b.top = b.bottom
	}
}

func (l *layer) strip(row Strip, values *axis, b box) {
	diameter := min(max(36/math.Sqrt(float64(len(row.Values)+1)), 1.6), 7, (b.bottom-b.top)/5.5)
	// The dots take the height that their number calls for, with the mean just below them.
	const below = 6
	height := min(b.bottom-b.top-2*below, 2*diameter*math.Sqrt(float64(len(row.Values)+len(row.Failed))))
	b.top = (b.top + b.bottom - height - below) / 2
	b.bottom = b.top + height
	y := b.bottom + below/2
	l.dots = append(l.dots, dots{swarm(row.Values, values, b, diameter), l.Style.colour(), diameter, 0.75})
	for _, p := range swarm(row.Failed, values, b, 6) {
		l.crossIn(p, l.Style.colour())
	}
	if row.Interval != nil {
		l.rule(point{values.x(row.Interval[0], b), y}, point{values.x(row.Interval[1], b), y}, ink, 1.3)
	}
	if row.Mean != nil && len(row.Values)+len(row.Failed) > 1 {
		mean := []point{{values.x(*row.Mean, b), y}}
		l.dots = append(l.dots, dots{mean, ink, 6.5, 1}, dots{mean, paper, 4, 1})
	}
}

// swarm spreads values that would hide each other across the row, so that its outline shows their density. Dots that
// still coincide are drawn once, which bounds a figure's size.
func swarm(values []float64, a *axis, b box, diameter float64) []point {
	columns, fullest := map[int][]float64{}, 0
	for _, value := range values {
		x := a.x(value, b)
		column := int(x / diameter)
		columns[column] = append(columns[column], x)
		fullest = max(fullest, len(columns[column]))
	}
	spacing := min(diameter, 0.85*(b.bottom-b.top)/float64(fullest))
	var centres []point
	drawn := map[point]bool{}
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		for i, x := range columns[column] {
			p := point{x, (b.top+b.bottom)/2 + spacing*(float64(i)-float64(len(columns[column])-1)/2)}
			if pixel := (point{math.Round(p.x), math.Round(p.y)}); !drawn[pixel] {
				drawn[pixel], centres = true, append(centres, p)
			}
		}
	}
	return centres
}
