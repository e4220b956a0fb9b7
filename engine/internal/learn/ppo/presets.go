package ppo

import (
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// defaults are Stable-Baselines3's.
const defaults = `
[ppo]
n_steps = 2048
batch_size = 64
n_epochs = 10
learning_rate = 3e-4
lr_schedule = "constant"
gamma = 0.99
gae_lambda = 0.95
clip_range = 0.2
clip_range_schedule = "constant"
clip_range_vf = 0.0
value_loss = "sb3"
ent_coef = 0.0
vf_coef = 0.5
max_grad_norm = 0.5
target_kl = 0.0
normalize_advantage = true
sample_weighting = "none"
`

const (
	// VecNormalize has a discount of its own, whatever the learner's.
	stableBaselines = "env.reward_gamma = 0.99"

	cleanRL = `
env.reward_normalizer = "gymnasium"
ppo.lr_schedule = "linear"
ppo.clip_range_vf = 0.2
ppo.value_loss = "cleanrl"
`
	cleanRLContinuous = cleanRL + `
env.normalize_obs = true
env.normalize_reward = true
`
	cleanRLDiscrete = cleanRL + `
env.n_envs = 4
ppo.n_steps = 128
ppo.batch_size = 128
ppo.n_epochs = 4
ppo.learning_rate = 2.5e-4
ppo.ent_coef = 0.01
`
)

func preset(c *config.Config, t *task.Task) string {
	switch {
	case c.Preset == "tuned" && t.Hosted != nil:
		return tunedFor(*t.Hosted)
	case c.Preset == "tuned" && t.Script != nil:
		return tunedForScript(t.Spaces())
	case c.Preset == "tuned":
		return t.Tuned[c.Algorithm]
	case c.Preset == "sb3":
		return stableBaselines
	case t.Spaces().Action.Type == host.Box:
		return cleanRLContinuous
	}
	return cleanRLDiscrete
}

// manyJoints is the count of continuous actions from which noise over each one's whole range only makes a robot thrash.
const manyJoints = 4

// tunedFor is the preset "tuned" for a user's own environment, of which only the spaces are known. It keeps one
// environment, since some allow no second, and a constant learning rate, so that a run can be lengthened.
// docs/gymnasium.md has what it reaches.
func tunedFor(spaces host.Spaces) string {
	text := learn.Normalizers(spaces)
	if spaces.Action.Type != host.Box {
		// Once all rewards are equal, normalised advantages are the critic's noise, and one update on them can undo a policy.
		return text + "ppo.n_steps = 512\nppo.ent_coef = 0.01\nppo.target_kl = 0.02\n"
	}
	text += "env.rescale_actions = true\n"
	if spaces.Action.Columns() >= manyJoints {
		// A narrow policy of many numbers moves far with each step of Adam, so it takes fewer, as the built-in robots do.
		text += "network.log_std_init = -1.0\nppo.batch_size = 256\nppo.n_epochs = 5\n"
	}
	return text
}

// tunedForScript is for a user's environment whose steps are cheap. Sixteen of them fill a vector.
func tunedForScript(spaces host.Spaces) string {
	text := learn.Normalizers(spaces) + "env.n_envs = 16\nppo.n_steps = 128\nppo.batch_size = 256\nppo.n_epochs = 5\nppo.learning_rate = 1e-3\n"
	if spaces.Action.Type != host.Box {
		return text + "ppo.ent_coef = 0.01\nppo.target_kl = 0.02\n"
	}
	text += "env.rescale_actions = true\n"
	if spaces.Action.Columns() >= manyJoints {
		text += "network.log_std_init = -1.0\n"
	}
	return text
}
