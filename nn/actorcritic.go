package nn

import "github.com/rltrain/rltrain/backend"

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
	actor := a.actor(&blocks)
	logStdStart := blocks.reserve(gaussians)
	critic := a.critic(&blocks, 0)

	parameters := plan.Tensor(backend.Float32, blocks.size)
	head.LogStd = parameters.Slice(logStdStart, gaussians)
	return &ActorCritic{
		Parameters:  parameters,
		Actor:       backend.Network{Layers: actor, Parameters: parameters, Precision: a.Precision},
		Critic:      backend.Network{Layers: critic, Parameters: parameters, Precision: a.Precision},
		Head:        head,
		logStdStart: logStdStart,
	}
}

// LogStdOf is the part of a tensor laid out as the parameters, such as their gradient, that belongs to Head.LogStd.
func (m *ActorCritic) LogStdOf(t backend.Tensor) backend.Tensor {
	return t.Slice(m.logStdStart, m.Head.LogStd.Len)
}
