package settings

import (
	"slices"
	"strings"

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
		"env.reward_normalizer", "env.reward_gamma", rescaleKey, curriculumKey,
	}
	return !within(name, "ppo") && !within(name, "network") && !slices.Contains(onlyPPO, name)
}

// checkTabular refuses what Q-learning cannot do.
func (d *draft) checkTabular(t *task.Task) {
	if !d.Tabular() {
		return
	}
	refuse := func(holds bool, blamed entry, format string, args ...any) {
		if holds {
			d.note(blamed.fault(format, args...))
		}
	}
	switch {
	case t.Hosted != nil:
		d.note(d.latest(algorithmKey, idKey).fault("q-learning runs on the built-in mazes only; use ppo"))
	case t.Tabular == "":
		d.note(d.latest(algorithmKey, idKey).fault("q-learning needs discrete states, and those of %s are continuous; use a maze, or ppo", t.ID))
	case len(t.Levels) == 0:
		d.note(d.latest("env.options.observation", algorithmKey).fault(
			`q-learning needs discrete states, and this observation has too many for a table; use "position" or "local"`))
	}
	refuse(d.Backend == "cuda", d.latest("backend", algorithmKey), "q-learning runs on the CPU only, not on CUDA; use --backend=cpu")
	refuse(d.InitFrom != "", d.origins[initFromKey], "q-learning starts from an empty table; only ppo can start from another run")
	refuse(d.Env.Corruption != nil, entry{key: corruptionTable}, "q-learning learns from clean rewards only; remove the table, or use ppo")
	refuse(len(d.Regulators) == 0 && d.Q.Epsilon < d.Q.EpsilonMin, d.latest("q.epsilon", "q.epsilon_min"),
		"epsilon would start at %v, under its floor of %v; for a fixed one, set both q.epsilon and q.epsilon_min", d.Q.Epsilon, d.Q.EpsilonMin)
	var steering []string
	for _, table := range d.Regulators {
		regulator, _ := regulate.New(table.Kind, table.Settings) // they have been checked
		_, steers := regulator.(regulate.Tabular)
		refuse(!steers, d.origins[regulatorKey], "%s acts on PPO's optimizer, and cannot steer q-learning", table.Kind)
		if steers {
			steering = append(steering, table.Kind)
		}
	}
	refuse(len(steering) > 1, d.origins[regulatorKey], "%s would both set epsilon; q-learning takes one regulator", strings.Join(steering, " and "))
}
