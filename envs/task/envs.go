package task

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Envs is a seed's batch of environments, each of which is a row of a [backend.Map]. Environment e's episode number k, from 0,
// starts from the key Plan.Key.Stream(Purpose, e).At(k, 0). After n of its steps, it is observed with At(k, 2n+1) and takes the
// next with At(k, 2n+2).
type Envs struct {
	Simulator Simulator
	Purpose   random.Purpose

	// The environments come in equal groups, as many as Limit has numbers. Each group counts its environments from 0.
	Options  backend.Tensor // [groups][options]; absent if there are none
	Limit    backend.Tensor // Int32 [groups]: the steps after which an episode is truncated; a script may have 0, for none
	State    backend.Tensor // [envs][state]
	Elapsed  backend.Tensor // Int32 [envs]: the steps of the current episode
	Episodes backend.Tensor // Int32 [envs]: the episodes begun, so the next one's number
	Mask     backend.Tensor // [envs][mask]: the choices that the next step may take; absent if the simulator has no mask
	Failures backend.Tensor // Int32: a Failure for each, which stays until it is cleared; absent if the simulator cannot fail

	// The caller may add these before it traces anything.
	Progress backend.Tensor // one number; without it, 1
	Printed  backend.Tensor // [envs][printed], which the caller clears

	script *Script
}

// Outcome is where a step leaves its results.
type Outcome struct {
	Reward      backend.Tensor // [envs]
	Terminated  backend.Tensor // Int32 [envs], 0 or 1
	Truncated   backend.Tensor // Int32 [envs]: 1 if the limit or the simulator cut short an episode that did not terminate
	Next        backend.Tensor // [envs][observation]: what the step led to, before any reset
	Observation backend.Tensor // [envs][observation]: what the policy sees next, after any reset
	NextMask    backend.Tensor // optional [envs][mask]: the one that goes with Next
	Infos       backend.Tensor // optional [envs][infos]
	Readout     backend.Tensor // optional [envs]: the first number of the state that the step led to
	NoReset     bool           // leave an ended episode as it is
}

// NewEnvs adds to the plan so many groups of so many environments, which each observe a stack of so many frames.
func NewEnvs(plan *backend.Plan, t *Task, frames int, purpose random.Purpose, groups, each int) Envs {
	s := Stacked(t.Simulator, frames)
	shape, count := s.Shape(), groups*each
	e := Envs{
		Simulator: s, Purpose: purpose,
		Options: plan.Matrix(backend.Float32, groups, shape.Options), Limit: plan.Tensor(backend.Int32, groups),
		State:   plan.Matrix(backend.Float32, count, shape.State),
		Elapsed: plan.Tensor(backend.Int32, count), Episodes: plan.Tensor(backend.Int32, count),
		Mask: plan.Matrix(backend.Float32, count, shape.Mask), script: t.Script,
	}
	if shape.Fails {
		e.Failures = plan.Matrix(backend.Int32, count, FailureWords)
	}
	return e
}

// Count is the number of environments.
func (e Envs) Count() int { return e.Elapsed.Len }

// optional is the row's part of a tensor, and empty if that is absent.
func optional(r *backend.Row, t backend.Tensor) trace.Array {
	if !t.Present() {
		return trace.Array{}
	}
	return r.Own(t)
}

// place is what all calls for the row have in common, with its own stream as the key, and its group's limit.
func (e Envs) place(r *backend.Row) (env Env, limit trace.Value) {
	number, group := r.Row(), trace.Integer(0)
	if e.Limit.Len > 1 {
		size := trace.Integer(e.Count() / e.Limit.Len)
		number, group = number.Rem(size), number.Div(size)
	}
	width := e.Simulator.Shape().Options
	env = Env{
		Options: r.Shared(e.Options).Window(group.Mul(trace.Integer(width)), width), Key: r.Key().Stream(e.Purpose, number),
		Progress: trace.Const(1).To(trace.Float32), Mask: optional(r, e.Mask), Printed: optional(r, e.Printed),
		Ended: trace.Truth(false), Terminated: trace.Truth(false),
	}
	if e.script != nil {
		env.Data = r.Constant(e.script.Data)
	}
	if e.Progress.Present() {
		env.Progress = r.Number(e.Progress)
	}
	return env, r.Shared(e.Limit).Load(group)
}

// at has the key of one call of an episode.
func (env Env) at(episode, call trace.Value) Env {
	env.Key = env.Key.At(episode, call)
	return env
}

// Reset begins the row's next episode.
func (e Envs) Reset(r *backend.Row, observation backend.Tensor) {
	env, _ := e.place(r)
	state, episode := r.Own(e.State), r.Own(e.Episodes).At(0)
	env.Catch(r.Builder, optional(r, e.Failures), episode, trace.Integer(0), func(env Env) {
		e.Simulator.Reset(r.Builder, state, env.at(episode, trace.Integer(0)))
		e.Simulator.Observe(r.Builder, r.Own(observation), state, env.at(episode, trace.Integer(1)))
	})
	r.Own(e.Episodes).Set(0, episode.Plus(1))
	r.Own(e.Elapsed).Set(0, trace.Integer(0))
}

// Step advances the row's environment, and begins its next episode if one ends.
func (e Envs) Step(r *backend.Row, control trace.Array, to Outcome) {
	env, limit := e.place(r)
	env.Infos = optional(r, to.Infos)
	state, failure := r.Own(e.State), optional(r, e.Failures)
	episode, elapsed := r.Own(e.Episodes).At(0).Plus(-1), r.Own(e.Elapsed).At(0).Plus(1)

	var reward, terminated trace.Value
	cut := env.at(episode, elapsed.Add(elapsed)).Catch(r.Builder, failure, episode, elapsed, func(env Env) {
		reward, terminated = e.Simulator.Step(r.Builder, state, control, env)
	})
	late := limit.LessEqual(elapsed)
	if e.script != nil {
		late = late.And(limit.Above(0))
	}
	truncated := terminated.Not().And(cut.Or(late))
	r.Own(e.Elapsed).Set(0, elapsed)
	r.Own(to.Reward).Set(0, reward)
	r.Own(to.Terminated).Set(0, terminated.To(trace.Int32))
	r.Own(to.Truncated).Set(0, truncated.To(trace.Int32))
	if to.Readout.Present() {
		r.Own(to.Readout).Set(0, state.At(0))
	}

	env.Ended, env.Terminated = terminated.Or(truncated), terminated
	env.at(episode, elapsed.Add(elapsed).Plus(1)).Catch(r.Builder, failure, episode, elapsed, func(env Env) {
		e.Simulator.Observe(r.Builder, r.Own(to.Next), state, env)
	})
	r.Own(to.Observation).Copy(r.Own(to.Next))
	if to.NextMask.Present() {
		r.Own(to.NextMask).Copy(env.Mask)
	}
	if !to.NoReset {
		r.If(env.Ended, func() { e.Reset(r, to.Observation) })
	}
}

// StepInstructions is roughly how many a step of one environment takes. It traces the step, unless a script has counted them.
func (t *Task) StepInstructions() int {
	if t.Script != nil {
		return t.Script.Operations
	}
	plan := backend.NewPlan(1)
	one, control := NewEnvs(plan, t, 1, 0, 1, 1), plan.Tensor(backend.Float32, t.Simulator.Shape().Control)
	return plan.Map("step", 1, func(r *backend.Row) {
		env, _ := one.place(r)
		env.Catch(r.Builder, trace.Array{}, trace.Value{}, trace.Value{}, func(env Env) {
			t.Simulator.Step(r.Builder, r.Own(one.State), r.Own(control), env)
		})
	}).Function.Cost()
}
