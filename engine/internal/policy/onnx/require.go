package onnx

import "math"

// ONNX has no assertion, but it is an error to Gather past the end of a tensor, and runtimes name the node that failed.

// require fails the model, under the name of the complaint, unless all of a matrix of booleans is true. It returns x
// plus 0, so that no runtime leaves the check out.
func require(g *graph, x, condition, name, complaint string) string {
	misses := g.node("Where", name+".misses", []string{condition, g.scalar(name+".no", 0), g.scalar(name+".yes", 1)})
	count := g.node("ReduceSum", name+".count", []string{misses, g.integers(name+".axis", []int64{1}, 1)})
	index := g.node("Cast", name+".index", []string{count}, attribute{"to", int64Type})
	zero := g.node("Gather", complaint, []string{g.vector(name+".zero", []float32{0}), index})
	return g.node("Add", name+".checked", []string{x, zero})
}

// requireFinite is require, of x's own numbers.
func requireFinite(g *graph, x, name string) string {
	size := g.node("Abs", name+".size", []string{x})
	finite := g.node("Less", name+".finite", []string{size, g.scalar(name+".infinity", float32(math.Inf(1)))})
	return require(g, x, finite, name, name+"_is_not_finite")
}
