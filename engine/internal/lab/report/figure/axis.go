package figure

import (
	"math"
	"slices"
	"strconv"
)

// Values are held within ±largest, so that a difference of two is finite, and a span under smallest is none.
const (
	largest  = 1e300
	smallest = 1e-300
)

// extent is the range of some values.
type extent struct {
	low, high float64
	filled    bool
}

func (e *extent) include(values ...float64) {
	for _, value := range values {
		value = min(max(value, -largest), largest)
		if !e.filled {
			*e = extent{value, value, true}
		}
		e.low, e.high = min(e.low, value), max(e.high, value)
	}
}

// share places a value between 0 and 1, or in the middle if all are the same.
func (e *extent) share(value float64) float64 {
	if e.low == e.high {
		return 0.5
	}
	return min(max((value-e.low)/(e.high-e.low), 0), 1)
}

// axis places values between 0 and 1.
type axis struct {
	low, high float64 // of the logarithms, if it is logarithmic
	log       bool
	ticks     []tick
}

type tick struct {
	value float64
	text  string
}

func (a *axis) share(value float64) float64 {
	if a.log {
		value = math.Log10(value)
	}
	return min(max((value-a.low)/(a.high-a.low), 0), 1)
}

func (a *axis) x(value float64, b box) float64 { return b.left + a.share(value)*(b.right-b.left) }
func (a *axis) y(value float64, b box) float64 { return b.bottom - a.share(value)*(b.bottom-b.top) }

func (a *axis) widestTick() (most float64) {
	for _, t := range a.ticks {
		most = max(most, textWidth(t.text, tickSize))
	}
	return most
}

// linearAxis has at most about so many ticks, at multiples of 1, 2 or 5, and leaves a share of the span free at each end.
func linearAxis(e extent, ticks int, padding float64) axis {
	size := max(math.Abs(e.low), math.Abs(e.high))
	switch {
	case size < smallest:
		e.low, e.high, size = 0, 1, 1
	case e.high-e.low < size*1e-6: // a constant, but for rounding
		e.low, e.high = e.low-size/10, e.high+size/10
	}
	pad := (e.high - e.low) * padding
	a := axis{low: e.low - pad, high: e.high + pad}
	step := roundStep((a.high - a.low) / float64(ticks))
	for i := math.Ceil(a.low / step); i*step <= a.high+step*1e-9; i++ {
		a.ticks = append(a.ticks, tick{i * step, tickText(i*step, size)})
	}
	return a
}

func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= least {
			return multiple * power
		}
	}
	return 10 * power
}

// timeAxis starts at zero, and has ticks at whole numbers.
func timeAxis(last float64, ticks int) axis {
	a := linearAxis(extent{high: max(last, 1)}, ticks, 0)
	a.ticks = slices.DeleteFunc(a.ticks, func(t tick) bool { return t.value != math.Round(t.value) })
	return a
}

func logAxis(e extent, ticks int) axis {
	low, high := math.Log10(e.low), math.Log10(e.high)
	pad := (high - low) / 25
	a := axis{low: low - pad, high: high + pad, log: true}
	step := math.Ceil((high - low) / float64(ticks))
	for power := math.Ceil(a.low/step) * step; power <= a.high; power += step {
		value := math.Pow10(int(power))
		a.ticks = append(a.ticks, tick{value, tickText(value, value)})
	}
	return a
}

func rounded(value float64, digits int) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return value
}

// tickText writes all the ticks of an axis in one way, which the size of its values picks.
func tickText(value, size float64) string {
	const digits = 9 // enough for the least span, and too few to show rounding
	plain := func(value float64) string {
		if size >= 1e12 || size < 1e-4 {
			return strconv.FormatFloat(rounded(value, digits), 'e', -1, 64)
		}
		return strconv.FormatFloat(rounded(value, digits), 'f', -1, 64)
	}
	switch {
	case value == 0:
		return "0"
	case value < 0:
		return "−" + tickText(-value, size)
	case size >= 1e12 || size < 1e4:
		return plain(value)
	case size >= 1e9:
		return plain(value/1e9) + "G"
	case size >= 1e6:
		return plain(value/1e6) + "M"
	}
	return plain(value/1e3) + "k"
}

// verticals rules a box at an axis's ticks.
func (s *scene) verticals(a *axis, b box) {
	for _, t := range a.ticks {
		x := a.x(t.value, b)
		s.frame.rule(point{x, b.top}, point{x, b.bottom}, grid, 0.8)
	}
}

// bottomTicks labels an axis under a box, and keeps the labels within the figure and clear of each other.
func (l *layer) bottomTicks(a *axis, b box) {
	free := 0.0
	for _, t := range a.ticks {
		x, half := a.x(t.value, b), textWidth(t.text, tickSize)/2
		l.rule(point{x, b.bottom}, point{x, b.bottom + 4}, muted, 0.8)
		if x = min(x, width-half); x-half >= free {
			l.write(t.text, point{x, b.bottom + 16}, tickSize, middle, muted)
			free = x + half + 4
		}
	}
}
