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

func stepEnvs(op backend.Step) step {
	e := &envs{op.Envs, op.Envs.Simulator.Shape()}
	return byGroups(e.Count(), e.shape.StepCost(), 1, func(w *worker, from, to int) {
		part := func(t *backend.Tensor, width int) []float32 { return w.floats(t)[from*width : to*width] }
		states, next, options := part(&e.State, e.shape.State), part(&op.Next, e.shape.Observation), w.floats(&e.Options)
		terminated, truncated, elapsed := w.ints(&op.Terminated), w.ints(&op.Truncated), w.ints(&e.Elapsed)

		e.Simulator.Step(states, part(&op.Control, e.shape.Control), options, part(&op.Reward, 1), terminated[from:to])
		e.Simulator.Observe(next, states, options)
		copy(part(&op.Observation, e.shape.Observation), next)

		limit := *at[int32](w, &e.Limit)
		for env := from; env < to; env++ {
			if op.Readout.Present() {
				w.floats(&op.Readout)[env] = states[(env-from)*e.shape.State]
			}
			elapsed[env]++
			truncated[env] = 0
			if terminated[env] == 0 && elapsed[env] >= limit {
				truncated[env] = 1
			}
			if terminated[env]|truncated[env] != 0 && !op.NoReset {
				e.begin(w, env, w.floats(&op.Observation))
			}
		}
	})
}
