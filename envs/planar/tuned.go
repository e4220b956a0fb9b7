package planar

// The "tuned" presets. docs/environments.md has what they reach, and how long they take.
const (
	sharedTuned = `
env.normalize_obs = true
env.normalize_reward = true
ppo.batch_size = 256
ppo.n_epochs = 5
ppo.lr_schedule = "linear"
`
	halfCheetahTuned = sharedTuned + `
steps = 2_000_000
env.n_envs = 32
network.log_std_init = -1.0
ppo.n_steps = 64
ppo.learning_rate = 6e-4
ppo.gamma = 0.98
ppo.gae_lambda = 0.9
`
	hopperTuned = sharedTuned + `
steps = 2_500_000
env.n_envs = 16
network.log_std_init = -0.2
ppo.n_steps = 256
ppo.learning_rate = 4e-4
ppo.gamma = 0.993
ppo.gae_lambda = 0.97
`
	walkerTuned = sharedTuned + `
steps = 2_000_000
env.n_envs = 32
network.log_std_init = -0.7
ppo.n_steps = 128
ppo.learning_rate = 5e-4
`
)
