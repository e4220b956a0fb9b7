package gym

import (
	"testing"
	"time"
)

func TestRecipesTellFloatsFromIntegersAndTables(t *testing.T) {
	recipe := recipeOf("pkg.envs:Shop-v0", options{"a": []any{int64(1), 1.0, true}, "b": options{"float": "1"}})
	recipe.MaxEpisodeSteps = 7
	payload, err := encodeRecipe(recipe, false)
	check(t, err)
	equal(t, "the payload", string(payload),
		`{"common":false,"curriculum":false,"keywords":{"table":{"a":[1,{"float":"1"},true],"b":{"table":{"float":"1"}},"max_episode_steps":7}},`+
			`"mask":"auto","module":"pkg.envs","name":"Shop-v0","probe":false,"seed_bits":31}`)
	equal(t, "the number of the caller's options", len(recipe.Options), 2)
}

func TestAnOptionOfAnotherTypeIsRefusedByName(t *testing.T) {
	_, err := Maker{}.Describe(t.Context(), recipeOf("Shop-v0", options{"hours": options{"open": []any{"never", time.Time{}}}}))
	wantError(t, err, "gym:Shop-v0: env.options.hours.open[1] is a time.Time")
}
