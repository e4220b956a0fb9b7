package sac

import (
	"math"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/nn"
)

// Algorithm is SAC as the engine sees it.
var Algorithm = method.Algorithm()

var method = offpolicy.Method[dials]{
	Name: "sac", Title: "SAC", Head: nn.SquashedGaussian, Launches: 38,
	NewRule:     func(l *offpolicy.Learner[dials]) offpolicy.Rule[dials] { return rule{l} },
	Sample:      sample,
	Temperature: firstTemperature,
	Passes:      func(*config.Config) (actor, critic float64) { return 4, 12 },
	Keys:        func(c *config.Config) *config.OffPolicy { return &c.SAC.OffPolicy },
	Settings: offpolicy.Settings{
		Keys: keysOf, Defaults: defaults, Network: "[256, 256]", Tuned: tuned, CannotExplore: cannotExplore, Unread: unread,
		Hints: []learn.Hint{
			{Names: "alpha autotune", Answer: `use sac.ent_coef, which is a number or "auto"`},
			{Names: "action_noise noise_type noise_std", Answer: "sac explores by its own samples, and takes no action noise; leave it out, or use --algorithm td3"},
			{Names: "target_network_frequency", Answer: "use sac.target_update_interval"},
		},
	},
	Columns: []learn.Column{
		{Key: "actor_loss", Figure: offpolicy.ActorLoss, Tag: "train/actor_loss"},
		{Key: "critic_loss", Figure: offpolicy.ValueLoss, Tag: "train/critic_loss"},
		{Key: "ent_coef", Figure: temperature, Tag: "train/ent_coef"},
		{Key: "ent_coef_loss", Figure: temperatureLoss, Tag: "train/ent_coef_loss"},
		{Key: "entropy", Figure: offpolicy.Entropy, Tag: "train/entropy"},
	},
	Charts: []learn.Chart{
		{File: "losses", Title: "Losses", Caption: "Means over an iteration's updates.", Panels: []learn.Panel{
			{Label: "Actor loss", Key: "actor_loss"}, {Label: "Critic loss", Key: "critic_loss", Log: true}, {Label: "Value of an action", Key: "q_value"},
		}},
		{File: "exploration", Title: "Exploration", Caption: "The policy's entropy, and its weight beside the rewards.", Panels: []learn.Panel{
			{Label: "Entropy", Key: "entropy"}, {Label: "Temperature", Key: "ent_coef", Log: true},
		}},
	},
}

const (
	temperature = offpolicy.OwnFigures + iota
	temperatureLoss
)

type dials struct {
	FixedAlpha     float32 // negative if it is learnt
	TargetEntropy  float32
	TargetInterval int32
}

// Steer lets the regulators move the entropy target towards 0, which is that of a policy that covers half of each range.
func (l rule) Steer(s *cohort.Seed, all *offpolicy.Dials[dials]) {
	c, target := &s.Config.SAC, -float64(l.actions())
	if c.TargetEntropy != nil {
		target = *c.TargetEntropy
	}
	if level := s.Held.Exploration; !math.IsNaN(level) {
		target *= 1 - level
	}
	all.Own = dials{FixedAlpha: -1, TargetEntropy: float32(target), TargetInterval: int32(c.TargetUpdateInterval)}
	if c.EntCoef != nil {
		all.Own.FixedAlpha = float32(*c.EntCoef)
	}
}

// firstTemperature is a fixed one too, so that a policy's file holds it, and a run that starts from that goes on with it.
// A temperature of 0 has no logarithm to hold.
func firstTemperature(c *config.Config) float64 {
	if fixed := c.SAC.EntCoef; fixed != nil && *fixed > 0 {
		return *fixed
	}
	return c.SAC.InitialEntCoef
}

func cannotExplore(c *config.Config) (key, reason string) {
	switch {
	case c.SAC.EntCoef != nil:
		return "sac.ent_coef", `the entropy target, which sac has only with sac.ent_coef = "auto"`
	case c.SAC.TargetEntropy != nil && *c.SAC.TargetEntropy >= 0:
		return "sac.target_entropy", "the entropy target up towards 0, so sac.target_entropy must be under that"
	}
	return "", ""
}

// defaults are Stable-Baselines3's.
const defaults = `
learning_rate = 3e-4
batch_size = 256
tau = 0.005
train_freq = 1
gradient_steps = 1
ent_coef = "auto"
initial_ent_coef = 1.0
target_entropy = "auto"
target_update_interval = 1
`

func keysOf(c *config.Config) []learn.Key {
	k := &c.SAC
	return []learn.Key{
		{Name: "sac.ent_coef", Value: &k.EntCoef, High: learn.Unbounded},
		{Name: "sac.initial_ent_coef", Value: &k.InitialEntCoef, Positive: true},
		{Name: "sac.target_entropy", Value: &k.TargetEntropy, Low: -learn.Unbounded, High: learn.Unbounded},
		{Name: "sac.target_update_interval", Value: &k.TargetUpdateInterval, Low: 1, High: offpolicy.MaxCount},
	}
}

func unread(c *config.Config) (keys []learn.Unread) {
	if c.SAC.EntCoef != nil {
		for _, key := range []string{"sac.initial_ent_coef", "sac.target_entropy"} {
			keys = append(keys, learn.Unread{Key: key, Cause: "sac.ent_coef", Reason: `unless sac.ent_coef is "auto"`})
		}
	}
	if c.InitFrom != "" {
		keys = append(keys, learn.Unread{Key: "sac.initial_ent_coef", Cause: "init_from", Reason: "with init_from, whose policy has a temperature of its own"})
	}
	return keys
}

// tuned is for normalised rewards. docs/learners.md has what it reaches.
const tuned = `
sac.learning_rate = 1e-3
sac.tau = 0.01
sac.initial_ent_coef = 0.02
`
