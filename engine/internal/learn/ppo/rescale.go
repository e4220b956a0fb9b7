package ppo

import (
	"errors"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
)

// rescaler is the tensors that take a policy's actions to the environment's units and bounds, under env.rescale_actions.
// The networks, the rollout and the update know only the policy's own units.
type rescaler struct {
	host.Rescaling
	scaling, unbounded, low, high backend.Tensor
}

func newRescaler(plan *backend.Plan, r host.Rescaling) rescaler {
	if !r.Changes() {
		return rescaler{}
	}
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	return rescaler{r, floats(2 * len(r.Scales)), floats(1), floats(len(r.Scales)), floats(len(r.Scales))}
}

func (r rescaler) configure(machine backend.Machine, agents []Agent, low, high []float32) error {
	fill := func(t backend.Tensor, values []float32) error {
		return writeEach(machine, t, agents, func(Agent) []float32 { return values })
	}
	return errors.Join(fill(r.scaling, slices.Concat(r.Shifts, r.Scales)), fill(r.unbounded, []float32{math.MaxFloat32}),
		fill(r.low, low), fill(r.high, high))
}

// sample is the operation, and whatever else leaves its Control in the environment's units.
func (p *policy) sample(plan *backend.Plan, draw backend.Sample) []backend.Op {
	r := p.rescaler
	if !r.Changes() {
		return []backend.Op{draw}
	}
	like := func(t backend.Tensor) backend.Tensor { return plan.Tensor(backend.Float32, t.Len) }
	// A greedy sample clips each column to its own bounds. That comes last, so that rounding cannot pass or miss them.
	clip := backend.Sample{
		Head: draw.Head, Output: like(draw.Action), Greedy: true, Stream: draw.Stream, Low: r.low, High: r.high,
		Action: like(draw.Action), LogProb: like(draw.LogProb), Control: draw.Control,
	}
	return []backend.Op{draw, backend.Normalize{Scaling: r.scaling, Clip: r.unbounded, In: draw.Action, Out: clip.Output}, clip}
}
