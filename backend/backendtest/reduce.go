package backendtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

func mean(values []float64) float64 {
	sum := 0.0
	for _, x := range values {
		sum += x
	}
	return sum / float64(len(values))
}

func meanVariance(values []float64) (m, variance float64) {
	m = mean(values)
	for _, x := range values {
		variance += square(x-m) / float64(len(values))
	}
	return m, variance
}

func (s *seed) reduce(op backend.Reduce) {
	width, samples := op.Values.Width(), s.taken(op.Rows, op.Values.Rows())
	tolerance, column := double, make([]float64, len(samples))
	if op.Out.Type == backend.Float32 {
		tolerance = rounding
	}
	for c := range width {
		var sum, squares, slackSquares float64
		for i, sample := range samples {
			column[i] = s.at(op.Values, sample*width+c)
			sum, squares, slackSquares = sum+column[i], squares+square(column[i]), slackSquares+square(s.slack(op.Values, sample*width+c))
		}
		switch op.Kind {
		case backend.Sum:
			s.near(op.Out, c, sum, tolerance)
		case backend.Mean:
			s.near(op.Out, c, mean(column), tolerance)
		case backend.Minimum:
			s.put(op.Out, c, slices.Min(column), exact)
		case backend.Maximum:
			s.put(op.Out, c, slices.Max(column), exact)
		case backend.Norm:
			if norm := math.Sqrt(squares); finite(norm) {
				s.put(op.Out, c, norm, single*norm+math.Sqrt(slackSquares))
			} else {
				s.put(op.Out, c, norm, exact)
			}
		case backend.MeanAndVariance:
			m, variance := meanVariance(column)
			s.set(rowOf(op.Out, c, 2), double, m, variance)
		case backend.FirstNotFinite:
			s.put(op.Out, c, float64(slices.IndexFunc(column, func(x float64) bool { return !finite(x) })), exact)
		}
	}
}

func reduceCases() []testCase {
	cases := []testCase{{"Reduce/long", longReductions}}
	for _, shape := range [][2]int{{1, 1}, {7, 1}, {65, 1}, {1100, 1}, {7, 17}, {65, 4}, {1100, 3}, {3, 300}} {
		cases = append(cases, testCase{fmt.Sprintf("Reduce/%dx%d", shape[0], shape[1]), func(r *rig) []backend.Op {
			return reduceCase(r, shape[0], shape[1], awkwardSpread)
		}})
	}
	for _, shape := range [][2]int{{1, 1}, {1100, 1}, {65, 7}} {
		cases = append(cases, testCase{fmt.Sprintf("Reduce/extremes %dx%d", shape[0], shape[1]), func(r *rig) []backend.Op {
			return extremeReductions(r, shape[0], shape[1])
		}})
	}
	return cases
}

// awkwardSpread gives one seed plain numbers, one all equal, and one far from 0, where a variance found in a single
// pass loses its digits.
func awkwardSpread(s *seed, i int) float64 {
	return []source{normal(0, 3), cycle(-0.3), normal(1e4, 1)}[s.variant%3](s, i)
}

// reduction gives results of the type, unless the kind has one of its own.
func (r *rig) reduction(kind backend.Reduction, values backend.Tensor, elements backend.Type) backend.Reduce {
	n := values.Width()
	switch kind {
	case backend.MeanAndVariance:
		elements, n = backend.Float64, 2*n
	case backend.FirstNotFinite:
		elements = backend.Int32
	default:
	}
	return backend.Reduce{Kind: kind, Values: values, Out: r.tensor(fmt.Sprint("Out of kind ", kind), elements, n)}
}

// reduceCase takes every kind over all the samples, and over rows that a window picks.
func reduceCase(r *rig, samples, width int, draw source) (ops []backend.Op) {
	values, picked := r.floats("Values", samples*width, draw).Reshape(width), (samples+1)/2
	loop := backend.Repeat{Counter: r.plan.Counter(), Times: 2}
	rows := r.ints("Rows", loop.Times*picked, below(samples)).Each(loop.Counter, picked)
	r.poisonable = append(r.poisonable, values)
	for kind := range backend.FirstNotFinite + 1 {
		op := r.reduction(kind, values, backend.Float32)
		op.Rows, op.Out = rows, r.tensor(fmt.Sprint("Out of rows, of kind ", kind), op.Out.Type, loop.Times*op.Out.Len).Each(loop.Counter, op.Out.Len)
		ops, loop.Body = append(ops, r.reduction(kind, values, backend.Float64)), append(loop.Body, op)
	}
	return append(ops, loop)
}

// longReductions has a gradient of no size, a large one and a small one.
func longReductions(r *rig) []backend.Op {
	values := r.floats("Values", 40_003, func(s *seed, i int) float64 { return bySeed(0, 1e6, 1e-3)(s, i) * s.rng.NormFloat64() })
	return []backend.Op{r.reduction(backend.Norm, values, backend.Float32), r.reduction(backend.MeanAndVariance, values, backend.Float64)}
}

// extremeReductions has sums and squares that overflow float32, and values that are not finite at the start, at the end,
// anywhere, and from some place on.
func extremeReductions(r *rig, samples, width int) (ops []backend.Op) {
	r.plan.Seeds = 7
	n := samples * width
	values := r.floats("Values", n, func(s *seed, i int) float64 {
		return []source{cycle(math.MaxFloat32, math.SmallestNonzeroFloat32, 0, 1), uniform(-1e30, -1e29), normal(0, 1)}[min(s.variant, 2)](s, i)
	}).Reshape(width)
	r.fills = append(r.fills, func(s *seed) {
		switch s.variant {
		case 2:
			s.put(values, 0, math.Inf(1), exact)
		case 3:
			s.put(values, n-1, math.Inf(-1), exact)
		case 4:
			s.put(values, s.rng.IntN(n), math.NaN(), exact)
		case 5:
			for i := n / 4; i < n; i++ {
				s.put(values, i, math.NaN(), exact)
			}
		}
	})
	for kind := range backend.FirstNotFinite + 1 {
		ops = append(ops, r.reduction(kind, values, backend.Float64))
	}
	picked := r.reduction(backend.FirstNotFinite, values, backend.Int32)
	picked.Rows = r.ints("Rows", samples, below(samples))
	return append(ops, picked)
}
