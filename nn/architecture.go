// Package nn describes networks, their distributions, normalisers and the optimizer as backend tensors and operations.
//
// A network is a list of typed layers over one vector of parameters. This file makes that list and names its parameters, for
// the backends and for all that acts without one.
//
// It is exported only because its neighbours import it, and may change in any release.
package nn

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

// Activations has the values of network.activation.
var Activations = map[string]backend.Activation{"tanh": backend.Tanh, "relu": backend.ReLU}

// Architecture is the shape of a policy's networks.
type Architecture struct {
	Observations int   // numbers in all, of every stacked frame
	CriticOnly   []int // those of them that the actor does not see, in rising order
	Hidden       []int
	CriticHidden []int // nil stands for Hidden
	Activation   backend.Activation
	Segments     []Segment
}

// Squashes is whether an action is the tanh of the actor's first outputs, mapped from [-1, 1] onto its bounds.
func (a Architecture) Squashes() bool {
	return a.Segments[0].Distribution == SquashedGaussian || a.Segments[0].Distribution == Squashed
}

// ActorColumns lists the numbers of an observation that the actor takes.
func (a Architecture) ActorColumns() (columns []int) {
	for column := range a.Observations {
		if _, hidden := slices.BinarySearch(a.CriticOnly, column); !hidden {
			columns = append(columns, column)
		}
	}
	return columns
}

func (a Architecture) actor(blocks *layout) []backend.Layer {
	return blocks.layers(a.Observations-len(a.CriticOnly), a.Hidden, a.Activation, Head{Segments: a.Segments}.Outputs())
}

// critic values an observation, which so many numbers of an action follow.
func (a Architecture) critic(blocks *layout, actions int) []backend.Layer {
	hidden := a.CriticHidden
	if hidden == nil {
		hidden = a.Hidden
	}
	return blocks.layers(a.Observations+actions, hidden, a.Activation, 1)
}

// layout hands out blocks of parameters, each starting on a vector boundary. The gaps stay zero for ever.
type layout struct{ size int }

func (l *layout) reserve(n int) int {
	const floats = backend.Alignment / 4
	start := l.size
	l.size += (n + floats - 1) / floats * floats
	return start
}

func (l *layout) layers(inputs int, hidden []int, activation backend.Activation, outputs int) []backend.Layer {
	var layers []backend.Layer
	for i, width := range slices.Concat(hidden, []int{outputs}) {
		if i > 0 {
			layers = append(layers, activation)
		}
		layers = append(layers, backend.Dense{In: inputs, Out: width, Weight: l.reserve(inputs * width), Bias: l.reserve(width)})
		inputs = width
	}
	return layers
}

// partsOf names the layers' parameters as policy files do.
func partsOf(name string, layers []backend.Layer, parameters backend.Tensor) (parts []Part) {
	number := 0
	for _, layer := range layers {
		if dense, ok := layer.(backend.Dense); ok {
			parts = append(parts,
				newPart(fmt.Sprintf("%s.%d.weight", name, number), parameters.Slice(dense.Weight, dense.In*dense.Out), dense.Out, dense.In),
				newPart(fmt.Sprintf("%s.%d.bias", name, number), parameters.Slice(dense.Bias, dense.Out), dense.Out))
			number++
		}
	}
	return parts
}

// HostNetwork is one seed's network with its parameters at hand, laid out as a backend has them.
type HostNetwork struct {
	backend.Network
	parameters []float32
}

// ReadActor takes the actor from arrays that are named as in a policy file.
func ReadActor(a Architecture, arrays []backend.Array) (HostNetwork, error) {
	var blocks layout
	plan, actor := backend.NewPlan(1), backend.Network{Layers: a.actor(&blocks)}
	actor.Parameters = plan.Tensor(backend.Float32, blocks.size)
	memory, err := InMemory(plan, partsOf("actor", actor.Layers, actor.Parameters), arrays)
	if err != nil {
		return HostNetwork{}, err
	}
	parameters := make([]float32, blocks.size)
	return HostNetwork{actor, parameters}, memory.Read(actor.Parameters, 0, backend.Bytes(parameters))
}

// Weights is a layer's, [In][Out].
func (n HostNetwork) Weights(d backend.Dense) []float32 { return n.parameters[d.Weight:][:d.In*d.Out] }

// WeightsByOutput is a copy of them as files have it, [Out][In].
func (n HostNetwork) WeightsByOutput(d backend.Dense) []float32 {
	weights := slices.Clone(n.Weights(d))
	transposeEach(weights, d.In, d.Out)
	return weights
}

// Biases is a layer's.
func (n HostNetwork) Biases(d backend.Dense) []float32 { return n.parameters[d.Bias:][:d.Out] }
