//go:build !race

package backend_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
)

// oracleRows is a whole panel or tile, and a ragged one.
const oracleRows = 70

// oracle states a network in float64. It holds no derivative: gorgonia finds those.
type oracle struct {
	graph      *G.ExprGraph
	parameters []float64
	leaves     map[int]*G.Node // by where they start among the parameters
}

func (o *oracle) matrix(rows, columns int, values []float64) *G.Node {
	value := tensor.New(tensor.WithShape(rows, columns), tensor.WithBacking(slices.Clone(values[:rows*columns])))
	return G.NewMatrix(o.graph, G.Float64, G.WithShape(rows, columns), G.WithValue(value), G.WithName(fmt.Sprint(len(o.graph.AllNodes()))))
}

func (o *oracle) filled(rows, columns int, value float64) *G.Node {
	return o.matrix(rows, columns, slices.Repeat([]float64{value}, rows*columns))
}

func (o *oracle) leaf(start, rows, columns int) *G.Node {
	o.leaves[start] = o.matrix(rows, columns, o.parameters[start:])
	return o.leaves[start]
}

// eachRow repeats a vector of parameters for every row.
func (o *oracle) eachRow(start, width int) *G.Node {
	const copies = 2 // gorgonia takes a matrix of one row for a vector
	padded := append(slices.Clone(o.parameters[start:][:width]), make([]float64, width)...)
	o.leaves[start] = o.matrix(copies, width, padded)
	return G.Must(G.Mul(o.matrix(oracleRows, copies, slices.Repeat([]float64{1, 0}, oracleRows)), o.leaves[start]))
}

func (o *oracle) apply(layer backend.Layer, x *G.Node) *G.Node {
	width := x.Shape()[1]
	add := func(a, b *G.Node) *G.Node { return G.Must(G.Add(a, b)) }
	times := func(a, b *G.Node) *G.Node { return G.Must(G.HadamardProd(a, b)) }
	switch layer := layer.(type) {
	case backend.Dense:
		return add(G.Must(G.Mul(x, o.leaf(layer.Weight, layer.In, layer.Out))), o.eachRow(layer.Bias, layer.Out))
	case backend.LayerNorm:
		mean := func(x *G.Node) *G.Node { return G.Must(G.Mul(x, o.filled(width, width, 1/float64(width)))) }
		centred := G.Must(G.Sub(x, mean(x)))
		deviation := G.Must(G.Sqrt(add(mean(G.Must(G.Square(centred))), o.filled(oracleRows, width, 1e-5))))
		return add(times(G.Must(G.HadamardDiv(centred, deviation)), o.eachRow(layer.Gain, width)), o.eachRow(layer.Bias, width))
	}
	switch layer {
	case backend.Tanh:
		return G.Must(G.Tanh(x))
	case backend.ReLU:
		return G.Must(G.Rectify(x))
	case backend.ELU:
		below := G.Must(G.Neg(G.Must(G.Rectify(G.Must(G.Neg(x))))))
		return add(G.Must(G.Rectify(x)), G.Must(G.Sub(G.Must(G.Exp(below)), o.filled(oracleRows, width, 1))))
	default:
		return times(x, G.Must(G.Sigmoid(x)))
	}
}

// differentiate gives the outputs, and the gradients of their sum, weighted by byOutputs.
func differentiate(t *testing.T, network backend.Network, parameters, inputs, byOutputs []float64) (outputs, byParameters, byInputs []float64) {
	o := &oracle{G.NewGraph(), parameters, map[int]*G.Node{}}
	input := o.matrix(oracleRows, network.Inputs(), inputs)
	x := input
	for _, layer := range network.Layers {
		x = o.apply(layer, x)
	}
	var output G.Value
	G.Read(x, &output)
	wanted := G.Nodes{input}
	for _, leaf := range o.leaves {
		wanted = append(wanted, leaf)
	}
	if _, err := G.Grad(G.Must(G.Sum(G.Must(G.HadamardProd(x, o.matrix(oracleRows, network.Outputs(), byOutputs))))), wanted...); err != nil {
		t.Fatal(err)
	}
	machine := G.NewTapeMachine(o.graph, G.BindDualValues(wanted...))
	defer func() { _ = machine.Close() }()
	if err := machine.RunAll(); err != nil {
		t.Fatal(err)
	}
	gradient := func(n *G.Node) []float64 {
		value, err := n.Grad()
		if err != nil {
			t.Fatal(err)
		}
		return slices.Clone(value.Data().([]float64))
	}
	byParameters = make([]float64, len(parameters))
	for start, leaf := range o.leaves {
		for i, value := range gradient(leaf)[:min(leaf.Shape().TotalSize(), len(parameters)-start)] {
			byParameters[start+i] += value // the padding of eachRow adds 0
		}
	}
	return slices.Clone(output.Data().([]float64)), byParameters, gradient(input)
}

func oracleLayers(activation backend.Activation, normalized bool) (layers []backend.Layer, size int) {
	reserve := func(n int) int {
		size += n
		return size - n
	}
	in := 5
	for _, out := range []int{33, 18} {
		layers = append(layers, backend.Dense{In: in, Out: out, Weight: reserve(in * out), Bias: reserve(out)})
		if normalized {
			layers = append(layers, backend.LayerNorm{Width: out, Gain: reserve(out), Bias: reserve(out)})
		}
		layers, in = append(layers, activation), out
	}
	layers = append(layers, backend.Dense{In: in, Out: 3, Weight: reserve(in * 3), Bias: reserve(3)})
	return layers, size
}

func TestLayersAgreeWithAutodiff(t *testing.T) {
	for name, c := range map[string]struct {
		activation backend.Activation
		normalized bool
		spread     float64 // of the parameters
	}{
		"elu": {backend.ELU, false, 0.5}, "silu": {backend.SiLU, false, 0.5},
		"normalised tanh": {backend.Tanh, true, 0.5}, "normalised relu": {backend.ReLU, true, 0.5},
		"normalised elu": {backend.ELU, true, 0.5}, "normalised silu": {backend.SiLU, true, 0.5},
		"a variance near epsilon": {backend.SiLU, true, 0.003},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			draw := func(n int, spread float64) (values []float64) {
				for range n {
					values = append(values, float64(float32(spread*rng.NormFloat64())))
				}
				return values
			}
			layers, size := oracleLayers(c.activation, c.normalized)
			network := backend.Network{Layers: layers}
			parameters, inputs, byOutputs := draw(size, c.spread), draw(oracleRows*network.Inputs(), 1), draw(oracleRows*network.Outputs(), 1)
			outputs, byParameters, byInputs := differentiate(t, network, parameters, inputs, byOutputs)

			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				plan := backend.NewPlan(1)
				floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
				network.Parameters = floats(size)
				forward := backend.Forward{Network: network, Input: floats(len(inputs)), Output: floats(len(outputs)), Kept: floats(network.Kept(oracleRows))}
				back := backend.Backward{Of: forward, OutputGradient: floats(len(outputs)), Gradient: floats(size), InputGradient: floats(len(inputs))}
				rows, order := plan.Tensor(backend.Int32, oracleRows), make([]float64, oracleRows)
				for i := range order {
					order[i] = float64(i)
				}
				pass := plan.Pass(network, forward.Input, rows, floats(size), backend.Objective{
					Name: "weighted sum",
					Loss: func(r *backend.Row, output trace.Array, sample trace.Value) (loss trace.Value, _ []trace.Value) {
						for i, weight := range r.Pick(back.OutputGradient.Reshape(network.Outputs()), sample).Values() {
							loss = loss.Add(output.At(i).Mul(weight))
						}
						return loss.Times(oracleRows), nil // a pass takes the mean
					},
				})
				given := testbackends.Numbers{network.Parameters: parameters, forward.Input: inputs, back.OutputGradient: byOutputs, rows: order}
				read := testbackends.Run(t, b, plan, given, forward, back, backend.Minibatch{Passes: []backend.Pass{pass}})

				expectClose(t, "the outputs", read(forward.Output), outputs)
				expectClose(t, "the inputs' gradient", read(back.InputGradient), byInputs)
				for op, got := range map[string][]float64{"Backward": read(back.Gradient), "Minibatch": read(pass.Gradient)} {
					for i, s := range network.Stages() {
						for part, span := range map[string][2]int{
							"weights": {s.Weight, s.In * s.Out}, "biases": {s.Bias, s.Out},
							"norm's gains": {s.Norm.Gain, s.Norm.Width}, "norm's biases": {s.Norm.Bias, s.Norm.Width},
						} {
							expectClose(t, fmt.Sprintf("%s's gradient of stage %d's %s", op, i, part), got[span[0]:][:span[1]], byParameters[span[0]:][:span[1]])
						}
					}
				}
			})
		})
	}
}

// expectClose holds the largest difference to 1e-5 of the largest number wanted.
func expectClose(t *testing.T, what string, got, want []float64) {
	t.Helper()
	var difference, size float64
	for i := range want {
		difference, size = max(difference, math.Abs(got[i]-want[i])), max(size, math.Abs(want[i]))
	}
	if !(difference <= 1e-5*size) {
		t.Errorf("%s: off by %.2g, among numbers up to %.2g", what, difference, size)
	}
}
