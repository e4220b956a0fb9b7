package collect

import (
	"github.com/rltrain/rltrain/backend"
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
	if r.Estimator == nil {
		return r.scalingOps(scratch)
	}
	return append(r.Estimator.RepairOps(), r.scalingOps(scratch)...)
}

func (r *Rollout) scalingOps(scratch backend.Tensor) []backend.Op {
	dial := r.Dials.Layout
	clip := r.dial(&dial.RewardClip)
	discount := backend.Discount{
		Rollout: r.Ends, Gamma: r.dial(&dial.RewardGamma), Reward: r.Repaired, Running: r.openReturns, Returns: scratch,
	}
	if r.Shape.gymnasiumRewards {
		return r.gymnasiumRewardOps(discount, clip)
	}
	// As in VecNormalize, every end of an episode clears the return, after its step has been tracked.
	return append(When(r.Shape.normalizeReward, discount, r.Check(discount.Returns, FaultDiscounted), r.rewards.Track(discount.Returns)),
		r.rewards.Freeze(), r.rewards.Apply(r.Repaired, r.Reward, clip))
}

// gymnasiumRewardOps is Gymnasium's NormalizeReward. At every step it tracks, and then divides by the deviation of,
//
//	return = return * gamma * (1 - terminated) + reward
//
// So a time limit clears nothing, and a termination clears the return before its own reward, which the next episode
// inherits. Discount clears after a step, and so is shown each termination a step early.
func (r *Rollout) gymnasiumRewardOps(discount backend.Discount, clip backend.Tensor) []backend.Op {
	envs, samples := r.Shape.Envs, r.Reward.Len
	ends := r.Plan.Tensor(backend.Int32, samples+envs) // the last row stays 0
	endingAt := func(steps int, rows backend.Tensor) backend.EpisodeEnds {
		return backend.EpisodeEnds{Steps: steps, Envs: envs, Terminated: rows, Truncated: rows}
	}
	// A step that pays nothing and discounts nothing comes before the first, for the terminations of that one.
	before := backend.Discount{
		Rollout: endingAt(1, ends.Slice(0, envs)), Gamma: r.dial(&r.Dials.Layout.One),
		Reward: r.floats(envs), Returns: r.floats(envs), Running: r.openReturns,
	}
	discount.Rollout = endingAt(r.Shape.Steps, ends.Slice(envs, samples))
	step := r.Plan.Counter()
	return []backend.Op{
		backend.Copy{From: r.Ends.Terminated, To: ends.Slice(0, samples)}, before, discount, r.Check(discount.Returns, FaultDiscounted),
		backend.Repeat{Counter: step, Times: r.Shape.Steps, Body: []backend.Op{
			r.rewards.Track(discount.Returns.Each(step, envs)), r.rewards.Freeze(),
			r.rewards.Apply(r.Repaired.Each(step, envs), r.Reward.Each(step, envs), clip),
		}},
	}
}
