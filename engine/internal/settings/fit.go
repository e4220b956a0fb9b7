package settings

import (
	"fmt"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
)

// ChangedMeaning names the key under which one valid config's environment gives a policy of another's different inputs, or
// takes different actions from it, and describes both. The key is empty if the policy fits.
func ChangedMeaning(trained, c *config.Config) (key, was, wanted string) {
	before, _ := Task(&trained.Env)
	after, _ := Task(&c.Env)
	return changedMeaning(trained, c, before, after)
}

// changedMeaning takes the two configs' tasks as well.
func changedMeaning(trained, c *config.Config, before, after *task.Task) (key, was, wanted string) {
	if was, wanted = misfit(c, before, after); was != wanted {
		switch key = idKey; {
		case c.Env.ActionMask != trained.Env.ActionMask && isGym(trained.Env.ID) && isGym(c.Env.ID) && before.Spaces().Masked != after.Spaces().Masked:
			key = maskKey
		case c.Env.ID == trained.Env.ID && literal(c.Env.Options) != literal(trained.Env.Options):
			key = optionsTable
		}
		return key, fmt.Sprintf("%s (%s)", trained.Env.ID, was), fmt.Sprintf("%s (%s)", c.Env.ID, wanted)
	}
	name, was, wanted := changedView(before, trained.Env.Options, c.Env.Options)
	if name == "" {
		return "", "", ""
	}
	return join(optionsTable, name), was, wanted
}

// changedView names an option that changes what an observation means, even if not its size.
func changedView(t *task.Task, before, after map[string]any) (name, was, wanted string) {
	for _, option := range t.Options {
		if now, has := after[option.Name]; option.Observed && has && literal(now) != literal(before[option.Name]) {
			return option.Name, literal(before[option.Name]), literal(now)
		}
	}
	return "", "", ""
}

// misfit describes two tasks where they differ in what a policy takes or gives. The texts are equal if one policy fits both.
func misfit(c *config.Config, first, second *task.Task) (ofFirst, ofSecond string) {
	if inputs := learn.Of(c).Policy.Inputs; inputs != nil {
		return inputs(first), inputs(second)
	}
	a, b := first.Spaces(), second.Spaces()
	if a.String() != b.String() {
		return a.String(), b.String()
	}
	if a.Action.Integer != b.Action.Integer {
		kind := map[bool]string{true: "whole numbers as actions", false: "real numbers as actions"}
		return kind[a.Action.Integer], kind[b.Action.Integer]
	}
	for i := range a.Action.Low {
		if !host.SameBound(a.Action.Low[i], b.Action.Low[i]) || !host.SameBound(a.Action.High[i], b.Action.High[i]) {
			return describeBounds(a.Action, i), describeBounds(b.Action, i)
		}
	}
	return "", ""
}

func describeBounds(action host.Space, i int) string {
	return fmt.Sprintf("the bounds %v and %v for action[%d]", action.Low[i], action.High[i], i)
}
