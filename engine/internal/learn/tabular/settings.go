package tabular

import (
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/regulate"
)

var ownSettings = learn.Settings{
	Table: "q", Keys: keysOf, Defaults: defaults,
	Preset:    func(_ *config.Config, t *task.Task) string { return t.Tabular },
	LengthKey: "q.episodes",
	Ignored: []string{
		"steps", "network", "env.n_envs", "env.normalize_obs", "env.normalize_reward", "env.clip_obs", "env.clip_reward",
		"env.reward_normalizer", "env.reward_gamma", "env.rescale_actions", "env.curriculum", "env.frame_stack", "env.critic_only",
	},
	Unread: unread,
	Hints:  []learn.Hint{{Names: "q.lr q.learning_rate", Answer: "use q.alpha"}},
	Check:  check,
}

const defaults = `
[q]
episodes = 100
alpha = 0.05
gamma = 0.9
epsilon = 1.0
epsilon_min = 0.3
epsilon_decay = 0.999
`

func keysOf(c *config.Config) []learn.Key {
	q := &c.Q
	return []learn.Key{
		{Name: "q.episodes", Value: &q.Episodes, Low: 1, High: 1e9},
		{Name: "q.alpha", Value: &q.Alpha, High: 1},
		{Name: "q.gamma", Value: &q.Gamma, High: 1},
		{Name: "q.epsilon", Value: &q.Epsilon, High: 1},
		{Name: "q.epsilon_min", Value: &q.EpsilonMin, High: 1},
		{Name: "q.epsilon_decay", Value: &q.EpsilonDecay, High: 1},
	}
}

func unread(c *config.Config) []learn.Unread {
	keys := []learn.Unread{{Key: "preset"}}
	keys = append(keys, learn.RegulatorKeys(c, "confidence", "median_window", "max_entropy")...)
	keys = append(keys, learn.RegulatorKeys(c, "reflection", "median_window", "max_entropy", "initial_epsilon", "initial_alpha", "max_scale")...)
	if len(c.Regulators) > 0 {
		reason := "with the regulator " + c.Regulators[0].Kind + ", which sets epsilon by keys of its own"
		for _, key := range []string{"q.epsilon_min", "q.epsilon_decay"} {
			keys = append(keys, learn.Unread{Key: key, Cause: "regulator", Reason: reason})
		}
	}
	return keys
}

func check(c *config.Config, t *task.Task) []learn.Refusal {
	var refusals learn.Refusals
	switch {
	case t.Hosted != nil || t.Script != nil:
		refusals.AddIf(true, "algorithm env.id", "q-learning runs on the built-in mazes only; use ppo")
	case t.Tabular == "":
		refusals.AddIf(true, "algorithm env.id", "q-learning needs discrete states, and those of %s are continuous; use a maze, or ppo", t.ID)
	case len(t.Levels) == 0:
		refusals.AddIf(true, "env.options.observation algorithm",
			`q-learning needs discrete states, and this observation has too many for a table; use "position" or "local"`)
	}
	refusals.AddIf(c.Backend == "cuda", "backend algorithm", "q-learning runs on the CPU only, not on CUDA; use --backend=cpu")
	refusals.AddIf(c.InitFrom != "", "init_from", "q-learning starts from an empty table; only the learners with networks can start from another run")
	refusals.AddIf(c.Env.Corruption != nil, "env.corruption", "q-learning learns from clean rewards only; remove the table, or use ppo")
	refusals.AddIf(len(c.Regulators) == 0 && c.Q.Epsilon < c.Q.EpsilonMin, "q.epsilon q.epsilon_min",
		"epsilon would start at %v, under its floor of %v; for a fixed one, set both q.epsilon and q.epsilon_min", c.Q.Epsilon, c.Q.EpsilonMin)
	var steering []string
	for _, table := range c.Regulators {
		regulator, _ := regulate.New(table.Kind, table.Settings) // they have been checked
		_, steers := regulator.(regulate.Tabular)
		refusals.AddIf(!steers, "regulator", "%s acts on PPO's optimizer, and cannot steer q-learning", table.Kind)
		if steers {
			steering = append(steering, table.Kind)
		}
	}
	refusals.AddIf(len(steering) > 1, "regulator", "%s would both set epsilon; q-learning takes one regulator", strings.Join(steering, " and "))
	return refusals
}
