package cpu

import "github.com/rltrain/rltrain/backend"

// envs is a backend.Envs with its simulator's shape at hand.
type envs struct {
	backend.Envs
	shape backend.EnvShape
}

// begin starts the next episode in one environment.
func (e *envs) begin(w *worker, env int, observations []float32) {
	state, options := w.floats(&e.State)[env*e.shape.State:][:e.shape.State], w.floats(&e.Options)
	episode := &w.ints(&e.Episodes)[env]
	e.Simulator.Reset(state, options, w.key().Stream(e.Purpose, uint32(env)).At(uint32(*episode), 0))
	e.Simulator.Observe(observations[env*e.shape.Observation:][:e.shape.Observation], state, options)
	*episode++
	w.ints(&e.Elapsed)[env] = 0
}

func reset(op backend.Reset) step {
	e := &envs{op.Envs, op.Envs.Simulator.Shape()}
	return byGroups(e.Count(), e.shape.StepCost(), 1, func(w *worker, from, to int) {
		for env := from; env < to; env++ {
			e.begin(w, env, w.floats(&op.Observation))
		}
	})
}

// stepper is a backend.Step.
type stepper struct {
	backend.Step
	envs
	vectorized backend.Vectorized // nil unless both the simulator and the instruction set have lanes
}

// The lanes of AVX2 and AVX-512.
const fewestLanes, mostLanes = 8, 16

func (c *compiler) stepper(op backend.Step) *stepper {
	s := &stepper{Step: op, envs: envs{op.Envs, op.Envs.Simulator.Shape()}}
	if c.isa.Lanes() >= fewestLanes {
		s.vectorized, _ = op.Envs.Simulator.(backend.Vectorized)
	}
	return s
}

func (c *compiler) stepEnvs(op backend.Step) step {
	s := c.stepper(op)
	if s.vectorized == nil {
		return byGroups(s.Count(), s.shape.StepCost(), 1, func(w *worker, from, to int) {
			s.Simulator.Step(rows(w, &s.State, s.shape.State, from, to), rows(w, &s.Control, s.shape.Control, from, to),
				w.floats(&s.Options), rows(w, &s.Reward, 1, from, to), w.ints(&s.Terminated)[from:to])
			s.conclude(w, from, to)
		})
	}
	inLanes := func(lanes int) step {
		return byParts(s.Count(), lanes, func(w *worker, from, to int) {
			s.vectorized.StepLanes(s.appendLanes(w.envLanes[:0], w, from, to))
			s.conclude(w, from, to)
		})
	}
	narrow, wide := inLanes(fewestLanes), inLanes(c.isa.Lanes())
	return func(w *worker) {
		if s.Count() <= fewestLanes*(1+len(w.helpers)) { // wide vectors would leave a core idle
			narrow(w)
		} else {
			wide(w)
		}
	}
}

func rows(w *worker, t *backend.Tensor, width, from, to int) []float32 {
	return w.floats(t)[from*width : to*width]
}

func (s *stepper) appendLanes(lanes []backend.Lane, w *worker, from, to int) []backend.Lane {
	options, rewards, terminated := w.floats(&s.Options), w.floats(&s.Reward), w.ints(&s.Terminated)
	for env := from; env < to; env++ {
		lanes = append(lanes, backend.Lane{
			State: rows(w, &s.State, s.shape.State, env, env+1), Control: rows(w, &s.Control, s.shape.Control, env, env+1),
			Options: options, Reward: &rewards[env], Terminated: &terminated[env],
		})
	}
	return lanes
}

// conclude does all of a step that follows the dynamics.
func (s *stepper) conclude(w *worker, from, to int) {
	states, next := rows(w, &s.State, s.shape.State, from, to), rows(w, &s.Next, s.shape.Observation, from, to)
	s.Simulator.Observe(next, states, w.floats(&s.Options))
	copy(rows(w, &s.Observation, s.shape.Observation, from, to), next)

	terminated, truncated, elapsed, limit := w.ints(&s.Terminated), w.ints(&s.Truncated), w.ints(&s.Elapsed), *at[int32](w, &s.Limit)
	for env := from; env < to; env++ {
		if s.Readout.Present() {
			w.floats(&s.Readout)[env] = states[(env-from)*s.shape.State]
		}
		elapsed[env]++
		truncated[env] = 0
		if terminated[env] == 0 && elapsed[env] >= limit {
			truncated[env] = 1
		}
		if terminated[env]|truncated[env] != 0 && !s.NoReset {
			s.begin(w, env, w.floats(&s.Observation))
		}
	}
}
