package settings

import (
	"slices"

	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/regulate"
)

// applies is whether an algorithm reads a key. The others keep their defaults, and are neither printed nor compared.
func applies(name, algorithm string) bool {
	if fold(algorithm) != "q-learning" {
		return !within(name, "q")
	}
	onlyPPO := []string{
		"steps", "env.n_envs", "env.normalize_obs", "env.normalize_reward", "env.clip_obs", "env.clip_reward",
		"env.reward_normalizer", "env.reward_gamma", rescaleKey,
	}
	return !within(name, "ppo") && !within(name, "network") && !slices.Contains(onlyPPO, name)
}

// checkTabular refuses what Q-learning cannot do.
func (d *draft) checkTabular(t *task.Task) error {
	switch {
	case !d.Tabular():
		return nil
	case t.Hosted != nil:
		return d.latest("algorithm", idKey).fault("q-learning runs on the built-in mazes only; use ppo")
	case t.Tabular == "":
		return d.latest("algorithm", "env.id").fault("q-learning needs discrete states, and those of %s are continuous; use a maze, or ppo", t.ID)
	case len(t.Levels) == 0:
		return d.latest("env.options.observation", "algorithm").fault(
			`q-learning needs discrete states, and this observation has too many for a table; use "position" or "local"`)
	case d.Backend == "cuda":
		return d.latest("backend", "algorithm").fault("q-learning runs on the CPU only, not on CUDA; use --backend=cpu")
	case d.InitFrom != "":
		return d.origins[initFromKey].fault("q-learning starts from an empty table; only ppo can start from another run")
	case d.Env.Corruption != nil:
		return &Error{Key: corruptionTable, Problem: "q-learning learns from clean rewards only; remove the table, or use ppo"}
	case len(d.Regulators) == 0 && d.Q.Epsilon < d.Q.EpsilonMin:
		return d.latest("q.epsilon", "q.epsilon_min").fault(
			"epsilon would start at %v, under its floor of %v; for a fixed one, set both q.epsilon and q.epsilon_min", d.Q.Epsilon, d.Q.EpsilonMin)
	}
	for _, table := range d.Regulators {
		regulator, _ := regulate.New(table.Kind, table.Settings) // they have been checked
		if _, steers := regulator.(regulate.Tabular); !steers {
			return d.origins[regulatorKey].fault("%s acts on PPO's optimizer, and cannot steer q-learning", table.Kind)
		}
	}
	if len(d.Regulators) > 1 {
		return d.origins[regulatorKey].fault("%s and %s would both set epsilon; q-learning takes one regulator", d.Regulators[0].Kind, d.Regulators[1].Kind)
	}
	return nil
}
