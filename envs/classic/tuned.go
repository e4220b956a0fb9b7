package classic

// The "tuned" presets. docs/environments.md has what they reach, and how long they take.
const (
	cartPoleTuned = `
steps = 150_000
env.n_envs = 16
env.normalize_reward = true

[ppo]
n_steps = 64
batch_size = 256
learning_rate = 1e-3
lr_schedule = "linear"
`
	acrobotTuned = `
steps = 600_000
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
n_steps = 64
batch_size = 256
n_epochs = 4
learning_rate = 2e-3
lr_schedule = "linear"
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
env.normalize_reward = true

[ppo]
n_steps = 128
batch_size = 128
learning_rate = 1e-3
lr_schedule = "linear"
gamma = 0.95
`
)
