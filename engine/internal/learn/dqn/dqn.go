// Package dqn is the deep Q-network (Mnih et al., 2015), and its double form (van Hasselt et al., 2016). Package offpolicy has
// the replay buffer, and the loop around an update.
package dqn

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

type rule struct{ *offpolicy.Learner[dials] }

// Learn refreshes the target network if that fell due during the round, and then brings the values towards
//
//	target = reward + discount * Q'(next, a'),  a' = the allowed action that is best by Q', or in the double form by Q
func (l rule) Learn() []backend.Op {
	batch, network := l.Batch, l.Model.Actor
	values := l.Forward(l.Target(network), batch.Next)
	judge, estimate := values, []backend.Op{values}
	if double := l.Variant.(bool); double {
		judge = l.Forward(network, batch.Next)
		estimate = append(estimate, judge)
	}
	estimate = append(estimate, l.Bootstrap(func(r *backend.Row) trace.Value {
		best := r.Local(trace.Float32, 1)
		l.among(r, r.Own(judge.Output), r.Own(batch.NextMask)).Mode(best)
		return valueOf(r, r.Own(values.Output), best.At(0))
	}))
	fit := l.Fit(offpolicy.Regression{
		Networks: []backend.Network{network}, Input: batch.Observation, Penalty: huber,
		Value: func(r *backend.Row, output trace.Array) trace.Value {
			return valueOf(r, output, r.Own(batch.Action).At(0))
		},
	})
	return append(l.refreshTarget(), l.Updates(estimate, fit))
}

// huber is quadratic up to an error of 1, and linear beyond.
func huber(miss trace.Value) trace.Value {
	return trace.Select(miss.Abs().Below(1), miss.Square().Times(0.5), miss.Abs().Plus(-0.5))
}

func valueOf(r *backend.Row, values trace.Array, action trace.Value) trace.Value {
	return r.Sum(values.Len(), func(i trace.Value) trace.Value {
		return trace.Select(action.Equal(i.To(trace.Float32)), values.Load(i), trace.Const(0))
	})
}

// among is the choice of an allowed action by scores.
func (l rule) among(r *backend.Row, scores, mask trace.Array) nn.Policy {
	return nn.Head{Segments: l.Rollout.Shape.Network.Segments}.Policy(r, scores, mask)
}

// refreshTarget counts steps, and not updates. The network stands still through a round, so however often the interval ends in
// it, one move does for all.
func (l rule) refreshTarget() []backend.Op {
	steps, tau := l.Rollout.Shape.RoundSteps, l.Plan.Tensor(backend.Float32, 1)
	due := func(seed *backend.Row) trace.Value {
		interval := l.Dial(seed, &l.Own.TargetInterval)
		begun := l.Dial(seed, &l.Own.TargetPhase).Add(l.Rollout.Round(seed).Mul(trace.Integer(steps))).Rem(interval)
		times, rate := begun.Add(trace.Integer(steps)).Div(interval), seed.Var(trace.Const(0))
		seed.Repeat(steps, func(i trace.Value) {
			seed.Break(times.LessEqual(i))
			rate.Add(trace.Const(1).Sub(rate.Get()).Mul(l.Tau(seed)))
		})
		seed.Own(tau).Set(0, rate.Get())
		return times.Above(0)
	}
	return l.When(due, l.Follow(l.Model.ValuesOf, func(r *backend.Row) trace.Value { return r.Number(tau) }))
}

// Explore takes any allowed action with probability epsilon, and otherwise the best. Each environment draws for itself.
func (l rule) Explore(env *backend.Row, c collect.Choice, action trace.Array) {
	dial := func(field *float32) trace.Value { return l.Dial(env, field) }
	epsilon := dial(&l.Own.Epsilon).Add(dial(&l.Own.Slope).Mul(c.Step.To(trace.Float32).Min(dial(&l.Own.StepsLeft))))
	l.among(env, c.Output, c.Mask).Mode(action)
	env.If(l.Random(env, c).Or(c.Key.Uniform(c.Position, trace.Integer(1)).Less(epsilon)), func() {
		l.among(env, env.Local(trace.Float32, c.Output.Len()), c.Mask).Sample(action, c.Key, c.Position)
	})
}
