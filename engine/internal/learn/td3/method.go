package td3

import (
	"math"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/nn"
)

// Algorithm is TD3 as the engine sees it.
var Algorithm = method.Algorithm()

var method = offpolicy.Method[dials]{
	Name: "td3", Title: "TD3", Head: nn.Squashed, Launches: 31, NewRule: newRule,
	Passes: func(c *config.Config) (actor, critic float64) {
		share := 1 / float64(c.TD3.PolicyDelay)
		return 1 + 3*share, 8 + 2*share
	},
	Keys: func(c *config.Config) *config.OffPolicy { return &c.TD3.OffPolicy },
	Settings: offpolicy.Settings{
		Keys: keysOf, Defaults: defaults, Network: "[400, 300]", Tuned: tuned, CannotExplore: cannotExplore, Unread: unread,
		Hints: []learn.Hint{
			{Names: "noise_type", Answer: "use td3.action_noise"},
			{Names: "noise_std exploration_noise", Answer: `use td3.action_noise_sigma, with td3.action_noise = "normal" or "ornstein-uhlenbeck"`},
			{Names: "policy_frequency", Answer: "use td3.policy_delay"},
			{Names: "policy_noise", Answer: "use td3.target_policy_noise"},
			{Names: "noise_clip", Answer: "use td3.target_noise_clip"},
		},
	},
	Columns: []learn.Column{
		{Key: "actor_loss", Figure: offpolicy.ActorLoss, Tag: "train/actor_loss"},
		{Key: "critic_loss", Figure: offpolicy.ValueLoss, Tag: "train/critic_loss"},
	},
	Charts: []learn.Chart{
		{File: "losses", Title: "Losses", Caption: "Means over an iteration's updates.", Panels: []learn.Panel{
			{Label: "Actor loss", Key: "actor_loss"}, {Label: "Critic loss", Key: "critic_loss", Log: true}, {Label: "Value of an action", Key: "q_value"},
		}},
	},
}

type dials struct {
	PolicyDelay             float64
	TargetSigma, TargetClip float32
	NoiseKept, NoiseSigma   float32
}

// The pull and the time step that Stable-Baselines3 gives an Ornstein-Uhlenbeck process.
const theta, dt = 0.15, 0.01

// Steer lets the regulators scale the exploration's noise.
func (rule) Steer(s *cohort.Seed, all *offpolicy.Dials[dials]) {
	c, d := &s.Config.TD3, &all.Own
	*d = dials{PolicyDelay: float64(c.PolicyDelay), TargetSigma: float32(c.TargetPolicyNoise), TargetClip: float32(c.TargetNoiseClip)}
	sigma := c.ActionNoiseSigma
	if level := s.Held.Exploration; !math.IsNaN(level) {
		sigma *= level
	}
	switch c.ActionNoise {
	case "normal":
		d.NoiseSigma = float32(sigma)
	case "ornstein-uhlenbeck":
		d.NoiseKept, d.NoiseSigma = 1-theta*dt, float32(sigma*math.Sqrt(dt))
	}
}

func cannotExplore(c *config.Config) (key, reason string) {
	if c.TD3.ActionNoise == "none" {
		return "td3.action_noise", `the action noise, and td3.action_noise is "none"; set it to "normal"`
	}
	return "", ""
}

// defaults are Stable-Baselines3's, and the paper's deviation of the noise.
const defaults = `
learning_rate = 1e-3
batch_size = 256
tau = 0.005
train_freq = 1
gradient_steps = 1
policy_delay = 2
target_policy_noise = 0.2
target_noise_clip = 0.5
action_noise = "none"
action_noise_sigma = 0.1
`

func keysOf(c *config.Config) []learn.Key {
	k := &c.TD3
	return []learn.Key{
		{Name: "td3.policy_delay", Value: &k.PolicyDelay, Low: 1, High: offpolicy.MaxCount},
		{Name: "td3.target_policy_noise", Value: &k.TargetPolicyNoise, High: 1000},
		{Name: "td3.target_noise_clip", Value: &k.TargetNoiseClip, High: 1000},
		{Name: "td3.action_noise", Value: &k.ActionNoise, Choices: []string{"none", "normal", "ornstein-uhlenbeck"}},
		{Name: "td3.action_noise_sigma", Value: &k.ActionNoiseSigma, High: 1000},
	}
}

func unread(c *config.Config) []learn.Unread {
	if c.TD3.ActionNoise != "none" {
		return nil
	}
	return []learn.Unread{{Key: "td3.action_noise_sigma", Cause: "td3.action_noise", Reason: `while td3.action_noise is "none"`}}
}

// tuned is for normalised rewards. docs/learners.md has what it reaches.
const tuned = `
network.hidden = [256, 256]
td3.tau = 0.02
td3.action_noise = "normal"
td3.action_noise_sigma = 0.2
`
