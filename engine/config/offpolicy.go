package config

// OffPolicy is the keys that every learner with a replay buffer has in its table.
type OffPolicy struct {
	LearningRate   float64 `toml:"learning_rate"`
	LRSchedule     string  `toml:"lr_schedule"` // "constant", "linear" or "cosine"
	BufferSize     int     `toml:"buffer_size"`
	LearningStarts int64   `toml:"learning_starts"`
	BatchSize      int     `toml:"batch_size"`
	Tau            float64 `toml:"tau"`
	Gamma          float64 `toml:"gamma"`
	TrainFreq      int     `toml:"train_freq"`
	GradientSteps  int     `toml:"gradient_steps"` // -1 is one for each step collected
	NSteps         int     `toml:"n_steps"`
	IterationSteps int     `toml:"iteration_steps"`
}

// SAC is the [sac] table.
type SAC struct {
	OffPolicy
	EntCoef              *float64 `toml:"ent_coef"` // nil is "auto"
	InitialEntCoef       float64  `toml:"initial_ent_coef"`
	TargetEntropy        *float64 `toml:"target_entropy"` // nil is "auto"
	TargetUpdateInterval int      `toml:"target_update_interval"`
}

// TD3 is the [td3] table.
type TD3 struct {
	OffPolicy
	PolicyDelay       int     `toml:"policy_delay"`
	TargetPolicyNoise float64 `toml:"target_policy_noise"`
	TargetNoiseClip   float64 `toml:"target_noise_clip"`
	ActionNoise       string  `toml:"action_noise"` // "none", "normal" or "ornstein-uhlenbeck"
	ActionNoiseSigma  float64 `toml:"action_noise_sigma"`
}

// DQN is the [dqn] table.
type DQN struct {
	OffPolicy
	TargetUpdateInterval  int     `toml:"target_update_interval"`
	ExplorationFraction   float64 `toml:"exploration_fraction"`
	ExplorationInitialEps float64 `toml:"exploration_initial_eps"`
	ExplorationFinalEps   float64 `toml:"exploration_final_eps"`
	MaxGradNorm           float64 `toml:"max_grad_norm"`
	Double                bool    `toml:"double"`
}
