package onnx

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// actor names each node after the latest dense layer.
func actor(g *graph, x string, n nn.HostNetwork) string {
	name, number := "", 0
	for _, layer := range n.Layers {
		switch layer := layer.(type) {
		case backend.Dense:
			name, number = fmt.Sprintf("actor.%d", number), number+1
			weight := g.constant(name+".weight", backend.Bytes(n.WeightsByOutput(layer)), layer.Out, layer.In)
			x = g.node("Gemm", name+".output", []string{x, weight, g.vector(name+".bias", n.Biases(layer))}, attribute{"transB", 1})
		case backend.LayerNorm:
			gains, biases := n.Norm(layer)
			x = layerNorm(g, x, name+".norm", gains, biases)
		case backend.Activation:
			x = activate(g, x, name+".activation", layer)
		}
	}
	return x
}

// layerNorm is written out, since LayerNormalization came only with opset 17.
func layerNorm(g *graph, x, name string, gains, biases []float32) string {
	axis, width := g.integers(name+".axis", []int64{1}, 1), g.scalar(name+".width", float32(len(gains)))
	mean := func(of, as string) string {
		return g.node("Div", as, []string{g.node("ReduceSum", as+".sum", []string{of, axis}), width})
	}
	x = g.node("Sub", name+".centered", []string{x, mean(x, name+".mean")})
	variance := mean(g.node("Mul", name+".squares", []string{x, x}), name+".variance")
	variance = g.node("Add", name+".padded", []string{variance, g.scalar(name+".epsilon", backend.NormEpsilon)})
	x = g.node("Div", name+".standard", []string{x, g.node("Sqrt", name+".deviation", []string{variance})})
	x = g.node("Mul", name+".scaled", []string{x, g.vector(name+".weight", gains)})
	return g.node("Add", name+".output", []string{x, g.vector(name+".bias", biases)})
}

var operators = map[backend.Activation]string{backend.Tanh: "Tanh", backend.ReLU: "Relu", backend.ELU: "Elu"}

func activate(g *graph, x, name string, activation backend.Activation) string {
	if activation != backend.SiLU {
		return g.node(operators[activation], name, []string{x})
	}
	// Runtimes approximate Sigmoid to an absolute error, which a large negative x would multiply.
	exp := g.node("Exp", name+".exp", []string{g.node("Neg", name+".negated", []string{x})})
	return g.node("Div", name, []string{x, g.node("Add", name+".divisor", []string{exp, g.scalar(name+".one", 1)})})
}
