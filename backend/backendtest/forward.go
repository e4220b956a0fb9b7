package backendtest

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

// activations returns each layer's input for one row, as its product takes it, and last the network's output.
// Only a gradient jumps at ReLU's corner.
func (s *seed) activations(network backend.Network, parameters, x []float64, forGradient bool) [][]float64 {
	all := [][]float64{x}
	for depth, layer := range network.Stages() {
		if depth > 0 {
			s.decideRounding(network.Precision, x, 1)
		}
		x = operands(network.Precision, x)
		all[depth] = x
		p := through(layer, parameters, x)
		if forGradient && layer.Activation == backend.ReLU {
			for _, z := range p.arguments {
				s.decide(z, 0)
			}
		}
		all, x = append(all, p.outputs), p.outputs
	}
	return all
}

func (s *seed) forward(op backend.Forward) {
	width, stages, parameters := op.Network.Outputs(), op.Network.Stages(), s.parameters(op.Network)
	s.unspecified(op.Kept)
	for row, sample := range s.taken(op.Rows, op.Output.Len/width) {
		output := rowOf(op.Output, row, width)
		if op.Only.Present() && s.at(op.Only, row) == 0 {
			s.unspecified(output)
		} else {
			s.withSample(op, sample, func(x []float64) {
				s.set(output, single, s.activations(op.Network, parameters, x, false)[len(stages)]...)
			})
		}
	}
}

// networks draws one network for each width of output. They share a tensor of parameters, as an actor and a critic do.
func (r *rig) networks(of shape, outputs ...int) []backend.Network {
	networks, size := make([]backend.Network, len(outputs)), 0
	for i := range networks {
		networks[i].Layers, size = of.layers(outputs[i], size)
	}
	if of.rows*size > 250_000 { // the emulator is slow
		r.plan.Seeds = min(r.plan.Seeds, 3)
	}
	parameters := r.output("Parameters", size)
	r.poisonable = append(r.poisonable, parameters)
	for i := range networks {
		networks[i].Parameters, networks[i].Precision = parameters, r.precision
		for _, layer := range networks[i].Stages() {
			r.fills = append(r.fills, func(s *seed) {
				for j := range layer.In * layer.Out {
					s.put(parameters, layer.Weight+j, s.rng.NormFloat64()/math.Sqrt(float64(layer.In)), exact)
				}
				for j := range layer.Out {
					s.put(parameters, layer.Bias+j, 0.3*s.rng.NormFloat64(), exact)
				}
				for j := range layer.Norm.Width {
					s.put(parameters, layer.Norm.Gain+j, 1+0.3*s.rng.NormFloat64(), exact)
					s.put(parameters, layer.Norm.Bias+j, 0.3*s.rng.NormFloat64(), exact)
				}
			})
		}
	}
	return networks
}

// kept is room for what a Backward needs.
func (r *rig) kept(network backend.Network, rows int) backend.Tensor {
	r.opaque = append(r.opaque, r.output("Kept", network.Kept(rows)))
	return r.opaque[len(r.opaque)-1]
}

func forwardCases() []testCase {
	cases := []testCase{{"Forward/saturated", saturatedForward}}
	for _, of := range []shape{{119, backend.Tanh, []int{5, 65, 17}}, {119, normalizedReLU, []int{5, 65, 17}}, {119, varied, []int{5, 33, 9, 17, 7}}} {
		cases = append(cases, testCase{fmt.Sprint("Forward/apart ", of), func(r *rig) []backend.Op { return rowsApart(r, of) }})
	}
	for i, of := range shapes {
		outputs := []int{1, 2, 7, 17}[i%4]
		cases = append(cases, testCase{fmt.Sprintf("Forward/%v-%d", of, outputs), func(r *rig) []backend.Op {
			return forwardCase(r, of, outputs)
		}})
	}
	return cases
}

func forwardCase(r *rig, of shape, outputs int) []backend.Op {
	network := r.networks(of, outputs)[0]
	input := r.floats("Input", of.rows*network.Inputs(), normal(0, 1))
	only := r.ints("Only", of.rows, func(s *seed, i int) float64 { return chance(bySeed(0, 0.5, 0.03)(s, i))(s, i) })
	return []backend.Op{
		backend.Forward{Network: network, Input: input, Output: r.output("Output", of.rows*outputs)},
		backend.Forward{Network: network, Input: input, Output: r.output("Output where needed", of.rows*outputs), Only: only},
		backend.Forward{
			Network: network, Input: input, Rows: r.ints("Rows", of.rows, below(of.rows)), Only: only,
			Output: r.output("Output of rows where needed", of.rows*outputs),
		},
	}
}

// saturatedForward gives tanh arguments of every size, where an exponential would overflow too.
func saturatedForward(r *rig) []backend.Op {
	const rows = 65
	network := r.networks(shape{rows, backend.Tanh, []int{1, 17}}, 3)[0]
	input := r.floats("Input", rows, func(_ *seed, i int) float64 { return math.Pow(-3, float64(i-20)) })
	return []backend.Op{backend.Forward{Network: network, Input: input, Output: r.output("Output", 3*rows)}}
}

// rowsApart takes the same rows through a network all at once, a few at a time, picked and kept, and then through a Minibatch,
// whose loss against those outputs must be exactly 0.
func rowsApart(r *rig, of shape) []backend.Op {
	rows, inputs, network := of.rows, of.widths[0], r.networks(of, 1)[0]
	input, together := r.floats("Input", rows*inputs, normal(0, 1)), r.output("together", rows)
	ops := []backend.Op{backend.Forward{Network: network, Input: input, Output: together}}
	for _, n := range []int{1, 7, 17} {
		const turns = 7
		turn, apart := r.plan.Counter(), r.output("apart", turns*n)
		ops = append(ops, backend.Repeat{Counter: turn, Times: turns, Body: []backend.Op{
			backend.Forward{Network: network, Input: input.Each(turn, n*inputs), Output: apart.Each(turn, n)},
		}})
		r.checks = append(r.checks, func(t *testing.T, got *seed) {
			if !bytes.HasPrefix(got.bytes(together), got.bytes(apart)) {
				t.Errorf("rows taken %d at a time differ from the same rows among %d", n, rows)
			}
		})
	}

	picked := backend.Forward{
		Network: network, Input: input, Rows: r.ints("Rows", 65, below(rows)), Output: r.output("picked", 65), Kept: r.kept(network, 65),
	}
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for row, sample := range got.taken(picked.Rows, rows) {
			if got.at(picked.Output, row) != got.at(together, sample) {
				t.Fatalf("row %d differs when it is picked and kept", sample)
			}
		}
	})
	pass := r.regression(network, input, picked.Rows, r.output("Gradient", network.Parameters.Len), together, r.output("Loss", 1))
	r.expectZero(pass.Means)
	return append(ops, picked, backend.Minibatch{Passes: []backend.Pass{pass}})
}
