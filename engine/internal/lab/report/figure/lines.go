package figure

import (
	"cmp"
	"slices"
)

// Lines is panels of curves that share a time axis.
type Lines struct {
	Time   string // the axis's label
	Panels []Panel
	// Tiled sets small panels side by side on one scale, where they would otherwise be stacked, each on its own.
	Tiled bool
}

// Panel is curves of one quantity.
type Panel struct {
	Label string
	Lines []Line
	Log   bool // asks for a logarithmic axis if the values are positive and span two decades
}

// Line is a curve with a band.
type Line struct {
	Series
	Points []Point
}

// Point has a band from Low to High.
type Point struct{ X, Y, Low, High float64 }

const (
	tilesAcross = 3
	headroom    = 22 // for a panel's label
	legendRow   = 17
	swatch      = 24
)

func (c Lines) draw(s *scene) {
	across, height, timeTicks, valueTicks, size := 1, 220.0, 7, 7, labelSize
	switch {
	case c.Tiled:
		across, height, timeTicks, valueTicks, size = tilesAcross, 62, 3, 4, tickSize
	case len(c.Panels) > 1:
		height, valueTicks = 86, 5
	}
	time, values := c.axes(timeTicks, valueTicks)
	left := 0.0
	for _, a := range values {
		left = max(left, margin+a.widestTick()+6)
	}
	const gap, under = 22, 6
	stride := (width - margin - left + gap) / float64(across)
	labels, overhangs := make([][]string, len(c.Panels)), make([]float64, len(c.Panels)) // of each panel, and each row
	for i, panel := range c.Panels {
		if values[i].log {
			panel.Label += " (log scale)"
		}
		labels[i] = s.wrap(panel.Label, size, stride-gap)
		overhangs[i/across] = max(overhangs[i/across], overhang(labels[i]))
	}
	b := box{bottom: -under}
	for i, panel := range c.Panels {
		if i%across == 0 {
			b.top = b.bottom + under + headroom + overhangs[i/across]
		}
		b.left = left + float64(i%across)*stride
		b.right, b.bottom = b.left+stride-gap, b.top+height
		s.frame.writeLines(labels[i], point{b.left, b.top - 6 - overhang(labels[i])}, size, start)
		s.panelFrame(&values[i], b, i%across == 0)
		if i+across >= len(c.Panels) {
			s.frame.bottomTicks(&time, b)
		}
		for _, line := range panel.Lines {
			s.layerOf(line.Series).curve(line, &time, &values[i], b, len(panel.Lines))
		}
	}
	s.frame.write(c.Time, point{(left + width) / 2, b.bottom + 33}, labelSize, middle, ink)
	s.height = b.bottom + 40
	named := slices.DeleteFunc(slices.Clone(s.series), func(l *layer) bool {
		return l.Name == "" || c.Tiled && slices.ContainsFunc(c.Panels, func(p Panel) bool { return p.Label == l.Name })
	})
	slices.SortStableFunc(named, func(a, b *layer) int { return cmp.Compare(a.Rank, b.Rank) })
	s.legend(named)
}

func (c Lines) axes(timeTicks, valueTicks int) (time axis, values []axis) {
	var times, all extent
	extents := make([]extent, len(c.Panels))
	for i, panel := range c.Panels {
		for _, line := range panel.Lines {
			for _, p := range line.Points {
				times.include(p.X)
				extents[i].include(p.Y, p.Low, p.High)
			}
		}
		all.include(extents[i].low, extents[i].high)
	}
	for i, e := range extents {
		if c.Tiled {
			e = all
		}
		if c.Panels[i].Log && e.low > smallest && e.high > 100*e.low {
			values = append(values, logAxis(e, valueTicks-1))
		} else {
			values = append(values, linearAxis(e, valueTicks, 0.04))
		}
	}
	return timeAxis(times.high, timeTicks), values
}

func (s *scene) panelFrame(values *axis, b box, numbered bool) {
	for _, t := range values.ticks {
		y := values.y(t.value, b)
		s.frame.rule(point{b.left, y}, point{b.right, y}, grid, 0.8)
		if numbered {
			s.frame.write(t.text, point{b.left - 6, y + 4}, tickSize, end, muted)
		}
	}
	s.frame.rule(point{b.left, b.bottom}, point{b.right, b.bottom}, muted, 0.8)
}

// curve makes a band fainter the more lines share its panel.
func (l *layer) curve(line Line, time, values *axis, b box, lines int) {
	n := len(line.Points)
	path, outline, banded := make([]point, n), make([]point, 2*n), false
	for i, p := range line.Points {
		x := time.x(p.X, b)
		path[i] = point{x, values.y(p.Y, b)}
		outline[i], outline[2*n-1-i] = point{x, values.y(p.High, b)}, point{x, values.y(p.Low, b)}
		banded = banded || p.Low < p.High
	}
	c := l.Style.colour()
	if n == 1 {
		l.rule(outline[0], outline[1], c, 1)
		l.dots = append(l.dots, dots{path, c, 5, 1})
		return
	}
	if banded {
		l.areas = append(l.areas, area{outline, c, min(0.16, max(0.06, 0.6/float64(lines)))})
	}
	l.strokes = append(l.strokes, l.Style.stroke(path...))
}

// legend sets names in columns, of which a long name takes a whole row.
func (s *scene) legend(layers []*layer) {
	const room, beside, gap = width - 2*margin, swatch + 6, 14
	names, needs, stride := make([][]string, len(layers)), make([]float64, len(layers)), 0.0
	for i, l := range layers {
		names[i] = s.wrap(l.Name, labelSize, room-beside)
		if needs[i] = beside + widest(names[i], labelSize); len(names[i]) > 1 {
			needs[i] = room
		} else if 2*needs[i]+gap <= room {
			stride = max(stride, needs[i]+gap)
		}
	}
	x := float64(room)
	for i, l := range layers {
		taken := max(needs[i], stride-gap)
		if taken > stride {
			taken = room
		}
		if x+taken > room {
			x, s.height = 0, s.height+legendRow
		}
		y := s.height - legendRow/2
		l.strokes = append(l.strokes, l.Style.stroke(point{margin + x, y}, point{margin + x + swatch, y}))
		l.writeLines(names[i], point{margin + x + beside, y + 4}, labelSize, start)
		x, s.height = x+taken+gap, s.height+overhang(names[i])
	}
	s.height += margin
}
