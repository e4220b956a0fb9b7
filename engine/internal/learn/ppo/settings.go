package ppo

import (
	"math"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
)

var ownSettings = learn.Settings{
	Table: "ppo", Keys: keysOf, Defaults: defaults, Preset: preset,
	LengthKey: "steps", Scheduled: scheduled,
	Unread: func(c *config.Config) []learn.Unread {
		return learn.RegulatorKeys(c, "reflection", "replay_batch", "replay_pool", "visit_damping")
	},
	Headline:   []string{"ppo.n_steps", "ppo.batch_size", "ppo.n_epochs", "ppo.learning_rate"},
	CriticKeys: []string{"ppo.gamma"},
	Hints: []learn.Hint{
		{Names: "num_steps", Answer: "use ppo.n_steps"},
		{Names: "num_minibatches nminibatches", Answer: "use ppo.n_minibatches"},
		{Names: "minibatch_size", Answer: "use ppo.batch_size"},
		{Names: "update_epochs noptepochs epochs", Answer: "use ppo.n_epochs"},
		{Names: "lr", Answer: "use ppo.learning_rate"},
		{Names: "anneal_lr", Answer: `use ppo.lr_schedule = "linear"`},
		{Names: "lam lambda", Answer: "use ppo.gae_lambda"},
		{Names: "clip_coef cliprange", Answer: "use ppo.clip_range"},
		{Names: "clip_vloss", Answer: `use ppo.clip_range_vf, with ppo.value_loss = "cleanrl"`},
		{Names: "norm_adv", Answer: "use ppo.normalize_advantage"},
	},
	Settle: settleSizes,
}

// maxRollout keeps every count that a device holds within an int32.
const maxRollout = 1 << 30

const minibatchesKey = "ppo.n_minibatches"

func keysOf(c *config.Config) []learn.Key {
	p := &c.PPO
	return []learn.Key{
		{Name: "ppo.n_steps", Value: &p.NSteps, Low: 1, High: maxRollout},
		{Name: "ppo.batch_size", Value: &p.BatchSize, Low: 1, High: learn.MaxSteps},
		{Name: minibatchesKey, Instead: "ppo.batch_size", Low: 1, High: maxRollout},
		{Name: "ppo.n_epochs", Value: &p.NEpochs, Low: 1, High: 10_000},
		{Name: "ppo.learning_rate", Value: &p.LearningRate, High: learn.Unbounded},
		{Name: "ppo.lr_schedule", Value: &p.LRSchedule, Choices: cohort.Schedules},
		{Name: "ppo.gamma", Value: &p.Gamma, High: 1},
		{Name: "ppo.gae_lambda", Value: &p.GAELambda, High: 1},
		{Name: "ppo.clip_range", Value: &p.ClipRange, Positive: true},
		{Name: "ppo.clip_range_schedule", Value: &p.ClipRangeSchedule, Choices: cohort.Schedules},
		{Name: "ppo.clip_range_vf", Value: &p.ClipRangeVF, High: learn.Unbounded},
		{Name: "ppo.value_loss", Value: &p.ValueLoss, Choices: []string{"sb3", "cleanrl"}},
		{Name: "ppo.ent_coef", Value: &p.EntCoef, High: learn.Unbounded},
		{Name: "ppo.vf_coef", Value: &p.VFCoef, High: learn.Unbounded},
		{Name: "ppo.max_grad_norm", Value: &p.MaxGradNorm, Positive: true},
		{Name: "ppo.target_kl", Value: &p.TargetKL, High: learn.Unbounded},
		{Name: "ppo.normalize_advantage", Value: &p.NormalizeAdvantage},
		{Name: "ppo.sample_weighting", Value: &p.SampleWeighting, Choices: []string{"none", "td-variance"}},
	}
}

func scheduled(c *config.Config) string {
	switch {
	case c.PPO.LRSchedule != "constant":
		return "ppo.lr_schedule"
	case c.PPO.ClipRangeSchedule != "constant":
		return "ppo.clip_range_schedule"
	}
	return ""
}

// settleSizes settles the size of a minibatch, and applies the rules that span keys.
func settleSizes(c *config.Config, given map[string]int64) *learn.Refusal {
	const rolloutKeys = "ppo.n_steps env.n_envs"
	if rollout := int64(c.Env.NEnvs) * int64(c.PPO.NSteps); rollout > maxRollout {
		return learn.Refuse(rolloutKeys, "env.n_envs * ppo.n_steps is a rollout of %d steps, too large to hold in memory: the limit is %d", rollout, maxRollout)
	}
	if iterationsOf(c) > math.MaxInt32 {
		return learn.Refuse("steps "+rolloutKeys, "steps / (env.n_envs * ppo.n_steps) is %d iterations, and the limit is %d", iterationsOf(c), math.MaxInt32)
	}

	size, sizeKey := rolloutSize(c), "ppo.batch_size"
	if minibatches := int(given[minibatchesKey]); minibatches > 0 {
		c.PPO.BatchSize, sizeKey = (size-1)/minibatches+1, minibatchesKey
		if minibatches > size {
			return learn.Refuse(sizeKey, "%d is more than the %d steps of a rollout (env.n_envs * ppo.n_steps)", minibatches, size)
		}
	}
	c.PPO.BatchSize = min(c.PPO.BatchSize, size)

	const remedy = "one sample has no deviation for ppo.normalize_advantage to divide by; use at least 2, or turn that off"
	switch {
	case c.PPO.NormalizeAdvantage && size == 1:
		return learn.Refuse(rolloutKeys, "a rollout (env.n_envs * ppo.n_steps) of %s", remedy)
	case c.PPO.NormalizeAdvantage && c.PPO.BatchSize == 1:
		return learn.Refuse(sizeKey, "a minibatch of %s", remedy)
	}
	return nil
}
