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

func (s *seed) moments(op backend.Moments) {
	values := s.values(op.Values)
	if op.Rows.Present() {
		values = s.values(op.Rows)
		for i, row := range values {
			values[i] = s.at(op.Values, int(row))
		}
	}
	m, variance := meanVariance(values)
	s.set(op.Out, double, m, variance)
}

func (s *seed) track(op backend.Track) {
	width := op.Stats.Len / 2
	column := make([]float64, op.Values.Len/width)
	count, n := s.number(op.Stats), float64(len(column))
	total := count + n
	for c := range width {
		for row := range column {
			column[row] = s.at(op.Values, row*width+c)
		}
		m, v := meanVariance(column)
		oldMean, oldVariance := s.at(op.Stats, 1+c), s.at(op.Stats, 1+width+c)
		d := m - oldMean
		s.near(op.Stats, 1+c, oldMean+d*n/total, double)
		s.near(op.Stats, 1+width+c, (oldVariance*count+v*n+d*d*count*n/total)/total, double)
	}
	s.near(op.Stats, 0, total, double)
}

func (s *seed) scaling(op backend.Scaling) {
	width := op.Out.Len / 2
	for c := range width {
		s.put(op.Out, c, indicator(op.Center)*s.at(op.Stats, 1+c), exact)
		variance := s.at(op.Stats, 1+width+c)
		s.near(op.Out, width+c, 1/math.Sqrt(variance+backend.Epsilon(s.at(op.Stats, 0), s.at(op.Stats, 1+c), variance)), single)
	}
}

func (s *seed) normalize(op backend.Normalize) {
	width, bound := op.Scaling.Len/2, s.number(op.Clip)
	for i, x := range s.values(op.In) {
		s.near(op.Out, i, clip((x-s.at(op.Scaling, i%width))*s.at(op.Scaling, width+i%width), -bound, bound), single)
	}
}

func (s *seed) varianceWeights(op backend.VarianceWeights) {
	m, variance := s.at(op.Moments, 0), s.at(op.Moments, 1)
	weights := s.values(op.Delta)
	for i, delta := range weights {
		weights[i] = 1
		if variance > 0 {
			weights[i] = 1 / (1 + square(delta-m)/variance)
		}
	}
	scale := mean(weights)
	for i, weight := range weights {
		s.near(op.Weight, i, weight/scale, single)
	}
}

func statisticsCases() []testCase {
	cases := slices.Concat(atSizes("Moments", momentsCase), atSizes("VarianceWeights", varianceWeightsCase))
	for _, shape := range [][2]int{{1, 1}, {7, 17}, {65, 4}, {1100, 1}, {1100, 3}, {3, 300}} {
		rows, width := shape[0], shape[1]
		name := fmt.Sprintf("%dx%d", rows, width)
		cases = append(cases,
			testCase{"Track/" + name, func(r *rig) []backend.Op { return trackCase(r, rows, width) }},
			testCase{"Scaling/" + name, func(r *rig) []backend.Op { return scalingCase(r, width) }},
			testCase{"Normalize/" + name, func(r *rig) []backend.Op { return normalizeCase(r, rows, width) }})
	}
	return cases
}

// awkwardSpread gives one seed plain numbers, one all equal, and one far from 0, where a variance found in a single
// pass loses its digits.
func awkwardSpread(s *seed, i int) float64 {
	return []source{normal(0, 3), cycle(0.3), normal(1e4, 1)}[s.variant%3](s, i)
}

func momentsCase(r *rig, n int) []backend.Op {
	values, turn := r.floats("Values", n, awkwardSpread), r.plan.Counter()
	rows := (n + 1) / 2
	return []backend.Op{
		backend.Moments{Values: values, Out: r.tensor("Out", backend.Float64, 2)},
		backend.Repeat{Counter: turn, Times: 2, Body: []backend.Op{backend.Moments{
			Values: values,
			Rows:   r.ints("Rows", 2*rows, below(n)).Each(turn, rows),
			Out:    r.tensor("Out of rows", backend.Float64, 4).Each(turn, 2),
		}}},
	}
}

func varianceWeightsCase(r *rig, n int) []backend.Op {
	delta, moments := r.floats("Delta", n, awkwardSpread), r.tensor("Moments", backend.Float64, 2)
	return []backend.Op{
		backend.Moments{Values: delta, Out: moments},
		backend.VarianceWeights{Delta: delta, Moments: moments, Weight: r.output("Weight", n)},
	}
}

func trackCase(r *rig, rows, width int) []backend.Op {
	stats := r.doubles("Stats", 1+2*width, uniform(0.1, 2))
	r.fills = append(r.fills, func(s *seed) { s.put(stats, 0, bySeed(3e9, 1e-4, 0)(s, 0), exact) })
	turn := r.plan.Counter()
	return []backend.Op{backend.Repeat{Counter: turn, Times: 2, Body: []backend.Op{
		backend.Track{Values: r.floats("Values", 2*rows*width, awkwardSpread).Each(turn, rows*width), Stats: stats},
	}}}
}

func scalingCase(r *rig, width int) []backend.Op {
	stats := r.doubles("Stats", 1+2*width, uniform(0.1, 2))
	r.fills = append(r.fills, func(s *seed) { s.put(stats, 2*width, bySeed(0, 1e-8, 1e4)(s, 0), exact) })
	// Each column of tiny meets another limit of backend.Epsilon, unless the count has a prior in it.
	tiny := r.doubles("tiny", 9, uniform(0.1, 2))
	r.fills = append(r.fills, func(s *seed) {
		for i, value := range []float64{bySeed(2048, 2048.0001, 1)(s, 0), 0, 1, 0, 0, 1e-14, 1e-14, 1e-30, 0} {
			s.put(tiny, i, value, exact)
		}
	})
	return []backend.Op{
		backend.Scaling{Stats: tiny, Center: true, Out: r.output("of tiny", 8)},
		backend.Scaling{Stats: stats, Center: true, Out: r.output("centred", 2*width)},
		backend.Scaling{Stats: stats, Out: r.output("uncentred", 2*width)},
	}
}

func normalizeCase(r *rig, rows, width int) []backend.Op {
	n := rows * width
	in := r.floats("In", n, normal(0, 4))
	r.fills = append(r.fills, func(s *seed) { s.put(in, s.rng.IntN(n), bySeed(1, math.NaN(), -1e30)(s, 0), exact) })
	scaling, bound := r.floats("Scaling", 2*width, uniform(0.1, 2)), r.setting("Clip", math.Inf(1), 2, 5)
	return []backend.Op{
		backend.Normalize{Scaling: scaling, Clip: bound, In: in, Out: r.output("Out", n)},
		backend.Normalize{Scaling: scaling, Clip: bound, In: in, Out: in},
	}
}
