package backendtest

import (
	"math"

	"github.com/rltrain/rltrain/backend"
)

// adam's margins are relative to the size of each result's terms: a step is too small for those of 1 + |x| to see.
func (s *seed) adam(op backend.Adam) {
	const flushed = 1e-30
	beta1, beta2, epsilon := s.at(op.Constants, 0), s.at(op.Constants, 1), s.at(op.Constants, 2)
	scale, steps := min(1, s.number(op.MaxNorm)/(s.number(op.Norm)+1e-6)), s.number(op.Steps)+1
	s.set(op.Steps, exact, steps)
	for i, parameter := range s.values(op.Parameters) {
		g, inherited := s.at(op.Gradient, i)*scale, s.slack(op.Gradient, i)+s.slack(op.Mean, i)
		m, v := beta1*s.at(op.Mean, i)+(1-beta1)*g, beta2*s.at(op.Square, i)+(1-beta2)*g*g
		slack := single*(math.Abs(s.at(op.Mean, i))+math.Abs(g)) + flushed + inherited
		rate := s.number(op.LearningRate) / (1 - math.Pow(beta1, steps)) / (math.Sqrt(v/(1-math.Pow(beta2, steps))) + epsilon)
		s.put(op.Mean, i, m, slack)
		s.put(op.Square, i, v, single*v+flushed+inherited*math.Abs(g))
		s.put(op.Parameters, i, parameter-rate*m, rate*slack+rounding*math.Abs(parameter)*indicator(rate != 0)+s.slack(op.Parameters, i))
	}
}

func adamCases() []testCase {
	return append(atSizes("Adam", adamCase), testCase{"Adam/large", func(r *rig) []backend.Op { return adamCase(r, 40_003) }},
		testCase{"Adam/a gradient for each turn", adamInTurns})
}

// adamInTurns ends each turn of a loop with a step that depends on the turn.
func adamInTurns(r *rig) []backend.Op {
	const n = 9
	step, loop := adamCase(r, n)[0].(backend.Adam), backend.Repeat{Counter: r.plan.Counter(), Times: 2}
	step.Gradient = r.floats("Gradients", loop.Times*n, normal(0, 1)).Each(loop.Counter, n)
	loop.Body = []backend.Op{step}
	return []backend.Op{loop}
}

// adamConstants differ from seed to seed.
func (r *rig) adamConstants() backend.Tensor {
	return r.doubles("Constants", 3, func(s *seed, i int) float64 {
		return [][3]float64{{0.9, 0.999, 1e-5}, {0.9, 0.999, 1e-8}, {0.5, 0.99, 1e-8}, {0, 0.9, 1e-3}}[s.variant%4][i]
	})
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
		Constants: r.adamConstants(),
	}}
}
