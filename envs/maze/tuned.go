package maze

// The "tuned" presets. docs/mazes.md has what they reach, and how long they take.
const (
	sharedTuned = `
env.n_envs = 64
env.normalize_reward = true
ppo.n_steps = 64
ppo.batch_size = 512
ppo.n_epochs = 3
ppo.learning_rate = 2e-3
ppo.lr_schedule = "linear"
ppo.gamma = 0.97
`
	staticTuned = sharedTuned + `
steps = 200_000
`
	dynamicTuned = sharedTuned + `
steps = 2_500_000
eval.episodes = 500
`
)
