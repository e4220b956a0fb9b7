// Package nn describes networks, their distributions, normalisers and the optimizer as backend tensors and operations.
//
// It is exported only because its neighbours import it, and may change in any release.
package nn

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
)

// Architecture is the shape of an [ActorCritic].
type Architecture struct {
	Observations int
	Hidden       []int
	Activation   backend.Activation
	Segments     []Segment
}

// ActorCritic is a policy network and a separate value network. Their parameters share one tensor, so that one
// gradient norm and one optimizer step cover both. Checkpoints hold that tensor as it is laid out here.
type ActorCritic struct {
	Parameters    backend.Tensor
	Actor, Critic backend.Network
	Head          Head

	logStdStart int
}

// NewActorCritic adds the networks to the plan.
func NewActorCritic(plan *backend.Plan, a Architecture) *ActorCritic {
	head := Head{Segments: a.Segments}
	gaussians := head.end().logStd

	var blocks layout
	actor := blocks.layers(a.Observations, a.Hidden, a.Activation, head.Outputs())
	logStdStart := blocks.reserve(gaussians)
	critic := blocks.layers(a.Observations, a.Hidden, a.Activation, 1)

	parameters := plan.Tensor(backend.Float32, blocks.size)
	head.LogStd = parameters.Slice(logStdStart, gaussians)
	return &ActorCritic{
		Parameters:  parameters,
		Actor:       backend.Network{Layers: actor, Parameters: parameters},
		Critic:      backend.Network{Layers: critic, Parameters: parameters},
		Head:        head,
		logStdStart: logStdStart,
	}
}

// LogStdOf is the part of a tensor laid out as the parameters, such as their gradient, that belongs to Head.LogStd.
func (m *ActorCritic) LogStdOf(t backend.Tensor) backend.Tensor {
	return t.Slice(m.logStdStart, m.Head.LogStd.Len)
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
