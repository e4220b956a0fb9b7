package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// tally is what is known of one column, over some samples.
type tally struct {
	// value is a sum, an extreme, or the first place that is not finite, as the reduction's kind has it.
	value, squares float64
}

// reduction is a backend.Reduce. Its samples are cut into spans, whose tallies are then merged in order.
type reduction struct {
	backend.Reduce
	isa                kernels.ISA
	samples, width     int
	spanRows, spanStep int // the latter in tallies: whole cache lines
	empty              tally
}

func (c *compiler) reduce(op backend.Reduce) step {
	r := &reduction{Reduce: op, isa: c.isa, samples: op.Values.Rows(), width: op.Values.Width()}
	if op.Rows.Present() {
		r.samples = op.Rows.Len
	}
	r.spanRows, r.spanStep = spanRows(max(r.samples, 1), r.width), roundUp(r.width, lineFloats/4)
	switch op.Kind {
	case backend.Minimum, backend.FirstNotFinite:
		r.empty.value = math.Inf(1)
	case backend.Maximum:
		r.empty.value = math.Inf(-1)
	default:
	}
	spans := max(divideUp(r.samples, r.spanRows), 1)
	c.needs.tallies = max(c.needs.tallies, spans*r.spanStep)
	tallySpans := byParts(r.samples, r.spanRows, r.span)
	return func(w *worker) {
		tallySpans(w)
		for column := range r.width {
			total := w.tallies[column]
			for span := 1; span < spans; span++ {
				total = r.merge(total, w.tallies[span*r.spanStep+column])
			}
			r.write(w, column, total)
		}
	}
}

// span takes a block of samples at a time, which stays in cache from one column to the next.
func (r *reduction) span(w *worker, from, to int) {
	tallies, values, rows := w.leader.tallies[from/r.spanRows*r.spanStep:][:r.width], w.floats(&r.Values), w.ints(&r.Rows)
	if len(rows) == 0 && r.Kind == backend.Norm && r.width == 1 {
		tallies[0] = tally{squares: r.isa.SumSquares(values[from:to])}
		return
	}
	for column := range tallies {
		tallies[column] = r.empty
	}
	if len(rows) == 0 && r.Kind == backend.FirstNotFinite && finite(r.isa.SumSquares(values[from*r.width:to*r.width])) {
		return
	}

	var block [128]int
	width := r.width
	for first := from; first < to; first += len(block) {
		starts := block[:min(len(block), to-first)]
		for i := range starts {
			starts[i] = sample(rows, first+i) * width
		}
		for column := range tallies {
			tallies[column] = r.merge(tallies[column], r.tally(values[column:], starts, first, r.origin(values, rows, column)))
		}
	}
}

// sample is the ith of those taken.
func sample(rows []int32, i int) int {
	if len(rows) > 0 {
		return int(rows[i])
	}
	return i
}

// origin is what a column's values are measured from. For a variance that is the first sample, so that one pass is enough. It
// lies within sqrt(n) deviations of the mean, and so the subtraction at the end loses at most log2(n) of the 53 bits.
func (r *reduction) origin(values []float32, rows []int32, column int) float64 {
	if r.Kind == backend.MeanAndVariance {
		if first := float64(values[sample(rows, 0)*r.width+column]); finite(first) {
			return first
		}
	}
	return 0
}

func (r *reduction) tally(column []float32, starts []int, first int, origin float64) tally {
	t := r.empty
	switch r.Kind {
	case backend.Minimum:
		for _, i := range starts {
			t.value = min(t.value, float64(column[i]))
		}
	case backend.Maximum:
		for _, i := range starts {
			t.value = max(t.value, float64(column[i]))
		}
	case backend.FirstNotFinite:
		for place, i := range starts {
			if !finite(float64(column[i])) {
				return tally{value: float64(first + place)}
			}
		}
	default:
		for _, i := range starts {
			x := float64(column[i]) - origin
			t.value, t.squares = t.value+x, t.squares+square(x)
		}
	}
	return t
}

func (r *reduction) merge(a, b tally) tally {
	switch r.Kind {
	case backend.Minimum, backend.FirstNotFinite:
		return tally{value: min(a.value, b.value)}
	case backend.Maximum:
		return tally{value: max(a.value, b.value)}
	default:
		return tally{a.value + b.value, a.squares + b.squares}
	}
}

func (r *reduction) write(w *worker, column int, t tally) {
	n := float64(r.samples)
	switch r.Kind {
	case backend.Mean:
		w.store(&r.Out, column, t.value/n)
	case backend.Norm:
		w.store(&r.Out, column, math.Sqrt(t.squares))
	case backend.MeanAndVariance:
		w.store(&r.Out, 2*column, r.origin(w.floats(&r.Values), w.ints(&r.Rows), column)+t.value/n)
		w.store(&r.Out, 2*column+1, max(t.squares/n-square(t.value/n), 0))
	case backend.FirstNotFinite:
		if t == r.empty {
			t.value = -1
		}
		w.ints(&r.Out)[column] = int32(t.value)
	default:
		w.store(&r.Out, column, t.value)
	}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// square is converted so that no compiler fuses it with a sum.
func square(x float64) float64 { return float64(x * x) }
