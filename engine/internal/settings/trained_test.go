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
