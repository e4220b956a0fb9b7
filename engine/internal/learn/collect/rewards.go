package collect

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// Both reward normalisers divide by the deviation of the discounted return so far. They differ in when that return
// starts afresh, and in what the statistics have taken in by then.

func (r *Rollout) newRewardNormalizer() nn.Normalizer {
	if r.Shape.gymnasiumRewards {
		return nn.NewNormalizer(r.Plan, r.Shape.Envs, false) // a wrapper around each environment, with its prior
	}
	return r.Shape.newNormalizer(r.Plan, 1, false)
}

// RewardOps repairs the reported rewards under a guard's alarm, and scales them into those that are learnt from. It
// overwrites scratch, which has a number for each step.
func (r *Rollout) RewardOps(scratch backend.Tensor) []backend.Op {
	var ops []backend.Op
	if r.Estimator != nil {
		ops = append(ops, r.Estimator.Repair())
	}
	clip, discounted := r.dial(&r.Dials.Layout.RewardClip), Finite{scratch, FaultDiscounted}
	switch {
	case r.Shape.gymnasiumRewards:
		return slices.Concat(ops, []backend.Op{r.normalizeAsGymnasium(scratch, clip), r.rewards.Counted(r.Shape.Steps)}, r.Check(discounted))
	case r.Shape.normalizeReward:
		ops = slices.Concat(ops, []backend.Op{r.discount(scratch)}, r.Check(discounted), r.rewards.Track(scratch))
	}
	return append(ops, r.rewards.Freeze(), r.rewards.Apply(r.Repaired, r.Reward, clip))
}

// discount writes the returns that Stable-Baselines3's VecNormalize tracks. Every end of an episode clears the return, after
// its step.
func (r *Rollout) discount(returns backend.Tensor) backend.Op {
	return r.Walk("discount", func(env *backend.Row, loop func(func(trace.Value))) {
		gamma, open := env.Number(r.dial(&r.Dials.Layout.RewardGamma)), env.Var(env.Own(r.openReturns).At(0))
		loop(func(t trace.Value) {
			terminated, truncated := r.Ended(env, t)
			discounted := open.Get().Mul(gamma).Add(env.Column(r.Repaired).Load(t))
			env.Column(returns).Store(t, discounted)
			open.Set(trace.Select(terminated.Or(truncated), trace.Const(0), discounted))
		})
		env.Own(r.openReturns).Set(0, open.Get())
	})
}

// normalizeAsGymnasium is Gymnasium's NormalizeReward. At every step it tracks, and then divides by the deviation of,
//
//	return = return * gamma * (1 - terminated) + reward
//
// So a time limit clears nothing, and a termination clears the return before its own reward, which the next episode inherits.
func (r *Rollout) normalizeAsGymnasium(returns, clip backend.Tensor) backend.Op {
	return r.Walk("normalize rewards", func(env *backend.Row, loop func(func(trace.Value))) {
		gamma, bound, before := env.Number(r.dial(&r.Dials.Layout.RewardGamma)), env.Number(clip), r.rewards.Column(env)
		open, mean, variance := env.Var(env.Own(r.openReturns).At(0)), env.Var(before.Mean), env.Var(before.Variance)
		loop(func(t trace.Value) {
			terminated, _ := r.Ended(env, t)
			reward := env.Column(r.Repaired).Load(t)
			discounted := trace.Select(terminated, trace.Const(0), open.Get()).Mul(gamma).Add(reward)
			sofar := nn.Moments{Count: before.Count.Add(t.To(trace.Float64)), Mean: mean.Get(), Variance: variance.Get()}
			sofar = sofar.Merge(nn.Moments{Count: trace.Const(1), Mean: discounted.To(trace.Float64)})
			env.Column(r.Reward).Store(t, reward.Mul(sofar.Factor()).Clip(bound.Neg(), bound))
			env.Column(returns).Store(t, discounted)
			open.Set(discounted)
			mean.Set(sofar.Mean)
			variance.Set(sofar.Variance)
		})
		env.Own(r.openReturns).Set(0, open.Get())
		r.rewards.SetColumn(env, nn.Moments{Mean: mean.Get(), Variance: variance.Get()})
	})
}

// ScaleReward is a reported reward of the given environment as it is learnt from, within InRounds.
func (r *Rollout) ScaleReward(row *backend.Row, env, reward trace.Value) trace.Value {
	if !r.Shape.gymnasiumRewards { // all environments share the statistics
		env = trace.Integer(0)
	}
	return r.rewards.Scaled(row, env, reward, row.Number(r.dial(&r.Dials.Layout.RewardClip)))
}
