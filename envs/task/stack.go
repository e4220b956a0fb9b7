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

func (s stacked) Reset(b *trace.Builder, state, options trace.Array, key trace.Key) {
	own, stack, newest := s.split(state)
	s.inner.Reset(b, own, options, key)
	s.inner.Observe(b, newest, own, options)
	b.Repeat(s.frames-1, func(frame trace.Value) {
		stack.Window(frame.Mul(trace.Integer(newest.Len())), newest.Len()).Copy(newest)
	})
}

func (s stacked) Step(b *trace.Builder, state, control, options trace.Array) (reward, terminated trace.Value) {
	own, stack, newest := s.split(state)
	reward, terminated = s.inner.Step(b, own, control, options)
	stack.Copy(stack.Slice(newest.Len(), stack.Len()-newest.Len())) // Copy goes upwards, so it reads each number before it overwrites it
	s.inner.Observe(b, newest, own, options)
	return reward, terminated
}

func (s stacked) Observe(_ *trace.Builder, observation, state, _ trace.Array) {
	_, stack, _ := s.split(state)
	observation.Copy(stack)
}
