package collect

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/trace"
)

// rescaler takes a policy's actions to the environment's bounds, and under env.rescale_actions to its units. The networks,
// the rollout and the update know only the policy's own.
type rescaler struct {
	host.Rescaling
	shifts, scales, low, high backend.Tensor
}

func newRescaler(plan *backend.Plan, r host.Rescaling, columns int) rescaler {
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	return rescaler{r, floats(len(r.Shifts)), floats(len(r.Scales)), floats(columns), floats(columns)}
}

func (s rescaler) configure(machine backend.Machine, agents []Agent, low, high []float32) error {
	return errors.Join(writeAll(machine, s.shifts, agents, s.Shifts), writeAll(machine, s.scales, agents, s.Scales),
		writeAll(machine, s.low, agents, low), writeAll(machine, s.high, agents, high))
}

// apply clips last, so that rounding cannot pass or miss the bounds.
func (s rescaler) apply(r *backend.Row, control, action trace.Array) {
	r.Each(action.Len(), func(i trace.Value) {
		x := action.Load(i)
		if s.Changes() {
			x = x.Sub(r.Shared(s.shifts).Load(i)).Mul(r.Shared(s.scales).Load(i))
		}
		control.Store(i, x.Clip(r.Shared(s.low).Load(i), r.Shared(s.high).Load(i)))
	})
}
