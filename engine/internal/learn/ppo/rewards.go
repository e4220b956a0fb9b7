package ppo

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// Both reward normalisers divide by the deviation of the discounted return so far. They differ in when that return
// starts afresh, and in what the statistics have taken in by then.

func (t *tensors) newRewardNormalizer() nn.Normalizer {
	if t.shape.gymnasiumRewards {
		return nn.NewNormalizer(t.plan, t.shape.envs, false) // a wrapper around each environment, with its prior
	}
	return t.shape.newNormalizer(t.plan, 1, false)
}

// rewardOps turns the repaired rewards into those that PPO learns from.
func (t *tensors) rewardOps() []backend.Op {
	dial := &t.dials.Layout
	clip := t.dial(&dial.RewardClip)
	discount := backend.Discount{
		Rollout: t.rollout, Gamma: t.dial(&dial.RewardGamma), Reward: t.repaired, Running: t.openReturns,
		Returns: t.target, // not needed yet for its own purpose
	}
	if t.shape.gymnasiumRewards {
		return t.gymnasiumRewardOps(discount, clip)
	}
	// As in VecNormalize, every end of an episode clears the return, after its step has been tracked.
	return append(when(t.shape.normalizeReward, discount, t.check(discount.Returns, faultDiscounted), t.rewards.Track(discount.Returns)),
		t.rewards.Freeze(), t.rewards.Apply(t.repaired, t.reward, clip))
}

// gymnasiumRewardOps is Gymnasium's NormalizeReward. At every step it tracks, and then divides by the deviation of,
//
//	return = return * gamma * (1 - terminated) + reward
//
// So a time limit clears nothing, and a termination clears the return before its own reward, which the next episode
// inherits. Discount clears after a step, and so is shown each termination a step early.
func (t *tensors) gymnasiumRewardOps(discount backend.Discount, clip backend.Tensor) []backend.Op {
	envs, samples := t.shape.envs, t.reward.Len
	ends := t.plan.Tensor(backend.Int32, samples+envs) // the last row stays 0
	endingAt := func(steps int, rows backend.Tensor) backend.Rollout {
		return backend.Rollout{Steps: steps, Envs: envs, Terminated: rows, Truncated: rows}
	}
	// A step that pays nothing and discounts nothing comes before the first, for the terminations of that one.
	before := backend.Discount{
		Rollout: endingAt(1, ends.Slice(0, envs)), Gamma: t.dial(&t.dials.Layout.One),
		Reward: t.floats(envs), Returns: t.floats(envs), Running: t.openReturns,
	}
	discount.Rollout = endingAt(t.shape.steps, ends.Slice(envs, samples))
	step := t.plan.Counter()
	return []backend.Op{
		backend.Copy{From: t.rollout.Terminated, To: ends.Slice(0, samples)}, before, discount, t.check(discount.Returns, faultDiscounted),
		backend.Repeat{Counter: step, Times: t.shape.steps, Body: []backend.Op{
			t.rewards.Track(discount.Returns.Each(step, envs)), t.rewards.Freeze(),
			t.rewards.Apply(t.repaired.Each(step, envs), t.reward.Each(step, envs), clip),
		}},
	}
}
