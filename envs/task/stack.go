package task

import "github.com/rltrain/rltrain/kernels/trace"

// Stacked is a simulator that observes the latest so many of another's observations, oldest first. An episode's first
// observation stands in for those before it. The state is the other's, and then the stack, so a checkpoint holds both.
func Stacked(s Simulator, frames int) Simulator {
	if frames <= 1 {
		return s
	}
	return stacked{inner: s, own: s.Shape(), frames: frames}
}

type stacked struct {
	inner  Simulator
	own    Shape // the inner one's
	frames int
}

func (s stacked) Shape() Shape {
	shape := s.own
	shape.Observation *= s.frames
	shape.State += shape.Observation
	return shape
}

func (s stacked) split(state trace.Array) (own, stack, newest trace.Array) {
	width := s.own.Observation
	stack = state.Slice(s.own.State, s.frames*width)
	return state.Slice(0, s.own.State), stack, stack.Slice(stack.Len()-width, width)
}

// frame observes the inner state for the stack, from within a reset or a step, whose key it must not repeat. Whether the
// episode has ended is not known yet, so the mask is left to Observe.
func (s stacked) frame(b *trace.Builder, newest, own trace.Array, env Env, terminated trace.Value) {
	env.Key, env.Mask, env.Ended, env.Terminated = env.Key.At(trace.Integer(-1), trace.Integer(-1)), trace.Array{}, trace.Truth(true), terminated
	s.inner.Observe(b, newest, own, env)
}

func (s stacked) Reset(b *trace.Builder, state trace.Array, env Env) {
	own, stack, newest := s.split(state)
	s.inner.Reset(b, own, env)
	s.frame(b, newest, own, env, trace.Truth(false))
	b.Repeat(s.frames-1, func(frame trace.Value) {
		stack.Window(frame.Mul(trace.Integer(newest.Len())), newest.Len()).Copy(newest)
	})
}

func (s stacked) Step(b *trace.Builder, state, control trace.Array, env Env) (reward, terminated trace.Value) {
	own, stack, newest := s.split(state)
	reward, terminated = s.inner.Step(b, own, control, env)
	stack.Copy(stack.Slice(newest.Len(), stack.Len()-newest.Len())) // Copy goes upwards, so it reads each number before it overwrites it
	s.frame(b, newest, own, env, terminated)
	return reward, terminated
}

func (s stacked) Observe(b *trace.Builder, observation, state trace.Array, env Env) {
	own, stack, newest := s.split(state)
	observation.Copy(stack)
	if env.Mask.Len() > 0 { // nothing reads this second observation
		s.inner.Observe(b, b.Local(trace.Float32, newest.Len()), own, env)
	}
}
