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
var Activations = map[string]backend.Activation{"tanh": backend.Tanh, "relu": backend.ReLU, "elu": backend.ELU, "silu": backend.SiLU}

// Precisions has the values of network.precision.
var Precisions = map[string]backend.Precision{"float32": backend.Single, "bf16": backend.BFloat16}

// Architecture is the shape of a policy's networks.
type Architecture struct {
	Observations int   // numbers in all, of every stacked frame
	CriticOnly   []int // those of them that the actor does not see, in rising order
	Hidden       []int
	CriticHidden []int // nil stands for Hidden
	Activation   backend.Activation
	LayerNorm    bool // between each hidden layer's product and its activation
	Precision    backend.Precision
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

// Span is neighbouring columns.
type Span struct{ First, Count int }

// ActorSpans is those of ActorColumns that lie below width, in runs of neighbours, so that wide ones can stay loops.
func (a Architecture) ActorSpans(width int) (spans []Span) {
	for _, column := range a.ActorColumns() {
		if column >= width {
			break
		}
		if last := len(spans) - 1; last >= 0 && spans[last].First+spans[last].Count == column {
			spans[last].Count++
		} else {
			spans = append(spans, Span{column, 1})
		}
	}
	return spans
}

func (a Architecture) actor(blocks *layout) []backend.Layer {
	return blocks.layers(a.Observations-len(a.CriticOnly), a.Hidden, a.Activation, a.LayerNorm, Head{Segments: a.Segments}.Outputs())
}

// critic values an observation, which so many numbers of an action follow.
func (a Architecture) critic(blocks *layout, actions int) []backend.Layer {
	hidden := a.CriticHidden
	if hidden == nil {
		hidden = a.Hidden
	}
	return blocks.layers(a.Observations+actions, hidden, a.Activation, a.LayerNorm, 1)
}

// layout hands out blocks of parameters, each starting on a vector boundary. The gaps stay zero for ever.
type layout struct{ size int }

func (l *layout) reserve(n int) int {
	const floats = backend.Alignment / 4
	start := l.size
	l.size += (n + floats - 1) / floats * floats
	return start
}

func (l *layout) layers(inputs int, hidden []int, activation backend.Activation, normalize bool, outputs int) []backend.Layer {
	var layers []backend.Layer
	for i, width := range slices.Concat(hidden, []int{outputs}) {
		if i > 0 && normalize {
			layers = append(layers, backend.LayerNorm{Width: inputs, Gain: l.reserve(inputs), Bias: l.reserve(inputs)})
		}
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
	for number, stage := range (backend.Network{Layers: layers}).Stages() {
		prefix := fmt.Sprintf("%s.%d.", name, number)
		parts = append(parts,
			newPart(prefix+"weight", parameters.Slice(stage.Weight, stage.In*stage.Out), stage.Out, stage.In),
			newPart(prefix+"bias", parameters.Slice(stage.Bias, stage.Out), stage.Out))
		if stage.Normalizes() {
			parts = append(parts,
				newPart(prefix+"norm.weight", parameters.Slice(stage.Norm.Gain, stage.Out), stage.Out),
				newPart(prefix+"norm.bias", parameters.Slice(stage.Norm.Bias, stage.Out), stage.Out))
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

// Norm is a normalisation's gains and biases.
func (n HostNetwork) Norm(l backend.LayerNorm) (gains, biases []float32) {
	return n.parameters[l.Gain:][:l.Width], n.parameters[l.Bias:][:l.Width]
}

// Values is all the parameters.
func (n HostNetwork) Values() []float32 { return n.parameters }

// Biases is a layer's.
func (n HostNetwork) Biases(d backend.Dense) []float32 { return n.parameters[d.Bias:][:d.Out] }
