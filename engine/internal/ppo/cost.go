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

// Operations counts two for each multiply-add of the networks in the latest iteration, over all seeds: a forward pass
// for each step of the rollout, and for each row of a minibatch that ran a forward pass and a backward pass, which is
// twice the forward less the input's gradient.
func (l *Learner) Operations() (operations float64) {
	var forward, first float64
	for _, network := range []backend.Network{l.policy.Actor, l.policy.Critic} {
		for _, layer := range network.Layers {
			forward += 2 * float64(layer.In) * float64(layer.Out)
		}
		first += 2 * float64(network.Layers[0].In) * float64(network.Layers[0].Out)
	}
	samples, size := l.order.Len, l.shape.batch
	perEpoch := samples / size
	if samples%size > 1 { // as in updateOps
		perEpoch++
	}
	for _, s := range l.seeds {
		if s.learning() {
			ran := int(s.gauges.Totals.Count) // target_kl and regulators may cut the update short or skip it
			rows := float64(ran/perEpoch)*float64(samples) + float64(ran%perEpoch*size)
			operations += float64(samples)*forward + rows*(3*forward-first)
		}
	}
	return operations
}
