package backendtest

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

func (s *seed) gradientNorm(op backend.GradientNorm) {
	sum := 0.0
	for _, g := range s.values(op.Gradient) {
		sum += g * g
	}
	s.put(op.Norm, 0, math.Sqrt(sum), single*math.Sqrt(sum))
}

// adam's margins are relative to the size of each result's terms: a step is too small for those of 1 + |x| to see.
func (s *seed) adam(op backend.Adam) {
	const beta1, beta2, flushed, rounding = backend.AdamBeta1, backend.AdamBeta2, 1e-30, 0x1p-22
	scale, steps := min(1, s.number(op.MaxNorm)/(s.number(op.Norm)+1e-6)), s.number(op.Steps)+1
	s.set(op.Steps, exact, steps)
	for i, parameter := range s.values(op.Parameters) {
		g := s.at(op.Gradient, i) * scale
		m, v := beta1*s.at(op.Mean, i)+(1-beta1)*g, beta2*s.at(op.Square, i)+(1-beta2)*g*g
		size := math.Abs(s.at(op.Mean, i)) + math.Abs(g)
		rate := s.number(op.LearningRate) / (1 - math.Pow(beta1, steps)) / (math.Sqrt(v/(1-math.Pow(beta2, steps))) + backend.AdamEpsilon)
		s.put(op.Mean, i, m, single*size+flushed)
		s.put(op.Square, i, v, single*v+flushed)
		s.put(op.Parameters, i, parameter-rate*m, rate*(single*size+flushed)+rounding*math.Abs(parameter)*indicator(rate != 0))
	}
}

func optimizerCases() []testCase {
	const large = 40_003
	return slices.Concat(atSizes("GradientNorm", gradientNormCase), atSizes("Adam", adamCase), []testCase{
		{"GradientNorm/large", func(r *rig) []backend.Op { return gradientNormCase(r, large) }},
		{"Adam/large", func(r *rig) []backend.Op { return adamCase(r, large) }},
		{"GradientNorm/not finite", normNotFinite},
	})
}

func gradientNormCase(r *rig, n int) []backend.Op {
	gradient := r.floats("Gradient", n, func(s *seed, i int) float64 { return bySeed(0, 1e6, 1e-3)(s, i) * s.rng.NormFloat64() })
	return []backend.Op{backend.GradientNorm{Gradient: gradient, Norm: r.output("Norm", 1)}}
}

// normNotFinite is how a learner finds that a gradient has gone wrong.
func normNotFinite(r *rig) []backend.Op {
	const n = 65
	gradient, norm := r.floats("Gradient", n, normal(0, 1)), r.output("Norm", 1)
	r.fills = append(r.fills, func(s *seed) { s.put(gradient, s.rng.IntN(n), math.NaN(), exact) })
	return []backend.Op{backend.GradientNorm{Gradient: gradient, Norm: norm}}
}

// adamCase has a seed at its first step, one with no learning rate, one long under way, and one whose gradient is
// clipped. Gradients are of every size from far under epsilon up.
func adamCase(r *rig, n int) []backend.Op {
	r.plan.Seeds = 5
	steps := r.doubles("Steps", 1, bySeed(0, 3, 5e9, 12))
	size := func(i int) float64 { return []float64{1, 1e-2, 1e-5, 1e-7, 1e-20, 0, 30}[i%7] }
	started := func(s *seed) float64 { return indicator(s.number(steps) > 0) }
	return []backend.Op{backend.Adam{
		Parameters: r.floats("Parameters", n, normal(0, 0.01)),
		Gradient:   r.floats("Gradient", n, func(s *seed, i int) float64 { return size(i) * s.rng.NormFloat64() }),
		Mean:       r.floats("Mean", n, func(s *seed, i int) float64 { return started(s) * size(i) * s.rng.NormFloat64() }),
		Square:     r.floats("Square", n, func(s *seed, i int) float64 { return started(s) * square(size(i)) * s.rng.Float64() }),
		Steps:      steps, LearningRate: r.setting("LearningRate", 3e-4, 0, 1e-2, 1e-3),
		Norm: r.setting("Norm", 0.3, 0, 7, 4e-5), MaxNorm: r.setting("MaxNorm", 0.5, 0.5, math.Inf(1), 1e-5),
	}}
}
