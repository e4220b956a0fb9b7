package gym

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels/random"
)

// encodeRecipe is the payload of kindImport. With probe, a worker resets each environment as it makes it, to find its mask.
func encodeRecipe(recipe host.Recipe, probe bool) ([]byte, error) {
	keywords := map[string]any{}
	maps.Copy(keywords, recipe.Options)
	if recipe.MaxEpisodeSteps > 0 {
		keywords["max_episode_steps"] = recipe.MaxEpisodeSteps
	}
	tagged, err := tag(keywords, "env.options")
	if err != nil {
		return nil, err
	}
	module, name := split(recipe.ID)
	return json.Marshal(map[string]any{
		"module": module, "name": name, "keywords": tagged, "probe": probe, "curriculum": recipe.Curriculum,
		"mask": cmp.Or(recipe.ActionMask, "auto"), "seed_bits": cmp.Or(recipe.SeedBits, 31), "common": recipe.Common,
	})
}

// constructorSeed is what the global generators are seeded with before one of count environments is made. It follows
// from its run's seed and its place in that run, whatever else the batch holds.
func constructorSeed(recipe host.Recipe, row, count int) uint32 {
	var seed int64
	if runs := len(recipe.Seeds); runs > 0 && count%runs == 0 {
		seed, row = recipe.Seeds[row/(count/runs)], row%(count/runs)
	}
	return random.SeedKey(seed).At(uint32(row), math.MaxUint32)[0]
}

// tag wraps floats, since JSON has no inf or nan and would turn 1.0 into 1, and tables, to tell them from floats.
func tag(value any, key string) (_ any, err error) {
	switch value := value.(type) {
	case bool, int, int64, string:
		return value, nil
	case float64:
		return map[string]any{"float": strconv.FormatFloat(value, 'g', -1, 64)}, nil
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = tag(item, fmt.Sprintf("%s[%d]", key, i)); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		table := make(map[string]any, len(value))
		for name, item := range value {
			if table[name], err = tag(item, key+"."+name); err != nil {
				return nil, err
			}
		}
		return map[string]any{"table": table}, nil
	}
	return nil, fmt.Errorf("%s is a %T; use a boolean, a number, a string, a list or a table", key, value)
}
