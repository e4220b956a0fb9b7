package collect

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The networks' input is a stack of the task's observations. The critic takes all of it, and the actor some of each frame.

// frameWidth is the numbers of one of the task's own observations.
func (s *Shape) frameWidth() int { return s.Network.Observations / s.frames }

// unstacked shows a watch the task's own states and observations, without the earlier frames.
func (s *Shape) unstacked(watch learn.Watch) learn.Watch {
	stack, width := s.Network.Observations, s.frameWidth()
	if show := watch.State; show != nil && s.frames > 1 {
		watch.State = func(state []float32) { show(state[:len(state)-stack]) }
	}
	if show := watch.Step; show != nil && s.frames > 1 {
		watch.Step = func(step learn.Step) error {
			step.Observation = step.Observation[stack-width:]
			return show(step)
		}
	}
	return watch
}

// ActorInput is the actor's columns of the networks' input, and the operations that fill it. Without env.critic_only that is
// the input itself, and there are none.
func (s *Shape) ActorInput(plan *backend.Plan, input backend.Tensor) (backend.Tensor, []backend.Op) {
	if len(s.Network.CriticOnly) == 0 {
		return input, nil
	}
	own := plan.Matrix(backend.Float32, input.Rows(), s.Network.Observations-len(s.Network.CriticOnly))
	return own, []backend.Op{plan.Map("actor input", input.Rows(), func(r *backend.Row) {
		r.Repeat(s.frames, func(number trace.Value) {
			frame := func(t backend.Tensor) trace.Array {
				width := t.Width() / s.frames
				return r.Own(t).Window(number.Mul(trace.Integer(width)), width)
			}
			from, to, filled := frame(input), frame(own), 0
			for _, part := range s.Network.ActorSpans(s.frameWidth()) {
				to.Slice(filled, part.Count).Copy(from.Slice(part.First, part.Count))
				filled += part.Count
			}
		})
	})}
}
