package collect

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
	return errors.Join(writeAll(machine, r.scaling, agents, slices.Concat(r.Shifts, r.Scales)),
		writeAll(machine, r.unbounded, agents, []float32{math.MaxFloat32}),
		writeAll(machine, r.low, agents, low), writeAll(machine, r.high, agents, high))
}

// ops follows a choice, and replaces its Control.
func (r rescaler) ops(plan *backend.Plan, c Choice) []backend.Op {
	if !r.Changes() {
		return nil
	}
	like := func(t backend.Tensor) backend.Tensor { return plan.Tensor(backend.Float32, t.Len) }
	// A greedy sample clips each column to its own bounds. That comes last, so that rounding cannot pass or miss them.
	clip := backend.Sample{
		Head:   backend.Head{Segments: []backend.Segment{{Distribution: backend.Gaussian, Size: r.low.Len}}, LogStd: like(r.low)},
		Output: like(c.Action), Greedy: true, Stream: c.Stream, Low: r.low, High: r.high,
		Action: like(c.Action), LogProb: like(c.LogProb), Control: c.Control,
	}
	return []backend.Op{backend.Normalize{Scaling: r.scaling, Clip: r.unbounded, In: c.Action, Out: clip.Output}, clip}
}
