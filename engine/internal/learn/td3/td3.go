// Package td3 is Twin Delayed Deep Deterministic policy gradient (Fujimoto et al., 2018). Package offpolicy has the replay
// buffer, and the loop around an update. Actions and noise are in units of half the action's range, so within [-1, 1].
package td3

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/kernels/trace"
)

type rule struct {
	*offpolicy.Learner[dials]
	noise backend.Tensor // [envs][actions]: the latest of each environment's exploration
}

func newRule(l *offpolicy.Learner[dials]) offpolicy.Rule[dials] {
	return rule{l, l.Keep("action_noise", l.Plan.Matrix(backend.Float32, l.Rollout.Shape.Envs, l.Rollout.Action.Width()))}
}

// Learn is the paper's algorithm 1. The actor and all targets move only at every policy_delay'th update of the run.
func (l rule) Learn() []backend.Op {
	due := func(seed *backend.Row) trace.Value {
		turns := seed.Number(l.ValueOptimizer.Steps).Div(l.Dial(seed, &l.Own.PolicyDelay))
		return turns.Equal(turns.Floor())
	}
	everything := func(t backend.Tensor) backend.Tensor { return t }
	return []backend.Op{l.Updates(l.fitCritics(), l.When(due, append(l.improveActor(), l.Follow(everything, l.Tau))...))}
}

// fitCritics is clipped double Q-learning, with a target policy that noise has smoothed:
//
//	target = reward + discount * min(Q1', Q2')(next, a'),  a' = clip(pi'(next) + clip(noise, -c, c))
func (l rule) fitCritics() []backend.Op {
	batch, actor := l.Batch, l.Forward(l.Target(l.Model.Actor), l.Batch.Next)
	q1, q2 := l.Forward(l.Target(l.Model.Critics[0]), batch.NextProposed), l.Forward(l.Target(l.Model.Critics[1]), batch.NextProposed)
	return append([]backend.Op{
		actor,
		l.EachSample("smooth", func(r *backend.Row) {
			normal, sigma, c := l.Noise(r), l.Dial(r, &l.Own.TargetSigma), l.Dial(r, &l.Own.TargetClip)
			r.Each(actor.Output.Width(), func(i trace.Value) {
				noise := normal(i).Mul(sigma).Clip(c.Neg(), c)
				batch.ActionIn(r, batch.NextProposed).Store(i, bounded(r.Own(actor.Output).Load(i).Tanh().Add(noise)))
			})
		}),
		q1, q2,
		l.Bootstrap(func(r *backend.Row) trace.Value { return r.Own(q1.Output).At(0).Min(r.Own(q2.Output).At(0)) }),
	}, l.Fit(offpolicy.Regression{Networks: l.Model.Critics, Input: batch.Taken, Penalty: trace.Value.Square})...)
}

// improveActor follows the deterministic policy gradient, which raises Q1(observation, pi(observation)).
func (l rule) improveActor() []backend.Op {
	batch, actor := l.Batch, l.Differentiable(l.Model.Actor, l.Batch.Observation)
	q1, actions := l.Differentiable(l.Model.Critics[0], batch.Proposed), actor.Output.Width()
	weight, slope, gradient, value := l.PerSample(1), l.PerSample(batch.Proposed.Width()), l.PerSample(actions), l.Plan.Tensor(backend.Float32, 1)
	return []backend.Op{
		actor,
		l.EachSample("propose", func(r *backend.Row) {
			r.Each(actions, func(i trace.Value) { batch.ActionIn(r, batch.Proposed).Store(i, r.Own(actor.Output).Load(i).Tanh()) })
			r.Own(weight).Set(0, trace.Const(-1/float64(weight.Len))) // of a sample's value in the loss
		}),
		q1,
		// The critic gives the loss's slope by the action, and the chain rule takes it on to the actor.
		backend.Backward{Of: q1, OutputGradient: weight, InputGradient: slope},
		l.EachSample("actor loss", func(r *backend.Row) {
			output := r.Own(actor.Output)
			loss := r.Sum(actions, func(i trace.Value) trace.Value { return batch.ActionIn(r, slope).Load(i).Mul(output.Load(i).Tanh()) })
			r.Differentiate(loss, trace.Gradient{By: output, Into: r.Own(gradient)})
		}),
		backend.Backward{Of: actor, OutputGradient: gradient, Gradient: l.Gradient},
		backend.Reduce{Kind: backend.Mean, Values: q1.Output, Out: value},
		l.Plan.Map("log actor", 1, func(seed *backend.Row) { l.Log(seed, offpolicy.ActorLoss, seed.Number(value).Neg()) }),
		l.Step(l.PolicyOptimizer),
	}
}

// Explore adds noise to the actor's action. Each keeps a share of the one before it in the episode, which is 0 for normal noise.
func (l rule) Explore(env *backend.Row, c collect.Choice, action trace.Array) {
	kept, sigma := trace.Select(c.Begins, trace.Const(0), l.Dial(env, &l.Own.NoiseKept)), l.Dial(env, &l.Own.NoiseSigma)
	env.Each(action.Len(), func(i trace.Value) {
		noise := env.Own(l.noise).Load(i).Mul(kept).Add(c.Key.Normal(c.Position, i).Mul(sigma))
		env.Own(l.noise).Store(i, noise)
		action.Store(i, bounded(l.OrRandom(env, c, i, c.Output.Load(i).Tanh()).Add(noise)))
	})
}

func bounded(action trace.Value) trace.Value { return action.Clip(trace.Const(-1), trace.Const(1)) }
