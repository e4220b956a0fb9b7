package planar

// The "tuned" presets. docs/environments.md has what they reach, and how long they take.
var (
	halfCheetahTuned = map[string]string{
		"ppo": sharedPPO + `
steps = 2_000_000
env.n_envs = 32
network.log_std_init = -1.0
ppo.n_steps = 64
ppo.learning_rate = 6e-4
ppo.gamma = 0.98
ppo.gae_lambda = 0.9
`,
		"sac": sharedSAC + `
steps = 3_000_000
env.n_envs = 16
sac.tau = 0.01
`,
		"td3": sharedTD3 + `
steps = 3_000_000
td3.tau = 0.03
td3.action_noise_sigma = 0.2
`,
	}
	hopperTuned = map[string]string{
		"ppo": sharedPPO + `
steps = 2_500_000
env.n_envs = 16
network.log_std_init = -0.2
ppo.n_steps = 256
ppo.learning_rate = 4e-4
ppo.gamma = 0.993
ppo.gae_lambda = 0.97
`,
		"sac": balancingSAC + "steps = 1_500_000",
		"td3": balancingTD3,
	}
	walkerTuned = map[string]string{
		"ppo": sharedPPO + `
steps = 2_000_000
env.n_envs = 32
network.log_std_init = -0.7
ppo.n_steps = 128
ppo.learning_rate = 5e-4
`,
		"sac": balancingSAC + "steps = 3_000_000",
		"td3": balancingTD3,
	}
)

const (
	sharedPPO = `
env.normalize_obs = true
env.normalize_reward = true
ppo.batch_size = 256
ppo.n_epochs = 5
ppo.lr_schedule = "linear"
`
	// Steps are cheap here, so one update follows a step of many environments.
	sharedOffPolicy = `
env.normalize_obs = true
network.hidden = [128, 128]
`
	sharedSAC = sharedOffPolicy + `
sac.learning_rate = 1e-3
sac.buffer_size = 500_000
sac.learning_starts = 10_000
`
	sharedTD3 = sharedOffPolicy + `
env.n_envs = 32
td3.lr_schedule = "linear"
td3.buffer_size = 500_000
td3.learning_starts = 20_000
td3.batch_size = 128
td3.action_noise = "normal"
`
	// A robot that can fall learns of that sooner from sums of several rewards.
	balancingSAC = sharedSAC + `
env.n_envs = 32
sac.lr_schedule = "linear"
sac.batch_size = 128
sac.tau = 0.02
sac.n_steps = 5
sac.initial_ent_coef = 0.2
`
	balancingTD3 = sharedTD3 + `
steps = 3_000_000
td3.tau = 0.05
td3.n_steps = 5
td3.action_noise_sigma = 0.3
`
)
