// Package envs lists and describes the environments that rltrain can train on.
package envs

import (
	"fmt"
	"strings"

	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/task"
)

// Info describes an environment. Its slices and its map are the caller's own.
type Info struct {
	// ID is the value of env.id in a config, such as "CartPole-v1".
	ID string
	// Observations is how many numbers the policy sees at each step.
	Observations int
	// Choices is the number of discrete actions, or 0 if actions are continuous.
	Choices int
	// Low and High bound each continuous action, and are empty if actions are discrete.
	Low, High []float32
	// MaxEpisodeSteps is the default time limit.
	MaxEpisodeSteps int
	// Options holds the keys that [env.options] takes, each with its default.
	Options map[string]any
}

// List describes every environment.
func List() []Info {
	var all []Info
	for _, t := range builtin.All() {
		all = append(all, describe(t))
	}
	return all
}

// Describe finds an environment by its ID, in any letter case and with "_" for "-".
func Describe(id string) (Info, error) {
	if t, ok := builtin.Lookup(id); ok {
		return describe(t), nil
	}
	var ids []string
	for _, t := range builtin.All() {
		ids = append(ids, t.ID)
	}
	return Info{}, fmt.Errorf("unknown environment %q: use one of %s", id, strings.Join(ids, ", "))
}

func describe(t *task.Task) Info {
	info := Info{
		ID: t.ID, Observations: t.Simulator.Shape().Observation, Choices: t.Choices, Low: t.Low, High: t.High,
		MaxEpisodeSteps: t.MaxEpisodeSteps, Options: map[string]any{},
	}
	for _, option := range t.Options {
		info.Options[option.Name] = option.Default
	}
	return info
}
