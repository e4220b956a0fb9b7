// Package config holds the settings of a training run. Each field is the TOML key in its tag, and docs/config.md
// describes them all.
package config

import (
	"maps"
	"math"
	"time"
)

// Config is every setting of a run, resolved: no preset is left to apply, and choices are in their canonical spelling.
type Config struct {
	Preset     string      `toml:"preset"`
	Seed       int64       `toml:"seed"`  // the first
	Seeds      int         `toml:"seeds"` // how many
	Steps      int64       `toml:"steps"` // per seed; training rounds it up to whole iterations
	Backend    string      `toml:"backend"`
	Threads    int         `toml:"threads"`   // 0 is every usable core
	Algorithm  string      `toml:"algorithm"` // "ppo", "sac", "td3", "dqn" or "q-learning"
	InitFrom   string      `toml:"init_from"` // the run directory whose policy training starts from, if any
	Env        Env         `toml:"env"`
	Network    Network     `toml:"network"`
	PPO        PPO         `toml:"ppo"`
	SAC        SAC         `toml:"sac"`
	TD3        TD3         `toml:"td3"`
	DQN        DQN         `toml:"dqn"`
	Q          Q           `toml:"q"`
	Regulators []Regulator `toml:"regulator"`
	Eval       Eval        `toml:"eval"`
	Checkpoint Checkpoint  `toml:"checkpoint"`

	// Defaults is no setting. It is nil in a config that is built by hand.
	Defaults *Defaults `toml:"-" json:"-"`
}

// Defaults is rltrain's own record of which settings nobody chose. Programs neither read nor change it.
type Defaults struct {
	Basis Basis
	// Values holds, by key and as TOML, the settings that were the preset's when the config was resolved.
	Values map[string]string
	// Named lists the keys that were written out, whatever their values.
	Named []string
	// Stored is whether the values are those that a stored run began with, which today's preset may no longer give.
	Stored bool
	// CarriedLimit is whether the time limit among the values was a choice in the run that this one started from.
	CarriedLimit bool
	// LeastLimit is the time limit that a run stored without env.seed_bits would have had by default.
	LeastLimit int
}

// Basis is all that a preset's values depend on.
type Basis struct{ Preset, Algorithm, ID, Spaces string }

// Env is the [env] table.
type Env struct {
	ID               string         `toml:"id"`
	NEnvs            int            `toml:"n_envs"`
	MaxEpisodeSteps  int            `toml:"max_episode_steps"`
	NormalizeObs     bool           `toml:"normalize_obs"`
	NormalizeReward  bool           `toml:"normalize_reward"`
	ClipObs          float64        `toml:"clip_obs"`
	ClipReward       float64        `toml:"clip_reward"`
	RewardNormalizer string         `toml:"reward_normalizer"` // "sb3" or "gymnasium"
	RewardGamma      float64        `toml:"reward_gamma"`      // the reward normaliser's discount; 0 is the learner's gamma
	RescaleActions   bool           `toml:"rescale_actions"`
	Curriculum       bool           `toml:"curriculum"` // whether the environment is told how far training has come
	Options          map[string]any `toml:"options"`
	Corruption       *Corruption    `toml:"corruption"` // nil is none

	// FrameStack is how many of the latest observations the policy sees. 0 is 1.
	FrameStack int `toml:"frame_stack"`
	// CriticOnly lists the keys of a Dict observation that the actor does not see.
	CriticOnly []string `toml:"critic_only"`

	// Spaces records what an environment that is not built in observes and does, as JSON. It is filled in by asking the
	// environment, so that a run can be read and exported without it.
	Spaces string `toml:"spaces"`
	// Timeout is how long a gym: environment may take to answer. At 0 it may take for ever.
	Timeout time.Duration `toml:"timeout"`
	// ActionMask is where a gym: environment has its mask: "auto", "info", "method", "observation" or "none".
	ActionMask string `toml:"action_mask"`
	// SeedBits is the size of the seeds that a gym: environment is given: 31, which fits a C int, or 32.
	SeedBits int `toml:"seed_bits"`

	// Script is no setting. It is set when a config of a script is loaded, and ID is then that file's name without its folder.
	Script *Script `toml:"-" json:"-"`
}

// Script is rltrain's own record of a script's files. Programs neither read nor change it.
type Script struct {
	// Source reads the files, and keeps their bytes and what they were compiled to.
	Source any
	// Digests has, by name, those of the script and of the files that it reads in training and in evaluation.
	Digests map[string]string
	// Loaded is whether the script has run. Until then the config's record of its spaces stands for it.
	Loaded bool
	// Shared, unless it is empty, is a folder with the same files, to which a run's copy may link.
	Shared string
}

// Corruption is the [env.corruption] table.
type Corruption struct {
	Kind             string     `toml:"kind"` // "uniform", "gaussian", "flip", "drop" or "spike"
	Probability      float64    `toml:"probability"`
	FinalProbability float64    `toml:"final_probability"`
	Scale            float64    `toml:"scale"`
	Window           [2]float64 `toml:"window"`
}

// Network is the [network] table.
type Network struct {
	Hidden     []int   `toml:"hidden"`
	Activation string  `toml:"activation"` // "tanh", "relu", "elu" or "silu"
	OrthoInit  bool    `toml:"ortho_init"`
	LogStdInit float64 `toml:"log_std_init"`

	// CriticHidden is the critic's layers. Nil follows Hidden, and an empty list is a linear critic.
	CriticHidden []int `toml:"critic_hidden"`
	// LayerNorm normalises each hidden layer's product, before the activation.
	LayerNorm bool `toml:"layer_norm"`
	// Precision is that of the products' operands in training: "float32", which "" stands for, or "bf16".
	Precision string `toml:"precision"`
}

// PPO is the [ppo] table.
type PPO struct {
	NSteps             int     `toml:"n_steps"`
	BatchSize          int     `toml:"batch_size"` // n_minibatches resolves to it
	NEpochs            int     `toml:"n_epochs"`
	LearningRate       float64 `toml:"learning_rate"`
	LRSchedule         string  `toml:"lr_schedule"` // "constant", "linear" or "cosine"
	Gamma              float64 `toml:"gamma"`
	GAELambda          float64 `toml:"gae_lambda"`
	ClipRange          float64 `toml:"clip_range"`
	ClipRangeSchedule  string  `toml:"clip_range_schedule"`
	ClipRangeVF        float64 `toml:"clip_range_vf"`
	ValueLoss          string  `toml:"value_loss"` // "sb3" or "cleanrl"
	EntCoef            float64 `toml:"ent_coef"`
	VFCoef             float64 `toml:"vf_coef"`
	MaxGradNorm        float64 `toml:"max_grad_norm"`
	TargetKL           float64 `toml:"target_kl"`
	NormalizeAdvantage bool    `toml:"normalize_advantage"`
	SampleWeighting    string  `toml:"sample_weighting"` // "none" or "td-variance"
}

// Q is the [q] table, for Q-learning.
type Q struct {
	Episodes     int64   `toml:"episodes"`
	Alpha        float64 `toml:"alpha"`
	Gamma        float64 `toml:"gamma"`
	Epsilon      float64 `toml:"epsilon"`
	EpsilonMin   float64 `toml:"epsilon_min"`
	EpsilonDecay float64 `toml:"epsilon_decay"`
}

// Regulator is one [[regulator]] table.
type Regulator struct {
	Kind string
	// Settings holds the table's other keys.
	Settings map[string]any
}

// Eval is the [eval] table.
type Eval struct {
	Episodes int   `toml:"episodes"`
	Every    int64 `toml:"every"`
	// Metric is what policies are judged by: "return", "success_rate", "info/NAME" or "final/NAME". Empty is "return".
	Metric   string `toml:"metric"`
	Minimize bool   `toml:"minimize"`
	// StopAt, unless it is nil, finishes a seed at the first evaluation whose metric reaches it.
	StopAt *float64 `toml:"stop_at"`
	// Seed, unless it is nil, gives every seed the same episodes.
	Seed *int64 `toml:"seed"`
	// Options holds those of the environment's options that differ in evaluation.
	Options map[string]any `toml:"options"`
}

// Better is whether one value of the metric beats another. Any number beats NaN, which stands for no value.
func (e *Eval) Better(value, other float64) bool {
	if math.IsNaN(value) {
		return false
	}
	return math.IsNaN(other) || e.Minimize && value < other || !e.Minimize && value > other
}

// EpisodeSeed is what the episodes that evaluate a seed are drawn from.
func (e *Eval) EpisodeSeed(seed int64) int64 {
	if e.Seed != nil {
		return *e.Seed
	}
	return seed
}

// Checkpoint is the [checkpoint] table.
type Checkpoint struct {
	Every time.Duration `toml:"every"`
}

// EvalEnv is the environment as evaluation plays it: with Eval.Options laid over its own, and without corruption.
func (c *Config) EvalEnv() Env {
	env := c.Env
	env.Options, env.Corruption = overlay(env.Options, c.Eval.Options), nil
	return env
}

// overlay merges tables key by key, and changes neither.
func overlay(below, above map[string]any) map[string]any {
	merged := make(map[string]any, len(below))
	maps.Copy(merged, below)
	for name, value := range above {
		if table, isTable := value.(map[string]any); isTable {
			under, _ := merged[name].(map[string]any)
			value = overlay(under, table)
		}
		merged[name] = value
	}
	return merged
}
