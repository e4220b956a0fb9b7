package dqn

import (
	"math"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/learn/cohort"
	"github.com/rltrain/rltrain/engine/internal/learn/collect"
	"github.com/rltrain/rltrain/engine/internal/learn/offpolicy"
	"github.com/rltrain/rltrain/nn"
)

// Algorithm is DQN as the engine sees it.
var Algorithm = method.Algorithm()

var method = offpolicy.Method[dials]{
	Name: "dqn", Title: "DQN", Head: nn.Categorical, Launches: 6,
	NewRule: func(l *offpolicy.Learner[dials]) offpolicy.Rule[dials] { return rule{l} },
	Variant: func(c *config.Config) any { return c.DQN.Double },
	Passes: func(c *config.Config) (actor, critic float64) {
		if c.DQN.Double {
			return 5, 0
		}
		return 4, 0
	},
	Keys: func(c *config.Config) *config.OffPolicy { return &c.DQN.OffPolicy },
	Settings: offpolicy.Settings{
		Keys: keysOf, Defaults: defaults, Network: "[64, 64]", Tuned: tuned, Scheduled: scheduled,
		CannotExplore: func(*config.Config) (key, reason string) { return "", "" },
		Hints: []learn.Hint{
			{Names: "start_e", Answer: "use dqn.exploration_initial_eps"},
			{Names: "end_e epsilon", Answer: "use dqn.exploration_final_eps"},
			{Names: "target_network_frequency", Answer: "use dqn.target_update_interval"},
			{Names: "double_q double_dqn", Answer: "use dqn.double"},
		},
	},
	Columns: []learn.Column{
		{Key: "loss", Figure: offpolicy.ValueLoss, Tag: "train/loss"},
		{Key: "epsilon", Figure: lastEpsilon, Tag: "rollout/exploration_rate"},
	},
	Charts: []learn.Chart{
		{File: "losses", Title: "Losses", Caption: "Means over an iteration's updates.", Panels: []learn.Panel{
			{Label: "Loss", Key: "loss", Log: true}, {Label: "Value of an action", Key: "q_value"},
		}},
	},
	Report: func(d *dials, s *collect.Shape, line *learn.Metrics) {
		line.Figures[lastEpsilon] = float64(d.Epsilon) + float64(float64(d.Slope)*min(float64(s.Steps), float64(d.StepsLeft)))
	},
}

const lastEpsilon = offpolicy.OwnFigures

type dials struct {
	// At the iteration's step t, epsilon is Epsilon + Slope * min(t, StepsLeft).
	Epsilon, Slope, StepsLeft float32
	// These count steps of all environments at once. The phase is how many have passed since the target's last refresh.
	TargetInterval, TargetPhase int32
}

// Steer takes epsilon from the regulators if they give one, and otherwise from its schedule.
func (l rule) Steer(s *cohort.Seed, all *offpolicy.Dials[dials]) {
	c, envs, d := &s.Config.DQN, int64(l.Rollout.Shape.Envs), &all.Own
	interval, done := max(int64(c.TargetUpdateInterval)/envs, 1), s.Steps()/envs
	*d = dials{Epsilon: float32(c.ExplorationFinalEps), TargetInterval: int32(interval), TargetPhase: int32(done % interval)}
	all.Adam.MaxNorm = float32(c.MaxGradNorm)

	length := c.ExplorationFraction * float64(s.Config.Steps) / float64(envs)
	switch left, slope := length-float64(done), (c.ExplorationFinalEps-c.ExplorationInitialEps)/length; {
	case !math.IsNaN(s.Held.Exploration):
		d.Epsilon = float32(s.Held.Exploration)
	case left > 0:
		d.Epsilon, d.Slope, d.StepsLeft = float32(c.ExplorationInitialEps+float64(slope*float64(done))), float32(slope), float32(left)
	}
}

// defaults are Stable-Baselines3's.
const defaults = `
learning_rate = 1e-4
batch_size = 32
tau = 1.0
train_freq = 4
gradient_steps = 1
target_update_interval = 10_000
exploration_fraction = 0.1
exploration_initial_eps = 1.0
exploration_final_eps = 0.05
max_grad_norm = 10.0
double = false
`

func keysOf(c *config.Config) []learn.Key {
	k := &c.DQN
	return []learn.Key{
		{Name: "dqn.target_update_interval", Value: &k.TargetUpdateInterval, Low: 1, High: offpolicy.MaxCount},
		{Name: "dqn.exploration_fraction", Value: &k.ExplorationFraction, High: 1},
		{Name: "dqn.exploration_initial_eps", Value: &k.ExplorationInitialEps, High: 1},
		{Name: "dqn.exploration_final_eps", Value: &k.ExplorationFinalEps, High: 1},
		{Name: "dqn.max_grad_norm", Value: &k.MaxGradNorm, Positive: true},
		{Name: "dqn.double", Value: &k.Double},
	}
}

func scheduled(c *config.Config) string {
	if k := &c.DQN; k.ExplorationFraction > 0 && k.ExplorationInitialEps != k.ExplorationFinalEps {
		return "dqn.exploration_fraction"
	}
	return ""
}

// tuned is for normalised rewards. docs/learners.md has what it reaches.
const tuned = `
network.hidden = [128, 128]
dqn.learning_rate = 5e-4
dqn.batch_size = 128
dqn.train_freq = 1
dqn.n_steps = 3
dqn.target_update_interval = 250
dqn.double = true
`
