// Package envs lists and describes the environments that rltrain can train on, and lets a Go program add its
// own: implement [Env], and call [Register].
package envs

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/catalog"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// Info describes an environment. Its slices and its map are the caller's own.
type Info struct {
	// ID is the value of env.id in a config, such as "CartPole-v1".
	ID string
	// Observations is how many numbers the policy sees at each step.
	Observations int
	// Choices is the number of discrete actions, or 0 if actions are continuous or multi-discrete.
	Choices int
	// MultiChoices is how many values each number of a multi-discrete action has, and is empty for other actions.
	MultiChoices []int
	// Low and High bound each continuous action, and are empty if actions are discrete.
	Low, High []float32
	// Masked is whether each observation comes with the choices that are allowed.
	Masked bool
	// MaxEpisodeSteps is the default time limit, or 0 if there is none.
	MaxEpisodeSteps int
	// Options holds the keys that [env.options] takes, each with its default.
	Options map[string]any
}

// List describes the built-in environments, and then the registered ones by ID, as [Describe] does. One that fails
// has only its ID and its Options, and Describe says why.
func List() []Info {
	var all []Info
	for _, t := range builtin.All() {
		all = append(all, describe(t))
	}
	for _, r := range host.Registered() {
		info, _ := describeRegistered(r)
		all = append(all, info)
	}
	return all
}

// Describe finds an environment by its ID, in any letter case and with "_" for "-", and describes it under its
// default options. To describe a registered one, it makes a copy of it, resets it and closes it. An ID that ends in
// ".star" is the path of a script, which it loads.
func Describe(id string) (Info, error) {
	if catalog.IsScript(id) {
		t, err := catalog.ScriptAt(id, nil).Task(nil)
		if err != nil {
			return Info{}, err
		}
		info := describe(t)
		info.ID = id
		return info, nil
	}
	if t, ok := builtin.Lookup(id); ok {
		return describe(t), nil
	}
	if r, ok := host.Lookup(id); ok {
		return describeRegistered(r)
	}
	return Info{}, fmt.Errorf("unknown environment %q: use one of %s", id, strings.Join(catalog.IDs(), ", "))
}

func describe(t *task.Task) Info {
	info := Info{ID: t.ID, MaxEpisodeSteps: t.MaxEpisodeSteps, Options: map[string]any{}}
	info.setSpaces(t.Spaces())
	for _, option := range t.Options {
		info.Options[option.Name] = option.Default
	}
	return info
}

func describeRegistered(r host.Registration) (Info, error) {
	info := Info{ID: r.ID, Options: maps.Clone(r.Options)}
	described, err := r.Maker.Describe(context.Background(), host.Recipe{ID: r.ID, Options: r.Options, Timeout: host.CloseGrace})
	if err != nil {
		return info, err
	}
	info.MaxEpisodeSteps = described.MaxEpisodeSteps
	info.setSpaces(described.Spaces)
	return info, nil
}

func (info *Info) setSpaces(spaces host.Spaces) {
	info.Observations, info.Masked = spaces.Observation.Width(), spaces.Masked
	info.Low, info.High = spaces.Action.Low, spaces.Action.High
	if spaces.Action.Type == host.Discrete {
		info.Choices = spaces.Action.Counts[0]
	} else {
		info.MultiChoices = spaces.Action.Choices()
	}
}
