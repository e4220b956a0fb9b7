package collect

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
)

// longestWalk is the most steps that one Map goes through, so that a GPU's launch ends soon.
const longestWalk = 4096

// Walk takes each environment through the rollout's steps, from 0 on. It may do so in stretches. The description sees one
// environment in one stretch: it loads what it carries along, gives a step's body to the loop, and then stores that again.
func (r *Rollout) Walk(name string, describe func(env *backend.Row, loop func(body func(step trace.Value)))) backend.Op {
	return r.walk(name, r.Shape.Envs, describe)
}

// walk is Walk for any number of rows.
func (r *Rollout) walk(name string, rows int, describe func(env *backend.Row, loop func(body func(step trace.Value)))) backend.Op {
	steps, counter := r.Shape.Steps, r.Plan.Counter()
	if steps <= longestWalk {
		return r.Plan.Map(name, rows, func(env *backend.Row) {
			describe(env, func(body func(trace.Value)) { env.Repeat(steps, body) })
		})
	}
	stretch := r.Plan.Map(name, rows, func(env *backend.Row) {
		first := env.Turn(counter).Times(longestWalk)
		describe(env, func(body func(trace.Value)) {
			env.Repeat(longestWalk, func(i trace.Value) {
				env.Break(trace.Integer(steps).LessEqual(first.Add(i)))
				body(first.Add(i))
			})
		})
	})
	return backend.Repeat{Counter: counter, Times: divideUp(steps, longestWalk), Body: []backend.Op{stretch}}
}

// Ended is how an environment's step in a Walk ended its episode, if it did.
func (r *Rollout) Ended(env *backend.Row, step trace.Value) (terminated, truncated trace.Value) {
	return env.Column(r.Ends.Terminated).Load(step).To(trace.Bool), env.Column(r.Ends.Truncated).Load(step).To(trace.Bool)
}
