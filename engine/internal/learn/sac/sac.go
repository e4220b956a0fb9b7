// Package sac is Soft Actor-Critic with a learnt temperature (Haarnoja et al., 2018, "Soft Actor-Critic Algorithms and
// Applications"), whose equations the comments number. Package offpolicy has the replay buffer, and the loop around an update.
package sac

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

type rule struct{ *offpolicy.Learner[dials] }

// Learn is the paper's algorithm 1.
func (l rule) Learn() []backend.Op {
	// Stable-Baselines3 counts the interval within a round.
	due := func(seed *backend.Row) trace.Value {
		return l.Update(seed).Rem(l.Dial(seed, &l.Own.TargetInterval)).Below(1)
	}
	return []backend.Op{l.Updates(l.fitCritics(), l.improveActor(), l.When(due, l.Follow(l.Model.ValuesOf, l.Tau)))}
}

// fitCritics brings both towards the reward and the soft value of what follows (equations 3 and 5):
//
//	target = reward + discount * (min(Q1', Q2')(next, a') - alpha * log pi(a' | next)),  a' ~ pi(next)
func (l rule) fitCritics() []backend.Op {
	batch, logProb := l.Batch, l.PerSample(1)
	actor := l.Forward(l.Model.Actor, batch.Next)
	q1, q2 := l.Forward(l.Target(l.Model.Critics[0]), batch.NextProposed), l.Forward(l.Target(l.Model.Critics[1]), batch.NextProposed)
	return append([]backend.Op{
		actor,
		l.propose(actor.Output, batch.NextProposed, logProb, l.actions()),
		q1, q2,
		l.Bootstrap(func(r *backend.Row) trace.Value {
			return r.Own(q1.Output).At(0).Min(r.Own(q2.Output).At(0)).Sub(l.alpha(r).Mul(r.Own(logProb).At(0)))
		}),
	}, l.Fit(offpolicy.Regression{
		Networks: l.Model.Critics, Input: batch.Taken,
		Penalty: func(miss trace.Value) trace.Value { return miss.Square().Times(0.5) },
	})...)
}

// improveActor lowers, by the reparameterised gradient, and with the temperature's own loss (equations 9 and 18):
//
//	alpha * log pi(a | observation) - min(Q1, Q2)(observation, a),  a ~ pi(observation)
func (l rule) improveActor() []backend.Op {
	batch, actor := l.Batch, l.Differentiable(l.Model.Actor, l.Batch.Observation)
	q1, q2 := l.Differentiable(l.Model.Critics[0], batch.Proposed), l.Differentiable(l.Model.Critics[1], batch.Proposed)
	logProb, terms, means := l.PerSample(1), l.PerSample(2), l.Plan.Tensor(backend.Float32, 2)
	firstIsLess, secondIsLess, slope, gradient := l.PerSample(1), l.PerSample(1), l.PerSample(batch.Proposed.Width()), l.PerSample(actor.Output.Width())
	return []backend.Op{
		actor,
		l.propose(actor.Output, batch.Proposed, logProb, 0),
		q1, q2,
		l.EachSample("lesser value", func(r *backend.Row) {
			first, second, logProb := r.Own(q1.Output), r.Own(q2.Output), r.Own(logProb).At(0)
			value := first.At(0).Min(second.At(0))
			r.Own(terms).SetValues(l.alpha(r).Mul(logProb).Sub(value), logProb)
			r.Differentiate(value, trace.Gradient{By: first, Into: r.Own(firstIsLess)}, trace.Gradient{By: second, Into: r.Own(secondIsLess)})
		}),
		// The critics give the slope of that value by the action, and the chain rule takes it on to the actor.
		backend.Backward{Of: q1, OutputGradient: firstIsLess, InputGradient: slope},
		backend.Backward{Of: q2, OutputGradient: secondIsLess, InputGradient: slope, Add: true},
		l.EachSample("actor loss", func(r *backend.Row) {
			output, noise, alpha := r.Own(actor.Output), l.Noise(r), l.alpha(r)
			loss := r.Sum(l.actions(), func(i trace.Value) trace.Value {
				action, logProb := nn.SquashedSample(output, i, noise(i))
				return alpha.Mul(logProb).Sub(batch.ActionIn(r, slope).Load(i).Mul(action))
			})
			r.Differentiate(loss.Times(1/float64(logProb.Len)), trace.Gradient{By: output, Into: r.Own(gradient)})
		}),
		backend.Backward{Of: actor, OutputGradient: gradient, Gradient: l.Gradient},
		backend.Reduce{Kind: backend.Mean, Values: terms, Out: means},
		l.Plan.Map("temperature loss", 1, func(seed *backend.Row) {
			l.Log(seed, offpolicy.ActorLoss, seed.Own(means).At(0))
			l.tuneTemperature(seed, seed.Own(means).At(1).Neg())
		}),
		l.Step(l.PolicyOptimizer),
	}
}

// tuneTemperature gives log(alpha) the gradient that brings the entropy to its target, unless ent_coef fixes it.
func (l rule) tuneTemperature(seed *backend.Row, entropy trace.Value) {
	l.Log(seed, offpolicy.Entropy, entropy)
	l.Log(seed, temperature, l.alpha(seed))
	excess := entropy.Sub(l.Dial(seed, &l.Own.TargetEntropy))
	seed.Own(l.Model.LogTemperatureOf(l.Gradient)).Set(0, trace.Select(l.learnsAlpha(seed), excess, trace.Const(0)))
	seed.If(l.learnsAlpha(seed), func() { l.Log(seed, temperatureLoss, seed.Number(l.Model.LogTemperature).Mul(excess)) })
}

// alpha is the temperature: the entropy's weight.
func (l rule) alpha(r *backend.Row) trace.Value {
	return trace.Select(l.learnsAlpha(r), r.Number(l.Model.LogTemperature).Exp(), l.Dial(r, &l.Own.FixedAlpha))
}

func (l rule) learnsAlpha(r *backend.Row) trace.Value { return l.Dial(r, &l.Own.FixedAlpha).Below(0) }

func (l rule) actions() int { return l.Rollout.Action.Width() }

// propose draws each sample's action into a critic's inputs, with the columns of the update's noise from the given one on.
func (l rule) propose(output, inputs, logProb backend.Tensor, column int) backend.Op {
	return l.EachSample("propose", func(r *backend.Row) {
		noise, sum := l.Noise(r), r.Var(trace.Const(0))
		r.Each(l.actions(), func(i trace.Value) {
			action, share := nn.SquashedSample(r.Own(output), i, noise(i.Add(trace.Integer(column))))
			l.Batch.ActionIn(r, inputs).Store(i, action)
			sum.Add(share)
		})
		r.Own(logProb).Set(0, sum.Get())
	})
}

// Explore draws from the policy.
func (l rule) Explore(env *backend.Row, c collect.Choice, action trace.Array) {
	sample(env, c, action)
	env.Each(action.Len(), func(i trace.Value) { action.Store(i, l.OrRandom(env, c, i, action.Load(i))) })
}

func sample(env *backend.Row, c collect.Choice, action trace.Array) {
	env.Each(action.Len(), func(i trace.Value) {
		drawn, _ := nn.SquashedSample(c.Output, i, c.Key.Normal(c.Position, i))
		action.Store(i, drawn)
	})
}
