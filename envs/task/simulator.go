package task

import "github.com/rltrain/rltrain/kernels/trace"

// Simulator describes one environment's dynamics, which are traced when a run starts. They must end, whatever numbers they
// are given. Time limits, and resets after an episode, are the work of [Envs].
type Simulator interface {
	// Shape gives the lengths of its arrays.
	Shape() Shape
	// Reset writes every number of a first state.
	Reset(b *trace.Builder, state trace.Array, env Env)
	// Step advances the state.
	Step(b *trace.Builder, state, control trace.Array, env Env) (reward, terminated trace.Value)
	// Observe writes what a policy sees of a state, and env.Mask unless that is empty.
	Observe(b *trace.Builder, observation, state trace.Array, env Env)
}

// Shape is how many numbers one environment has of each kind.
type Shape struct {
	State, Observation, Control, Options int
	Mask, Infos, Printed, Data           int
	// Fails and Truncates are whether it may call Env.Fail and Env.Truncate.
	Fails, Truncates bool
	// Variant tells apart a task's simulators that agree in those and still trace differently. Seeds share a trace if their
	// shapes are equal.
	Variant int
}

// Env is what surrounds one call of a simulator. What the call does not use costs nothing. An empty array has a Len of 0.
type Env struct {
	Options, Data trace.Array
	// Key is this call's alone.
	Key trace.Key
	// Progress is how far training has come, from 0 to 1. It is 1 in evaluation.
	Progress trace.Value

	// Mask is for Observe to write: 1 for each choice that is allowed, and else 0. The simulator fails of a mask that leaves no
	// choice, unless Ended holds, where it then allows everything.
	Mask trace.Array
	// Ended and Terminated tell Observe whether the episode has just done so. What is observed after a termination is never
	// used, and the simulator writes 0 for a number of it that is not finite.
	Ended, Terminated trace.Value

	// Infos is for Step to write in full, unless it is empty. NaN is a number that this step does not report.
	Infos trace.Array
	// Printed is empty unless someone watches. The caller zeroes it, the calls write into it, and Script.Print reads it.
	Printed trace.Array

	// Truncate cuts the episode short where the condition holds. Step may call it once, outside any If.
	Truncate func(where trace.Value)
	// Fail is called inside an If, with an Int32 above 0 and a Float32, which Script.Explain puts into words. An environment's
	// first failure stands.
	Fail func(code, detail trace.Value)
}

// Failure is an environment's first. It lies in memory as FailureWords numbers of Int32.
type Failure struct {
	Code   int32 // 0 if there is none
	Detail float32
	// Episode counts from 0. Step counts that episode's steps from 1, and is 0 for its reset.
	Episode, Step int32
}

// FailureWords is the size of a Failure.
const FailureWords = 4

// Catch traces calls of a simulator, and keeps in failure, unless that holds one already, the first that they fail of.
// It returns whether they truncated the episode. The failure is empty for a simulator that has none.
func (env Env) Catch(b *trace.Builder, failure trace.Array, episode, step trace.Value, calls func(Env)) (truncated trace.Value) {
	// A script may fail in thousands of places, so each only sets variables.
	code, detail := b.Var(trace.Integer(0)), b.Var(trace.Const(0))
	env.Fail = func(newCode, newDetail trace.Value) {
		first := code.Get().Below(1)
		code.Set(trace.Select(first, newCode, code.Get()))
		detail.Set(trace.Select(first, newDetail, detail.Get()))
	}
	truncated = trace.Truth(false)
	env.Truncate = func(where trace.Value) { truncated = where }
	calls(env)
	if failure.Len() > 0 {
		b.If(code.Get().Above(0), func() {
			b.If(failure.At(0).Below(1), func() { failure.SetValues(code.Get(), detail.Get().Bits(), episode, step) })
		})
	}
	return truncated
}
