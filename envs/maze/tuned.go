package maze

// The "tuned" presets. docs/mazes.md has what they reach, and how long they take.
const (
	sharedPPO = `
env.n_envs = 64
env.normalize_reward = true
ppo.n_steps = 64
ppo.batch_size = 512
ppo.n_epochs = 3
ppo.learning_rate = 2e-3
ppo.lr_schedule = "linear"
ppo.gamma = 0.97
`
	sharedDQN = `
env.n_envs = 16
dqn.train_freq = 1
dqn.learning_starts = 1000
dqn.batch_size = 128
dqn.learning_rate = 3e-3
dqn.lr_schedule = "linear"
dqn.gamma = 0.9
dqn.n_steps = 3
dqn.target_update_interval = 2000
dqn.exploration_fraction = 0.3
dqn.double = true
`
)

var (
	staticTuned  = map[string]string{"ppo": sharedPPO + "steps = 200_000", "dqn": sharedDQN + "steps = 100_000"}
	dynamicTuned = map[string]string{
		"ppo": sharedPPO + "steps = 2_500_000\neval.episodes = 500", "dqn": sharedDQN + "steps = 500_000\neval.episodes = 500",
	}
)
