package nn

import (
	"context"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// QModel is the networks of a learner that learns the values of actions. If they are discrete, that is one network with a
// value for each, which also serves as the actor. Otherwise twin critics value the actions of an actor.
//
// Their parameters share one tensor, which checkpoints hold as it is laid out here.
type QModel struct {
	Parameters backend.Tensor
	Actor      backend.Network
	Critics    []backend.Network
	// LogTemperature is that of the entropy's weight, if the actor gives a distribution.
	LogTemperature backend.Tensor

	temperatureStart, temperatures, criticStart int
}

// NewQModel adds the networks to the plan.
func NewQModel(plan *backend.Plan, a Architecture) *QModel {
	var blocks layout
	m := &QModel{Actor: backend.Network{Layers: a.actor(&blocks), Precision: a.Precision}}
	if a.Segments[0].Distribution == SquashedGaussian {
		m.temperatureStart, m.temperatures = blocks.reserve(1), 1
	}
	if actions := (Head{Segments: a.Segments}).Actions(); a.Squashes() {
		m.criticStart = blocks.size
		m.Critics = []backend.Network{{Layers: a.critic(&blocks, actions)}, {Layers: a.critic(&blocks, actions)}}
	}

	m.Parameters = plan.Tensor(backend.Float32, blocks.size)
	m.Actor.Parameters, m.LogTemperature = m.Parameters, m.LogTemperatureOf(m.Parameters)
	for i := range m.Critics {
		m.Critics[i].Parameters, m.Critics[i].Precision = m.Parameters, a.Precision
	}
	return m
}

// PolicyOf is the part of a tensor laid out as the parameters that belongs to an actor with critics, and to its temperature.
func (m *QModel) PolicyOf(t backend.Tensor) backend.Tensor { return t.Slice(0, m.criticStart) }

// ValuesOf is the rest: that of the networks which give values.
func (m *QModel) ValuesOf(t backend.Tensor) backend.Tensor {
	return t.Slice(m.criticStart, t.Len-m.criticStart)
}

// LogTemperatureOf is the part that belongs to LogTemperature.
func (m *QModel) LogTemperatureOf(t backend.Tensor) backend.Tensor {
	return t.Slice(m.temperatureStart, m.temperatures)
}

// Parts names the pieces of parameters, which is m.Parameters or a tensor laid out like it.
func (m *QModel) Parts(parameters backend.Tensor) []Part {
	parts := partsOf("actor", m.Actor.Layers, parameters)
	for i, critic := range m.Critics {
		parts = slices.Concat(parts, partsOf([]string{"critic", "second_critic"}[i], critic.Layers, parameters))
	}
	if m.LogTemperature.Present() {
		parts = append(parts, newPart("log_ent_coef", m.LogTemperatureOf(parameters), 1))
	}
	return parts
}

// Initial returns one seed's first parameters, drawn as those of an ActorCritic are.
func (m *QModel) Initial(ctx context.Context, seed random.Key, orthogonal bool, logTemperature float64) ([]float32, error) {
	parameters := make([]float32, m.Parameters.Len)
	if m.LogTemperature.Present() {
		parameters[m.temperatureStart] = float32(logTemperature)
	}
	start, gain := initializer{seed: seed, orthogonal: orthogonal}, actorGain
	for _, network := range slices.Concat([]backend.Network{m.Actor}, m.Critics) {
		if err := start.fill(ctx, network, parameters, gain); err != nil {
			return nil, err
		}
		gain = criticGain
	}
	return parameters, nil
}
