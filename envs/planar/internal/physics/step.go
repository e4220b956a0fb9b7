// Package physics describes MuJoCo's step for robots that stay in a plane. Tracing the description for one robot folds that
// robot's constants and the zeros of its tree into it. Start at [Robot.Step].
package physics

import (
	"slices"

	"github.com/rltrain/rltrain/kernels/trace"
)

// Step holds the controls for FrameSkip time steps, in the builder's precision. A state is the coordinates, and then their
// velocities. It also returns the most rounds that a solve took, which is MaxRounds if one was cut short.
func (r *Robot) Step(p *trace.Builder, start, controls []trace.Value) (end []trace.Value, rounds trace.Value) {
	state, s := newVariables(p, start...), &stage{program: p, weights: r.weights()}
	for _, control := range controls {
		s.controls = append(s.controls, control.Clip(trace.Const(-1), trace.Const(1)))
	}
	s.accelerations, s.mostRounds = newVariables(p, make([]value, r.Coordinates())...), p.Var(trace.Integer(0))

	integrate := map[Integrator]func(*stage, variables){Euler: r.euler, RK4: r.rungeKutta}[r.Integrator]
	p.Relaxed(func() { p.Repeat(r.FrameSkip, func(value) { integrate(s, state) }) })
	return state.get(), s.mostRounds.Get()
}

// stage is one evaluation of the dynamics.
type stage struct {
	program       *trace.Builder
	weights       weights
	controls      []value
	accelerations variables // the result, which is also the next evaluation's guess
	mostRounds    trace.Var

	*pose
	v          []value
	velocities []motion
}

// accelerate is the forward dynamics.
func (r *Robot) accelerate(s *stage, state []value) []value {
	s.pose, s.v = r.pose(state[:r.Coordinates()]), state[r.Coordinates():]
	s.velocities = s.motions(s.v)
	constraints := slices.Concat(s.limits(), s.floorContacts(), s.selfContacts())
	s.solve(constraints, s.inertias(), s.weightAndBias(s.velocities), s.hingeForces(s.v, s.controls))
	return s.accelerations.get()
}

// euler treats damping implicitly: v += h (M + h B)⁻¹ M a, which is h (a - (M + h B)⁻¹ h B a). Then q += h v.
func (r *Robot) euler(s *stage, state variables) {
	h := trace.Const(r.TimeStep)
	a := r.accelerate(s, state.get())

	m, drag := s.massMatrix(s.inertias()), make([]value, len(a))
	for b, body := range r.Bodies {
		c, damping := firstHinge+b, r.TimeStep*body.Hinge.Damping
		m[c][c], drag[c] = m[c][c].Plus(damping), a[c].Times(damping)
	}
	v := addScaled(s.v, h, addScaled(a, trace.Const(-1), m.solve(drag)))
	state.set(slices.Concat(addScaled(s.q, h, v), v))
}

// rungeKutta is the classical method of the fourth order, as a loop so that the dynamics are written out once.
func (r *Robot) rungeKutta(s *stage, state variables) {
	h, start := r.TimeStep, state.get()
	trial, change := newVariables(s.program, start...), newVariables(s.program, make([]value, len(start))...)
	s.program.Repeat(4, func(turn value) {
		a := r.accelerate(s, trial.get())
		slope := slices.Concat(s.v, a)
		weight := trace.Select(turn.Above(0).And(turn.Below(3)), trace.Const(h/3), trace.Const(h/6))
		reach := trace.Select(turn.Below(2), trace.Const(h/2), trace.Const(h))
		change.set(addScaled(change.get(), weight, slope))
		trial.set(addScaled(start, reach, slope))
	})
	state.set(addScaled(start, trace.Const(1), change.get()))
}
