package regulate

import (
	"fmt"
	"math"
)

// window is the latest values of a series, oldest first. It begins with NaN until it has filled.
type window []float64

func newWindow(size int) window {
	w := make(window, size)
	for i := range w {
		w[i] = math.NaN()
	}
	return w
}

func (w window) push(values ...float64) {
	values = values[max(len(values)-len(w), 0):]
	copy(w[copy(w, w[len(values):]):], values)
}

func (w window) full() bool { return !math.IsNaN(w[0]) }

// last is at most the n latest values.
func (w window) last(n int) window {
	w = w[max(len(w)-n, 0):]
	for len(w) > 0 && !w.full() {
		w = w[1:]
	}
	return w
}

func (w window) filled() window { return w.last(len(w)) }

func (w window) sum() (sum float64) {
	for _, x := range w {
		sum += x
	}
	return sum
}

func (w window) mean() float64 { return w.sum() / float64(len(w)) }

// variance is the population's.
func (w window) variance() (variance float64) {
	mean := w.mean()
	for _, x := range w {
		variance += float64((x - mean) * (x - mean))
	}
	return variance / float64(len(w))
}

func (w window) variables(name string) []Variable {
	variables := make([]Variable, len(w))
	for i := range w {
		variables[i] = Variable{Name: fmt.Sprint(name, "_", i), Value: &w[i]}
	}
	return variables
}

// under is a < b by more than rounding. A confidence is a sum of tenths, and so is often exactly on a threshold.
func under(a, b float64) bool { return a < b-1e-12 }
