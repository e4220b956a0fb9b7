package settings

import (
	"testing"

	"github.com/rltrain/rltrain/engine/config"
)

func TestAnArmAdoptsItsUnitsThoughAChoiceFollowsADefault(t *testing.T) {
	const file = "arm = {name = 'a', preset = 'sb3', ppo.n_minibatches = 4}"
	arm := mustStudy(t, file)[0]
	// As if the rollout had once been shorter by default.
	then, err := arm.resolveOver([]entry{{key: "ppo.n_steps", value: int64(64), layer: storedLayer}})
	if err != nil {
		t.Fatal(err)
	}
	arm.Adopt([]config.Config{then.Config}, digestOf(then.choices()))
	wantEqual(t, []int{arm.Config.PPO.NSteps, arm.Config.PPO.BatchSize}, []int{64, 16})
}

// The digest is the one that the first release stored for this arm.
func TestTheDigestKeepsItsSpellingOfTextListsAndNumbers(t *testing.T) {
	arms := mustStudy(t, `seeds = 1
[base]
steps = 64
env.id = "Maze-Static-v0"
env.options.layout = ["S.", ".G"]
ppo.learning_rate = 1e-5
[[arm]]
name = "a"
regulator = [{ kind = "reflection" }]
`)
	wantEqual(t, arms[0].Chosen, "f5468b2436c6ff8a")
}
