// Package settings turns what users write (a preset's name, a TOML file, flags) into a [config.Config], and back.
//
// Every source becomes a list of entries, a dotted key and a value each. They are applied in order to a draft, through
// the one table of keys in keys.go, which also drives printing and comparing.
package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/config"
)

// Sources is what a config is resolved from. Later wins: the preset or Stored, then File, then each override.
type Sources struct {
	// Stored is the config of the run that is being continued. It takes the preset's place.
	Stored *config.Config
	// Origin is the config of the run that a new one starts from. What shapes its policy comes after the preset.
	Origin    *config.Config
	File      *File
	Overrides []Override
	// Ask is nil where a user's environment must not run. Its spaces are then those that the sources record.
	Ask Ask
	// Warn, if set, is told of settings that are allowed but can hardly be meant.
	Warn func(message string)
}

// File is a config file. Name is for messages, and paths in the file are relative to its folder.
type File struct {
	Name string
	Data []byte
}

// Override is one key set on the command line.
type Override struct {
	// Key is any config key, "regulator.KIND.KEY", or "regulator" with a list such as "A,B" or "none".
	Key string
	// Value is TOML, or else a bare string.
	Value string
	// Flag is where it came from, such as "--set" or "--env". It is used in messages only.
	Flag string
}

// Setting is a key and its value as TOML.
type Setting struct{ Key, Value string }

// Error is a fault in the user's settings. Every error of this package is one, but a cancellation.
type Error struct {
	Where   string // "FILE:LINE", a flag, or empty
	Key     string // empty if the fault is not in one key
	Problem string
}

func (e *Error) Error() string {
	parts := []string{e.Where, Printable(e.Key), e.Problem}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Resolve returns the valid config that the sources describe.
func Resolve(sources Sources) (config.Config, error) {
	entries, err := sources.entries()
	if err != nil {
		return config.Config{}, err
	}
	d, err := resolve(sources.Stored, entries, sources.Ask)
	if err == nil && sources.Warn != nil {
		for _, warning := range append(d.warnings, d.leftBehind(cmp.Or(sources.Stored, sources.Origin))...) {
			sources.Warn(warning.Error())
		}
	}
	return configOf(d, err)
}

// Validate checks a config that was built in Go, and returns it as Resolve would: choices in their canonical spelling,
// and every option and regulator setting present.
func Validate(c config.Config, ask Ask) (config.Config, error) {
	return configOf(resolve(nil, entriesOf(c), ask))
}

func configOf(d *draft, err error) (config.Config, error) {
	if err != nil {
		return config.Config{}, err
	}
	return d.Config, nil
}

// PresetChoices lists what the sources leave to the preset, among the settings that shape a run most and those in which
// the preset departs from Stable-Baselines3. It is empty for a stored run, and if the sources do not resolve.
func PresetChoices(sources Sources) []Setting {
	entries, err := sources.entries()
	if err != nil || sources.Stored != nil {
		return nil
	}
	d, err := resolve(nil, entries, sources.Ask)
	if err != nil {
		return nil
	}
	always := []string{"steps", "env.n_envs", "network.hidden", "ppo.n_steps", "ppo.batch_size", "ppo.n_epochs", "ppo.learning_rate", "q.episodes"}
	var choices []Setting
	for _, e := range entriesOf(d.Config) {
		origin := d.origins[e.key]
		if origin.layer == presetLayer || origin.layer == defaultLayer && slices.Contains(always, e.key) {
			choices = append(choices, Setting{e.key, literal(e.value)})
		}
	}
	return choices
}

// incidental lists the keys that say where a run trains, and not what it learns.
var incidental = []string{"backend", "threads", timeoutKey}

// CheckContinue refuses, by name, the settings that may not change between a stored run and its continuation.
func CheckContinue(stored, wanted config.Config) error {
	before := map[string]string{}
	for _, e := range entriesOf(stored) {
		before[e.key] = literal(e.value)
	}
	after := entriesOf(wanted)
	if stored.Env.ID == wanted.Env.ID && isGym(stored.Env.ID) { // whose options may be on one side alone
		after = append(after, entry{key: optionsTable, value: wanted.Env.Options})
		maps.DeleteFunc(before, func(name, _ string) bool { return within(name, optionsTable) })
		before[optionsTable] = literal(stored.Env.Options)
	}
	if stored.Env.ID == wanted.Env.ID {
		after = append(after, entry{key: evalOptionsTable, value: wanted.Eval.Options})
		maps.DeleteFunc(before, func(name, _ string) bool { return within(name, evalOptionsTable) })
		before[evalOptionsTable] = literal(stored.Eval.Options)
	}
	var first string
	var problems []string
	for _, e := range after {
		// A key that only one side has follows from a change in algorithm, env.id, env.corruption.kind or regulator.
		was, shared := before[e.key]
		longer := e.key == "q.episodes" && wanted.Q.Episodes > stored.Q.Episodes
		if !shared || was == literal(e.value) || slices.Contains(incidental, e.key) || longer {
			continue
		}
		problem := fmt.Sprintf("the run has %s and cannot continue with %s", was, literal(e.value))
		if e.key == "steps" && wanted.Steps > stored.Steps {
			dependent := dependsOnSteps(stored)
			if dependent == "" {
				continue
			}
			problem += ", because " + dependent + " depends on it"
		}
		if first == "" {
			first = e.key
		} else {
			problem = e.key + ": " + problem
		}
		problems = append(problems, problem)
	}
	if first == "" {
		return nil
	}
	return &Error{Key: first, Problem: strings.Join(problems, "\n")}
}

// dependsOnSteps names a key whose effect is spread over the length of the run, if there is one.
func dependsOnSteps(c config.Config) string {
	switch corruption := c.Env.Corruption; {
	case c.PPO.LRSchedule != "constant":
		return "ppo.lr_schedule"
	case c.PPO.ClipRangeSchedule != "constant":
		return "ppo.clip_range_schedule"
	case corruption != nil && corruption.FinalProbability != corruption.Probability:
		return finalProbabilityKey
	case corruption != nil && corruption.Window != [2]float64{0, 1}:
		return "env.corruption.window"
	}
	return ""
}
