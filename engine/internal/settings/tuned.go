package settings

import (
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// manyJoints is the count of continuous actions from which noise over each one's whole range only makes a robot thrash.
const manyJoints = 4

// tunedFor is the preset "tuned" for a user's own environment, of which only the spaces are known. It keeps one
// environment, since some allow no second, and a constant learning rate, so that a run can be lengthened.
// docs/gymnasium.md has what it reaches.
func tunedFor(spaces host.Spaces) string {
	text := "env.normalize_reward = true\n"
	// Flags and one-hot numbers are of the right size, and a rare one would become ten times too large.
	if hasBox(spaces.Observation) {
		text += "env.normalize_obs = true\n"
	}
	if spaces.Action.Type != host.Box {
		// Once all rewards are equal, normalised advantages are the critic's noise, and one update on them can undo a policy.
		return text + "ppo.n_steps = 512\nppo.ent_coef = 0.01\nppo.target_kl = 0.02\n"
	}
	text += "env.rescale_actions = true\n"
	if spaces.Action.Columns() >= manyJoints {
		// A narrow policy of many numbers moves far with each step of Adam, so it takes fewer, as the built-in robots do.
		text += "network.log_std_init = -1.0\nppo.batch_size = 256\nppo.n_epochs = 5\n"
	}
	return text
}

func hasBox(s host.Space) bool { return s.Type == host.Box || slices.ContainsFunc(s.Parts, hasBox) }
