package task

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Simulator describes one environment's dynamics, which are traced when a run starts. They must end, whatever numbers they
// are given. Time limits, and resets after an episode, are the work of [Envs].
type Simulator interface {
	// Shape gives the lengths of its arrays.
	Shape() Shape
	// Reset writes every number of a first state. The key is that episode's alone.
	Reset(b *trace.Builder, state, options trace.Array, key trace.Key)
	// Step advances the state.
	Step(b *trace.Builder, state, control, options trace.Array) (reward, terminated trace.Value)
	// Observe writes what a policy sees of a state.
	Observe(b *trace.Builder, observation, state, options trace.Array)
}

// Shape is how many numbers one environment has of each kind.
type Shape struct {
	State, Observation, Control, Options int
	// Variant tells apart a task's simulators that agree in those and still trace differently. Seeds share a trace if their
	// shapes are equal.
	Variant int
}

// Envs is a seed's batch of environments, each of which is a row of a [backend.Map]. Environment e's episode number k, from 0,
// starts from the key Plan.Key.Stream(Purpose, e).At(k, 0).
type Envs struct {
	Simulator Simulator
	Purpose   random.Purpose
	// The environments come in equal groups, as many as Limit has numbers. Each group counts its environments from 0.
	Options  backend.Tensor // [groups][options]; absent if there are none
	Limit    backend.Tensor // Int32 [groups]: the steps after which an episode is truncated
	State    backend.Tensor // [envs][state]
	Elapsed  backend.Tensor // Int32 [envs]: the steps of the current episode
	Episodes backend.Tensor // Int32 [envs]: the episodes begun, so the next one's number
}

// Outcome is where a step leaves its results.
type Outcome struct {
	Reward      backend.Tensor // [envs]
	Terminated  backend.Tensor // Int32 [envs], 0 or 1
	Truncated   backend.Tensor // Int32 [envs]: 1 if the limit was reached and the episode did not terminate
	Next        backend.Tensor // [envs][observation]: what the step led to, before any reset
	Observation backend.Tensor // [envs][observation]: what the policy sees next, after any reset
	Readout     backend.Tensor // optional [envs]: the first number of the state that the step led to
	NoReset     bool           // leave an ended episode as it is
}

// NewEnvs adds to the plan so many groups of so many environments.
func NewEnvs(plan *backend.Plan, s Simulator, purpose random.Purpose, groups, each int) Envs {
	shape, count := s.Shape(), groups*each
	return Envs{
		Simulator: s, Purpose: purpose,
		Options: plan.Matrix(backend.Float32, groups, shape.Options), Limit: plan.Tensor(backend.Int32, groups),
		State:   plan.Matrix(backend.Float32, count, shape.State),
		Elapsed: plan.Tensor(backend.Int32, count), Episodes: plan.Tensor(backend.Int32, count),
	}
}

// Count is the number of environments.
func (e Envs) Count() int { return e.Elapsed.Len }

// place is the row's number within its group, and the group's options and limit.
func (e Envs) place(r *backend.Row) (number trace.Value, options trace.Array, limit trace.Value) {
	number, group := r.Row(), trace.Integer(0)
	if e.Limit.Len > 1 {
		size := trace.Integer(e.Count() / e.Limit.Len)
		number, group = number.Rem(size), number.Div(size)
	}
	width := e.Simulator.Shape().Options
	return number, r.Shared(e.Options).Window(group.Mul(trace.Integer(width)), width), r.Shared(e.Limit).Load(group)
}

// Reset begins the row's next episode.
func (e Envs) Reset(r *backend.Row, observation backend.Tensor) {
	number, options, _ := e.place(r)
	state, episode := r.Own(e.State), r.Own(e.Episodes).At(0)
	e.Simulator.Reset(r.Builder, state, options, r.Key().Stream(e.Purpose, number).At(episode, trace.Integer(0)))
	e.Simulator.Observe(r.Builder, r.Own(observation), state, options)
	r.Own(e.Episodes).Set(0, episode.Plus(1))
	r.Own(e.Elapsed).Set(0, trace.Integer(0))
}

// Step advances the row's environment, and begins its next episode if one ends.
func (e Envs) Step(r *backend.Row, control trace.Array, to Outcome) {
	_, options, limit := e.place(r)
	state := r.Own(e.State)
	reward, terminated := e.Simulator.Step(r.Builder, state, control, options)
	elapsed := r.Own(e.Elapsed).At(0).Plus(1)
	truncated := terminated.Not().And(limit.LessEqual(elapsed))
	r.Own(e.Elapsed).Set(0, elapsed)
	r.Own(to.Reward).Set(0, reward)
	r.Own(to.Terminated).Set(0, terminated.To(trace.Int32))
	r.Own(to.Truncated).Set(0, truncated.To(trace.Int32))
	if to.Readout.Present() {
		r.Own(to.Readout).Set(0, state.At(0))
	}
	e.Simulator.Observe(r.Builder, r.Own(to.Next), state, options)
	r.Own(to.Observation).Copy(r.Own(to.Next))
	if !to.NoReset {
		r.If(terminated.Or(truncated), func() { e.Reset(r, to.Observation) })
	}
}

// StepInstructions is roughly how many a step of one environment takes. It traces the step.
func StepInstructions(s Simulator) int {
	plan := backend.NewPlan(1)
	one, control := NewEnvs(plan, s, 0, 1, 1), plan.Tensor(backend.Float32, s.Shape().Control)
	return plan.Map("step", 1, func(r *backend.Row) { s.Step(r.Builder, r.Own(one.State), r.Own(control), r.Shared(one.Options)) }).Function.Cost()
}
