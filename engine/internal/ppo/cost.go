package ppo

import (
	"time"

	"github.com/rltrain/rltrain/backend"
)

// StageTimes is how long the device's stages have taken, with their transfers.
type StageTimes struct{ Rollout, Advantages, Update time.Duration }

// StageTimes is over all iterations so far.
func (l *Learner) StageTimes() StageTimes {
	return StageTimes{l.times[l.programs.rollout], l.times[l.programs.advantages], l.times[l.programs.update]}
}

// OperationsPerStep counts two for each multiply-add of the networks: a forward pass in the rollout, and in each epoch
// a forward pass and a backward pass, which is twice the forward less the input's gradient.
func (l *Learner) OperationsPerStep() (operations float64) {
	for _, network := range []backend.Network{l.policy.Actor, l.policy.Critic} {
		forward := 0.0
		for _, layer := range network.Layers {
			forward += 2 * float64(layer.In) * float64(layer.Out)
		}
		first := 2 * float64(network.Layers[0].In) * float64(network.Layers[0].Out)
		operations += forward + float64(l.shape.epochs)*(3*forward-first)
	}
	return operations
}
