package classic

// The "tuned" presets. docs/environments.md has what they reach, and how long they take.
const (
	cartPoleTuned = `
steps = 200_000
env.n_envs = 16

[ppo]
n_steps = 64
batch_size = 256
learning_rate = 1e-3
lr_schedule = "linear"
gamma = 0.98
gae_lambda = 0.8
`
	acrobotTuned = `
steps = 300_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 256
n_epochs = 4
learning_rate = 1e-3
lr_schedule = "linear"
`
	mountainCarTuned = `
steps = 1_000_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 16
n_epochs = 4
gae_lambda = 0.98
`
	mountainCarContinuousTuned = `
steps = 300_000
env.n_envs = 16
env.normalize_obs = true
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 256
gamma = 0.999
`
	pendulumTuned = `
steps = 300_000
env.n_envs = 16

[ppo]
n_steps = 128
batch_size = 128
learning_rate = 1e-3
gamma = 0.9
`
)
