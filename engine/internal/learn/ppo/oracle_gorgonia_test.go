//go:build !race

package ppo

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/kernels"
)

// oracleEverything turns on every term of the loss, with a rate at which the clips soon bind. The rollout of 75 ends
// in a short minibatch, and no size is a multiple of a vector's width.
const oracleEverything = `
steps = 300
env.n_envs = 3
env.max_episode_steps = 15
ppo.n_steps = 25
ppo.batch_size = 29
ppo.n_epochs = 3
ppo.learning_rate = 5e-3
ppo.lr_schedule = "linear"
ppo.gamma = 0.9
ppo.gae_lambda = 0.8
ppo.clip_range = 0.05
ppo.clip_range_vf = 0.05
ppo.max_grad_norm = 0.2
ppo.ent_coef = 0.1
ppo.vf_coef = 0.7
ppo.sample_weighting = "td-variance"
network.hidden = [19, 10]
`

var oracleCases = []struct{ name, config string }{
	{"categorical", oracleEverything + `
		env.id = "CartPole-v1"`},
	{"categorical-cleanrl-relu", oracleEverything + `
		env.id = "Acrobot-v1"
		env.normalize_obs = true
		env.normalize_reward = true
		env.corruption.kind = "gaussian"
		network.activation = "relu"
		ppo.value_loss = "cleanrl"`},
	{"gaussian", oracleEverything + `
		env.id = "Pendulum-v1"
		network.activation = "relu"
		network.log_std_init = -0.5`},
	{"gaussian-cleanrl", oracleEverything + `
		env.id = "Pendulum-v1"
		env.normalize_obs = true
		env.normalize_reward = true
		network.ortho_init = false
		network.log_std_init = 0.1
		ppo.value_loss = "cleanrl"`},
}

// oraclePlain turns off all that can be, and leaves one sample over from its minibatches.
const oraclePlain = `
env.id = "Pendulum-v1"
network.hidden = [33]
ppo.n_steps = 65
ppo.batch_size = 32
ppo.n_epochs = 2
ppo.learning_rate = 5e-3
ppo.max_grad_norm = 1e9
ppo.normalize_advantage = false
`

func TestOracleGorgonia(t *testing.T) {
	for _, c := range append(slices.Clone(oracleCases), struct{ name, config string }{"plain", oraclePlain}) {
		t.Run(c.name, func(t *testing.T) {
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				const seed = 2
				l := oracleLearner(t, b, c.config, 1, seed)
				oracle := oracleNewAgent(*l.Agents[0].Config, seed, oracleRead(t, l, l.model.Parts(l.model.Parameters)))
				// The second iteration starts in mid-episode, with Adam's moments and the normalisers in use.
				for range 2 {
					got := oracleIterate(t, l)
					oracleCompare(t, got, oracle.update(t, oracleRollout(t, l)))
				}
			})
		})
	}
}

// Agreement says something about a term only if the term matters: without it, the oracle must clearly disagree.
func TestOracleGorgoniaFeelsEveryTerm(t *testing.T) {
	otherForm := map[string]string{"sb3": "cleanrl", "cleanrl": "sb3"}
	terms := map[string]func(*config.PPO){
		"ratio clipping":          func(c *config.PPO) { c.ClipRange = 1000 },
		"value clipping":          func(c *config.PPO) { c.ClipRangeVF = 0 },
		"form of value clipping":  func(c *config.PPO) { c.ValueLoss = otherForm[c.ValueLoss] },
		"entropy bonus":           func(c *config.PPO) { c.EntCoef = 0 },
		"sample weighting":        func(c *config.PPO) { c.SampleWeighting = "none" },
		"gradient clipping":       func(c *config.PPO) { c.MaxGradNorm = 1e9 },
		"advantage normalisation": func(c *config.PPO) { c.NormalizeAdvantage = false },
	}
	for _, c := range oracleCases {
		t.Run(c.name, func(t *testing.T) {
			const seed = 2
			l := oracleLearner(t, cpu.New(kernels.Portable, 1), c.config, seed)
			got, rollout := oracleIterate(t, l), oracleRollout(t, l)
			if !slices.Contains(rollout["truncated"], 1) || c.name == "categorical" && !slices.Contains(rollout["terminated"], 1) {
				t.Error("the rollout lacks a time limit or a termination")
			}
			for name, remove := range terms {
				without := *l.Agents[0].Config
				remove(&without.PPO)
				want := oracleNewAgent(without, seed, got.before).update(t, rollout)
				effect, _ := oracle.Error(got.after.Minus(got.before), want.after.Minus(want.before))
				if !(effect > 100*oracle.Tolerance) {
					t.Errorf("the %s moves the update by only %.2g", name, effect)
				}
			}
		})
	}
}
