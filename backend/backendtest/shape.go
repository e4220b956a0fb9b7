package backendtest

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
)

// shape is a network's widths but for its output's, and the rows to give it.
type shape struct {
	rows       int
	activation backend.Activation // or one of those that stand for more
	widths     []int
}

// These stand for hidden layers that are more than one activation.
const (
	mixed = backend.Identity - iota
	normalizedReLU
	varied
)

// hiddenLayer is what lies between two dense layers.
type hiddenLayer struct {
	normalized bool
	activation backend.Activation
}

// kinds gives a shape's name, and what its hidden layers take turns at.
var kinds = map[backend.Activation]struct {
	name  string
	turns []hiddenLayer
}{
	backend.Tanh:   {"tanh", []hiddenLayer{{false, backend.Tanh}}},
	backend.ReLU:   {"relu", []hiddenLayer{{false, backend.ReLU}}},
	backend.ELU:    {"elu", []hiddenLayer{{false, backend.ELU}}},
	backend.SiLU:   {"silu", []hiddenLayer{{false, backend.SiLU}}},
	mixed:          {"mixed", []hiddenLayer{{false, backend.ReLU}, {false, backend.Tanh}, {false, backend.Identity}}},
	normalizedReLU: {"normalized relu", []hiddenLayer{{true, backend.ReLU}}},
	varied: {"varied", []hiddenLayer{
		{true, backend.SiLU}, {false, backend.ELU}, {true, backend.Tanh}, {false, backend.SiLU}, {true, backend.Identity}, {true, backend.ELU},
	}},
}

var shapes = []shape{
	{1, backend.Tanh, []int{1}},
	{65, backend.ReLU, []int{17}},
	{1, backend.Tanh, []int{4, 64, 64}},
	{7, backend.ReLU, []int{7, 1, 17}},
	{17, backend.Tanh, []int{17, 65, 33}},
	{64, backend.Tanh, []int{4, 64, 64}},
	{65, backend.ReLU, []int{3, 17, 65}},
	{33, mixed, []int{5, 9, 16, 7, 31, 2, 12}},
	{9, backend.ReLU, []int{130, 263}},
	{257, backend.ReLU, []int{2, 24, 8}},
	{1100, backend.Tanh, []int{6, 19, 13}},
	{65, backend.ELU, []int{3, 17, 33}},
	{17, backend.SiLU, []int{4, 65, 7}},
	{3, normalizedReLU, []int{5, 9, 1, 17}},
	{33, varied, []int{5, 19, 16, 17, 31, 12, 13}},
	{9, normalizedReLU, []int{130, 263}},
	{530, varied, []int{6, 19, 13, 11}},
	{290, varied, []int{3, 21}},
	{101, varied, []int{3, 8, 4, 8, 7, 8, 12}},
}

// samples is how many a minibatch of the shape's rows is taken from.
func (s shape) samples() int { return s.rows + 5 }

func (s shape) String() string {
	name := fmt.Sprintf("%d rows %s", s.rows, kinds[s.activation].name)
	for _, width := range s.widths {
		name += fmt.Sprintf("-%d", width)
	}
	return name
}

// layers lays a network out from the index start on, with gaps that must be neither read nor written.
func (s shape) layers(outputs, start int) (layers []backend.Layer, end int) {
	const gap = 3
	end = start + gap
	reserve := func(n int) int {
		end += n + gap
		return end - n - gap
	}
	for i, width := range s.widths[1:] {
		turns := kinds[s.activation].turns
		hidden := turns[i%len(turns)]
		layers = append(layers, backend.Dense{In: s.widths[i], Out: width, Weight: reserve(s.widths[i] * width), Bias: reserve(width)})
		if hidden.normalized {
			layers = append(layers, backend.LayerNorm{Width: width, Bias: reserve(width), Gain: reserve(width)})
		}
		if hidden.activation != backend.Identity {
			layers = append(layers, hidden.activation)
		}
	}
	in := s.widths[len(s.widths)-1]
	layers = append(layers, backend.Dense{In: in, Out: outputs, Weight: reserve(in * outputs), Bias: reserve(outputs)})
	return layers, end
}
