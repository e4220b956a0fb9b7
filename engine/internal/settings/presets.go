package settings

import (
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// defaults lies under every preset. Its keys of PPO and of the network are Stable-Baselines3's.
const defaults = `
preset = "tuned"
seed = 1
seeds = 1
steps = 1_000_000
backend = "auto"
threads = 0
algorithm = "ppo"

[env]
id = "CartPole-v1"
n_envs = 1
normalize_obs = false
normalize_reward = false
clip_obs = 10.0
clip_reward = 10.0
reward_normalizer = "sb3"
reward_gamma = 0.0
rescale_actions = false
curriculum = false
action_mask = "auto"
seed_bits = 31

[network]
hidden = [64, 64]
activation = "tanh"
ortho_init = true
log_std_init = 0.0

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

[q]
episodes = 100
alpha = 0.05
gamma = 0.9
epsilon = 1.0
epsilon_min = 0.3
epsilon_decay = 0.999

[eval]
episodes = 10
every = 0
metric = "return"
minimize = false
stop_at = "none"
seed = "none"

[checkpoint]
every = "60s"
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

// presetFile is what a preset lays over the defaults.
func presetFile(c *config.Config, t *task.Task, untuned bool) *File {
	name, text := c.Preset, ""
	switch {
	case c.Tabular():
		text = t.Tabular
	case name == "tuned" && t.Hosted != nil && !untuned:
		text = tunedFor(*t.Hosted)
	case name == "tuned":
		text = t.Tuned
	case name == "sb3":
		text = stableBaselines
	case name == "cleanrl" && t.Spaces().Action.Type != host.Box:
		text = cleanRLDiscrete
	case name == "cleanrl":
		text = cleanRLContinuous
	}
	return &File{Name: "preset " + name, Data: []byte(text)}
}
