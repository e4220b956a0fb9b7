package backendtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

// gradientTolerance is relative to the size of a gradient's terms, since their sum may be anywhere near 0.
const gradientTolerance = 5e-5

// gradientSum is a gradient, and for each entry the sum of its terms' sizes.
type gradientSum struct{ values, sizes []float64 }

func newGradientSum(n int) gradientSum { return gradientSum{make([]float64, n), make([]float64, n)} }

func (g gradientSum) add(i int, term float64) {
	g.values[i] += term
	g.sizes[i] += math.Abs(term)
}

// write puts n entries from start on in the same places of a tensor.
func (g gradientSum) write(s *seed, t backend.Tensor, start, n int, add bool) {
	size := 0.02
	for i := start; i < start+n; i++ {
		size = max(size, g.sizes[i])
	}
	for i := start; i < start+n; i++ {
		value, slack := g.values[i], gradientTolerance*size
		if add {
			value += s.at(t, i)
			slack += s.slack(t, i) + rounding*math.Abs(value)
		}
		s.put(t, i, value, slack)
	}
}

func (s *seed) backward(op backend.Backward) {
	s.unspecified(op.Of.Kept)
	s.backpropagate(op, 0, func(row, _ int, outputs []float64) []float64 { return s.row(op.OutputGradient, row, len(outputs)) })
}

// backpropagate writes the results of a Backward, given each row's derivatives by its outputs. Those are made from terms of
// about lossSize, or are given exactly if that is 0.
func (s *seed) backpropagate(op backend.Backward, lossSize float64, byOutputs func(row, sample int, outputs []float64) []float64) {
	network := op.Of.Network
	stages, inputs, parameters := network.Stages(), network.Inputs(), s.parameters(network)
	samples := s.taken(op.Of.Rows, op.Of.Input.Len/inputs)
	byParameters, byInputs := newGradientSum(len(parameters)), newGradientSum(len(samples)*inputs)
	for row, sample := range samples {
		s.withSample(op.Of, sample, func(input []float64) {
			x := s.activations(network, parameters, input, true)
			dy, size := byOutputs(row, sample, x[len(stages)]), lossSize
			for depth, layer := range slices.Backward(stages) {
				through(layer, parameters, x[depth]).toProduct(layer, parameters, dy, byParameters)
				for j := range dy {
					byParameters.add(layer.Bias+j, dy[j])
				}
				if size > 0 {
					s.decideRounding(network.Precision, dy, size)
				}
				dy = operands(network.Precision, dy)
				dx := make([]float64, layer.In)
				for i, input := range x[depth] {
					for j := range dy {
						weight := layer.Weight + i*layer.Out + j
						byParameters.add(weight, input*dy[j])
						if dx[i] += parameters[weight] * dy[j]; depth == 0 {
							byInputs.add(row*inputs+i, parameters[weight]*dy[j])
						}
					}
				}
				dy, size = dx, largest(dx)
			}
		})
	}
	byInputs.write(s, op.InputGradient, 0, op.InputGradient.Len, op.Add)
	if op.Gradient.Present() {
		for _, layer := range stages {
			byParameters.write(s, op.Gradient, layer.Weight, layer.In*layer.Out, op.Add)
			byParameters.write(s, op.Gradient, layer.Bias, layer.Out, op.Add)
			byParameters.write(s, op.Gradient, layer.Norm.Gain, layer.Norm.Width, op.Add)
			byParameters.write(s, op.Gradient, layer.Norm.Bias, layer.Norm.Width, op.Add)
		}
	}
}

func backwardCases() []testCase {
	cases := []testCase{{"Backward/in a loop", backwardInLoop}, {"Backward/images", images}}
	for i, of := range shapes {
		cases = append(cases, testCase{fmt.Sprintf("Backward/%v", of), func(r *rig) []backend.Op { return backwardCase(r, of, i) }})
	}
	return cases
}

// backwardCase asks for both gradients, and then for one of them alone. One of the two passes adds, and one picks its rows.
func backwardCase(r *rig, of shape, variant int) (ops []backend.Op) {
	network := r.networks(of, []int{17, 1, 2, 7, 3}[variant%5])[0]
	for pass := range 2 {
		forward := backend.Forward{
			Network: network, Input: r.floats("Input", of.samples()*network.Inputs(), normal(0, 1)),
			Output: r.output("Output", of.rows*network.Outputs()), Kept: r.kept(network, of.rows),
		}
		if pass == variant/4%2 {
			forward.Rows = r.ints("Rows", of.rows, below(of.samples()))
		} else {
			forward.Input = forward.Input.Slice(0, of.rows*network.Inputs())
		}
		op := backend.Backward{Of: forward, OutputGradient: r.floats("OutputGradient", forward.Output.Len, normal(0, 1)), Add: pass == variant/2%2}
		result := r.output
		if op.Add {
			result = func(name string, n int) backend.Tensor { return r.floats(name, n, normal(0, 1)) }
		}
		if pass == 0 || variant%2 == 0 {
			op.Gradient = result("Gradient", network.Parameters.Len)
		}
		if pass == 0 || variant%2 == 1 {
			op.InputGradient = result("InputGradient", of.rows*network.Inputs())
		}
		// Both forward passes come first, so what they keep must outlast other work.
		ops = slices.Concat([]backend.Op{forward}, ops, []backend.Op{op})
	}
	return ops
}

// backwardInLoop adds up the gradients of several batches, all of which are windows.
func backwardInLoop(r *rig) []backend.Op {
	const turns, rows, inputs, outputs = 3, 7, 5, 2
	network, turn := r.networks(shape{rows, mixed, []int{inputs, 17, 9}}, outputs)[0], r.plan.Counter()
	forward := backend.Forward{
		Network: network, Input: r.floats("Input", turns*rows*inputs, normal(0, 1)).Each(turn, rows*inputs),
		Output: r.output("Output", turns*rows*outputs).Each(turn, rows*outputs), Kept: r.kept(network, rows),
	}
	return []backend.Op{backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{forward, backend.Backward{
		Of: forward, OutputGradient: r.floats("OutputGradient", turns*rows*outputs, normal(0, 1)).Each(turn, rows*outputs), Add: true,
		Gradient:      r.floats("Gradient", network.Parameters.Len, cycle(0)),
		InputGradient: r.floats("InputGradient", turns*rows*inputs, cycle(0)).Each(turn, rows*inputs),
	}}}}
}

// images takes four frames of 84x84 pixels through a network and back. Most pixels are 0, which keeps the rounding of such long
// sums within the usual tolerance.
func images(r *rig) []backend.Op {
	const rows, width = 9, 84 * 84 * 4
	network := r.networks(shape{rows, backend.Tanh, []int{width, 2}}, 1)[0]
	input := r.floats("Input", rows*width, func(s *seed, i int) float64 { return chance(0.01)(s, i) * normal(0, 8)(s, i) })
	picked, gradient := r.ints("Rows", rows, below(rows)), r.output("Gradient", network.Parameters.Len)
	return []backend.Op{
		backend.Forward{Network: network, Input: input, Output: r.output("Output", rows)},
		backend.Minibatch{Passes: []backend.Pass{
			r.regression(network, input, picked, gradient, r.floats("Target", rows, normal(0, 1)), r.output("Loss", 1)),
		}},
	}
}
