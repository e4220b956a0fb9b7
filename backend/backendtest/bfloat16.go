package backendtest

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/backend"
)

// A number that lies halfway between two bfloat16s, but for float32's error, may be rounded either way, and the two differ by up
// to 1 part in 128. A tolerance that allowed for that would let a backend pass that rounds wrongly, or not at all. So a sample that
// leads to such a number is drawn again, and what remains is held as tightly as float32 is.

// halfway is how near to halfway that is, relative to the largest number of its row.
const halfway = 1e-6

func toBFloat16(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(math.RoundToEven(fraction*256), exponent-8)
}

// operands is numbers as a product takes them.
func operands(precision backend.Precision, values []float64) []float64 {
	if precision == backend.Single {
		return values
	}
	rounded := make([]float64, len(values))
	for i, x := range values {
		rounded[i] = toBFloat16(x)
	}
	return rounded
}

// parameters has a network's weights as its products take them.
func (s *seed) parameters(network backend.Network) []float64 {
	values := s.values(network.Parameters)
	for _, layer := range network.Stages() {
		weights := values[layer.Weight:][:layer.In*layer.Out]
		copy(weights, operands(network.Precision, weights))
	}
	return values
}

func largest(values []float64) (size float64) {
	for _, x := range values {
		size = max(size, math.Abs(x))
	}
	return size
}

// decideRounding notes whether float32's error in numbers that were made from terms of the given size could grow by their rounding.
func (s *seed) decideRounding(precision backend.Precision, values []float64, size float64) {
	if precision == backend.Single {
		return
	}
	doubt := halfway * max(size, largest(values))
	for _, x := range values {
		s.borderline = s.borderline || toBFloat16(x+doubt)-toBFloat16(x-doubt) > 4*doubt
	}
}

// withSample calls use with a sample of a network's input. If that turns out borderline in bfloat16, it alone is drawn again,
// since hardly any draw of a whole case would do. That cannot help a sample which the program has made.
func (s *seed) withSample(op backend.Forward, sample int, use func(x []float64)) {
	row := rowOf(op.Input, sample, op.Network.Inputs())
	before, made, x := s.borderline, s.margins[s.offset(row)/wordBytes].set, s.values(row)
	if made {
		s.decideRounding(op.Network.Precision, x, 1)
	}
	use(x)
	if s.borderline && !before && !made && op.Network.Precision == backend.BFloat16 {
		s.borderline, s.doubtful = false, append(s.doubtful, backend.Tensor{Offset: s.offset(row), Len: row.Len})
	}
}

func bfloat16Cases() (cases []testCase) {
	add := func(group string, of any, build func(r *rig) []backend.Op) {
		cases = append(cases, testCase{fmt.Sprintf("%s/bf16 %v", group, of), func(r *rig) []backend.Op {
			r.precision = backend.BFloat16
			return build(r)
		}})
	}
	for i, of := range []shape{
		{1, backend.Tanh, []int{1}}, {65, backend.ReLU, []int{17}}, {7, backend.Tanh, []int{4, 64, 64}}, {17, backend.ELU, []int{17, 33, 9}},
		{33, mixed, []int{5, 9, 16, 7, 31, 12}}, {3, backend.ReLU, []int{67, 81}}, {70, backend.SiLU, []int{9, 17}},
		{19, normalizedReLU, []int{3, 21, 17}}, {33, varied, []int{5, 19, 16, 17, 11, 12, 13}}, {530, backend.Tanh, []int{6, 9}},
	} {
		add("Forward", of, func(r *rig) []backend.Op { return forwardCase(r, of, []int{1, 2, 7, 17}[i%4]) })
		add("Backward", of, func(r *rig) []backend.Op { return backwardCase(r, of, i) })
	}
	for _, of := range []shape{{17, backend.Tanh, []int{17, 33, 18}}, {65, normalizedReLU, []int{3, 19}}, {290, varied, []int{5, 9, 7}}} {
		add("Minibatch", of, func(r *rig) []backend.Op { return actorAndCritic(r, of) })
	}
	for _, of := range []shape{{119, backend.Tanh, []int{5, 65, 17}}, {119, varied, []int{5, 33, 9, 17, 7}}} {
		add("Forward", fmt.Sprint("apart ", of), func(r *rig) []backend.Op { return rowsApart(r, of) })
	}
	for _, of := range []shape{{1, backend.Tanh, []int{gameInputs, 33, 18}}, {2, varied, []int{gameInputs, 9, 7}}, {9, backend.ReLU, []int{gameInputs, 5}}} {
		add("Rollout", of, func(r *rig) []backend.Op { return r.gameOf(of, training).ops() })
	}
	add("Backward", "in a loop", backwardInLoop)
	for _, n := range [][3]int{{19, 21, 18}, {133, 130, 135}} {
		add("Backward", fmt.Sprint("ties ", n), func(r *rig) []backend.Op { return ties(r, n[0], n[1], n[2]) })
	}
	shared := shape{520, backend.Tanh, []int{91}} // enough work for two threads
	add("Forward", "new weights", func(r *rig) []backend.Op {
		ops := forwardCase(r, shared, 7)[:1]
		return withNewWeights(r, ops[0].(backend.Forward).Network, ops)
	})
	add("Minibatch", "new weights", func(r *rig) []backend.Op {
		network, n := r.networks(shared, 4)[0], shared.rows
		pass := r.regression(network, r.floats("Input", n*network.Inputs(), normal(0, 1)), r.ints("Rows", n, below(n)),
			r.output("Gradient", network.Parameters.Len), r.floats("Target", 4*n, normal(0, 1)), backend.Tensor{})
		return withNewWeights(r, network, []backend.Op{backend.Minibatch{Passes: []backend.Pass{pass}}})
	})
	add("Rollout", "new weights", func(r *rig) []backend.Op {
		g := r.game(1, []int{9}, training)
		return withNewWeights(r, g.Body[1].(backend.Forward).Network, g.ops())
	})
	return cases
}

// withNewWeights runs operations twice, with other weights in the last layer, so that a backend cannot keep those that it rounded.
func withNewWeights(r *rig, network backend.Network, ops []backend.Op) []backend.Op {
	last, turn := network.Stages()[len(network.Stages())-1], r.plan.Counter()
	n := last.In * last.Out
	change := backend.Copy{From: r.floats("weights", 2*n, normal(0, 0.1)).Each(turn, n), To: network.Parameters.Slice(last.Weight, n)}
	return []backend.Op{backend.Repeat{Counter: turn, Times: 2, Body: append([]backend.Op{change}, ops...)}}
}

// ties has operands that lie exactly halfway, and one float32 to either side of that, in all three products. A lone layer
// rounds nothing that it has computed, so it may be as large as a backend's largest tile.
func ties(r *rig, rows, inputs, outputs int) []backend.Op {
	tie := func(s *seed, _ int) float64 {
		return (1 + float64(2*s.rng.IntN(128)+1)/256 + float64(s.rng.IntN(3)-1)*0x1p-23) * float64(2*s.rng.IntN(2)-1) / 4
	}
	network := r.networks(shape{rows, backend.Tanh, []int{inputs}}, outputs)[0]
	r.fills = append(r.fills, func(s *seed) {
		for i := range inputs * outputs {
			s.put(network.Parameters, network.Stages()[0].Weight+i, tie(s, i), exact)
		}
	})
	forward := backend.Forward{
		Network: network, Input: r.floats("Input", rows*inputs, tie), Output: r.output("Output", rows*outputs), Kept: r.kept(network, rows),
	}
	return []backend.Op{forward, backend.Backward{
		Of: forward, OutputGradient: r.floats("OutputGradient", rows*outputs, tie),
		Gradient: r.output("Gradient", network.Parameters.Len), InputGradient: r.output("InputGradient", rows*inputs),
	}}
}
