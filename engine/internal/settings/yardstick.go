package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

const comparableKey = "comparable"

// Worlds gives what an episode's worth depends on in training and in evaluation, beside the environment's ID.
func Worlds(c *config.Config) (trained, evaluated results.World) {
	return worldOf(c.Env), worldOf(c.EvalEnv())
}

// worldOf leaves out the options that are at the environment's own defaults, for which its ID speaks.
func worldOf(env config.Env) results.World {
	world, defaults := leavesOf(optionsTable, env.Options), leavesOf(optionsTable, usualEnv(env.ID).Options)
	maps.DeleteFunc(world, func(key, value string) bool { return defaults[key] == value })
	world[limitKey] = literal(env.MaxEpisodeSteps)
	return world
}

// AtDefault lists the keys that [Worlds] cannot leave out of an evaluation's, since only a gym: environment or a script
// itself knows its defaults.
func AtDefault(c *config.Config, ask Ask) (keys []string, err error) {
	env := c.EvalEnv()
	if ScriptOf(&env) != nil {
		defaults := scriptDefaults(&env)
		for _, name := range slices.Sorted(maps.Keys(env.Options)) {
			if literal(plainNumbers(env.Options[name])) == literal(plainNumbers(defaults[name])) {
				keys = append(keys, join(optionsTable, name))
			}
		}
	}
	if !isGym(env.ID) || len(env.Options) == 0 {
		return keys, nil
	}
	described, err := ask(Recipe(&env))
	for _, name := range slices.Sorted(slices.Values(described.AtDefault)) {
		keys = append(keys, join(optionsTable, name))
	}
	return keys, err
}

func leavesOf(path string, table map[string]any) results.World {
	leaves := results.World{}
	for name, value := range table {
		if inner, _ := value.(map[string]any); len(inner) > 0 {
			maps.Copy(leaves, leavesOf(join(path, name), inner))
		} else {
			leaves[join(path, name)] = literal(plainNumbers(value))
		}
	}
	return leaves
}

// parseComparable takes an option by either of its names.
func parseComparable(value any) ([]string, error) {
	keys, err := parseNames(value)
	for i, key := range keys {
		if results.Covers([]string{evalOptionsTable}, key) {
			keys[i] = optionsTable + strings.TrimPrefix(key, evalOptionsTable)
		} else if !results.Covers([]string{optionsTable}, key) && key != idKey && key != limitKey {
			reason := "keys that touch only training never stand in the way of a verdict"
			if slices.Contains(results.JudgingKeys, key) {
				reason = "arms that are compared need the same value of it"
			}
			return nil, fmt.Errorf("takes %s, %s and %s.NAME, not %s; %s", idKey, limitKey, optionsTable, shown(key), reason)
		}
	}
	return keys, err
}

// checkComparable refuses an option that no arm has, which is likely misspelt.
func (s *studyFile) checkComparable(arms []Arm) error {
	for _, key := range s.comparable {
		if within(key, optionsTable) && !slices.ContainsFunc(arms, func(arm Arm) bool {
			options := slices.Collect(maps.Keys(leavesOf(optionsTable, arm.Config.EvalEnv().Options)))
			return slices.ContainsFunc(options, func(option string) bool { return results.Covers([]string{key}, option) })
		}) {
			return s.fault(comparableKey, "no arm has the option %s", shown(key))
		}
	}
	return nil
}
