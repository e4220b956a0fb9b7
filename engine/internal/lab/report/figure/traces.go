package figure

import (
	"math"
	"slices"
	"strconv"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
)

// Traces is quantities over the steps of an episode, in panels above each other.
type Traces struct {
	Title, Note string
	Steps, Span int // in all, and in each Stretch
	Panels      []Trace
}

// Trace is a curve, or a band of colour for each of several rows.
type Trace struct {
	Label string
	Style Style
	Rows  [][]Stretch
	// PerRow is how many numbers a row stands for, which an axis then counts.
	PerRow int
}

// Stretch is what a quantity was during some steps. The zero value has none of it.
type Stretch struct {
	Mean, Low, High float64
	Count           int32 // of the finite values
	Faulty          bool  // whether a value was not finite
	Fractional      bool
}

// StretchOf holds one value.
func StretchOf(value float64) Stretch {
	if value-value != 0 {
		return Stretch{Faulty: true}
	}
	value = min(max(value, -largest), largest)
	return Stretch{Mean: value, Low: value, High: value, Count: 1, Fractional: value != math.Trunc(value)}
}

// Join adds another's values.
func (s *Stretch) Join(other Stretch) {
	s.Faulty, s.Fractional = s.Faulty || other.Faulty, s.Fractional || other.Fractional
	if other.Count == 0 {
		return
	}
	if s.Count == 0 {
		s.Low, s.High = other.Low, other.High
	}
	s.Count += other.Count
	s.Mean += (other.Mean - s.Mean) * (float64(other.Count) / float64(s.Count))
	s.Low, s.High = min(s.Low, other.Low), max(s.High, other.High)
}

// Joined is all of a row.
func Joined(row []Stretch) (all Stretch) {
	for _, s := range row {
		all.Join(s)
	}
	return all
}

const (
	traceHeight = 52
	// ticksEvery is the most panels from one numbering of the steps to the next, so that one is always on the screen.
	ticksEvery = 6
)

func (c Traces) draw(s *scene) {
	s.paragraph(c.Title, titleSize, ink)
	time := timeAxis(float64(c.Steps-1), 7)
	time.low, time.high = -0.5, float64(c.Steps)-0.5 // a step has a width
	time.ticks = slices.DeleteFunc(time.ticks, func(t tick) bool { return t.value > time.high })
	values, b, banded := make([]axis, len(c.Panels)), box{left: margin + 12, right: width - margin}, false
	for i, panel := range c.Panels {
		values[i] = panel.axis()
		b.left = max(b.left, margin+values[i].widestTick()+6)
	}
	numberings := (len(c.Panels) + ticksEvery - 1) / ticksEvery
	every := (len(c.Panels) + numberings - 1) / max(numberings, 1)
	for i, panel := range c.Panels {
		name := words.Shorten(panel.Label, 3*longestValue)
		if base := panel.base(); base != 0 {
			name += ", counted from " + strconv.FormatFloat(base, 'g', 15, 64)
		}
		label := s.wrap(name, tickSize, b.right-b.left)
		s.frame.writeLines(label, point{b.left, s.height + 18}, tickSize, start)
		b.top = s.height + 23 + overhang(label)
		if len(panel.Rows) == 1 {
			b.bottom = b.top + traceHeight
			s.verticals(&time, b)
			s.panelFrame(&values[i], b, true)
			c.curve(s.layerOf(Series{Style: panel.Style}), panel.Rows[0], &time, &values[i], b)
		} else {
			b.bottom, banded = b.top+min(max(3*float64(len(panel.Rows)), traceHeight), 200), true
			c.bands(&s.frame, panel, &values[i], b)
		}
		if s.height = b.bottom; (i+1)%every == 0 || i == len(c.Panels)-1 {
			s.frame.bottomTicks(&time, b)
			s.height += 18
		}
	}
	s.centred("step", b)
	if banded {
		s.colourBar("a row's least", "its greatest; grey if constant")
	}
	s.height += margin
	s.paragraph(c.Note, tickSize, muted)
}

// base is what a curve's axis counts from. It is 0, unless the changes are too small beside the values for a tick to show.
func (t Trace) base() float64 {
	if all := Joined(t.Rows[0]); len(t.Rows) == 1 && all.Low < all.High && all.High-all.Low < math.Abs(all.Low)*1e-4 {
		return all.Low
	}
	return 0
}

func (t Trace) axis() axis {
	all := Joined(t.Rows[0])
	a := linearAxis(extent{low: all.Low, high: all.High}, 4, 0.08)
	switch {
	case len(t.Rows) > 1:
		count := float64(len(t.Rows) * t.PerRow)
		a = timeAxis(count-1, min(max(len(t.Rows)/6, 3), 7))
		a.low, a.high = count-0.5, -0.5 // the first is on top
	case all.Count == 0:
		a.ticks = nil
	case all.Low == all.High:
		a.low, a.high = all.Low-max(math.Abs(all.Low), 1), all.Low+max(math.Abs(all.Low), 1)
		a.ticks = []tick{{all.Low, tickText(rounded(all.Low, 6), math.Abs(all.Low))}}
	case t.base() != 0:
		a = linearAxis(extent{high: all.High - all.Low}, 5, 0.08)
		a.low, a.high = a.low+all.Low, a.high+all.Low
		for i, t := range a.ticks {
			a.ticks[i] = tick{t.value + all.Low, "+" + t.text}
		}
	case !all.Fractional && all.High-all.Low < 4:
		a.ticks = nil
		for value := all.Low; value <= all.High; value++ {
			a.ticks = append(a.ticks, tick{value, tickText(value, math.Abs(value))})
		}
	case len(a.ticks) < 2: // one number gives no scale
		a = linearAxis(extent{low: all.Low, high: all.High}, 6, 0.08)
	}
	return a
}

// curve draws whole numbers as stairs, leaves gaps where there was no value, and shades the range of each stretch.
func (c Traces) curve(l *layer, row []Stretch, time, values *axis, b box) {
	colour, stairs, thickness := l.Style.colour(), c.Span == 1 && !Joined(row).Fractional, 1.3
	if len(row) > 200 {
		thickness = 0.7
	}
	var path, highs, lows []point
	lastCross := math.Inf(-1)
	for i, s := range row {
		left, right := time.x(float64(i*c.Span)-0.5, b), time.x(float64((i+1)*c.Span)-0.5, b)
		x, y := (left+right)/2, values.y(s.Mean, b)
		if s.Faulty && x-lastCross > 6 {
			l.cross(point{x, b.top + 3})
			lastCross = x
		}
		if s.Count == 0 {
			continue
		}
		ends := i+1 == len(row) || row[i+1].Count == 0
		if stairs && (len(path) > 0 || !ends) {
			path = append(path, point{left, y}, point{right, y})
		} else {
			path = append(path, point{x, y})
		}
		high, low := values.y(s.High, b), values.y(s.Low, b)
		highs, lows = append(highs, point{left, high}, point{right, high}), append(lows, point{left, low}, point{right, low})
		if !ends {
			continue
		}
		if slices.Reverse(lows); c.Span > 1 {
			l.areas = append(l.areas, area{append(highs, lows...), colour, 0.35})
		}
		if len(path) == 1 {
			l.dots = append(l.dots, dots{path, colour, 3.5, 1})
		} else {
			l.strokes = append(l.strokes, stroke{path: path, colour: colour, width: thickness})
		}
		path, highs, lows = nil, nil, nil
	}
}

// bands gives each row a scale of its own, since their units may differ.
func (c Traces) bands(l *layer, t Trace, numbers *axis, b box) {
	scales := make([]extent, len(t.Rows))
	for i, row := range t.Rows {
		for _, s := range row {
			if s.Count > 0 {
				scales[i].include(s.Mean)
			}
		}
	}
	l.paint(b, func(x, y float64) uint8 {
		row := int(y * float64(len(t.Rows)))
		s, scale := t.Rows[row][int(x*float64(c.Steps))/c.Span], &scales[row]
		switch {
		case s.Faulty:
			return faulty
		case scale.low == scale.high:
			return blank
		}
		return shadeIndex(scale.share(s.Mean))
	})
	for _, t := range numbers.ticks {
		y := numbers.y(t.value, b)
		l.rule(point{b.left - 3, y}, point{b.left, y}, muted, 0.8)
		l.write(t.text, point{b.left - 6, y + 4}, tickSize, end, muted)
	}
}
