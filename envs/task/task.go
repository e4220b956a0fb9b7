// Package task is the contract between the engine and the families of environments that run on the device.
//
// It is exported only because its neighbours import it, and may change in any release.
package task

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/picture"
)

// Task is an environment.
type Task struct {
	ID string
	// Hosted is set for a user's own, which runs on the host. It then has none of the fields below.
	Hosted *host.Spaces

	// Script is set for a user's script, whose spaces stand in for Choices, Low and High.
	Script *Script

	Simulator Simulator
	// Choices is the number of discrete actions, or 0 if actions are continuous.
	Choices int
	// Low and High bound each continuous action.
	Low, High       []float32
	MaxEpisodeSteps int
	// Goal is whether an episode terminates by succeeding, and in no other way.
	Goal bool
	// ShortestPath is whether a state's first number is the fewest steps that its episode needed when it began.
	ShortestPath bool
	// FindFewestSteps is set if every episode needs the same number of steps to reach the goal.
	FindFewestSteps func() int
	// Levels describes each number of the observation if they are all whole and few, so that a table can list them.
	Levels []Levels

	// Options lists the keys of [env.options], in the order in which the simulator takes their values.
	Options []Option
	// Grid follows those values, for a simulator that takes a map.
	Grid []float32
	// Reshape is set if the options decide any of the above. It returns the task that they give, or an *OptionError.
	Reshape func(options map[string]any) (*Task, error)
	// CheckState, if set, refuses a user's state that the simulator would give no meaning.
	CheckState func(state []float32) error

	// Draw describes how a state looks, under the simulator's options. It must return whatever numbers the state holds.
	Draw func(state, options []float32) picture.Scene
	// StepSeconds is how long a step lasts when an episode is shown.
	StepSeconds float64

	// Tuned is the "tuned" preset of each algorithm that has one for it, by its name: TOML that is laid over the defaults.
	Tuned map[string]string
	// Tabular is TOML that every preset adds under Q-learning. It is empty if no options give the task Levels.
	Tabular string
}

// Spaces describes what a policy for the task takes and gives.
func (t *Task) Spaces() host.Spaces {
	if t.Hosted != nil {
		return *t.Hosted
	}
	if t.Script != nil {
		return t.Script.Spaces
	}
	action := host.Space{Type: host.Discrete, Counts: []int{t.Choices}}
	if t.Choices == 0 {
		action = host.Space{Type: host.Box, Shape: []int{len(t.Low)}, Low: t.Low, High: t.High}
	}
	return host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{t.Simulator.Shape().Observation}}, Action: action}
}

// Levels is the Count whole numbers from Low on.
type Levels struct{ Low, Count int }

// Option is one of an environment's own keywords.
type Option struct {
	Name string
	// Default is a bool, a float64, an int64, a string or a []string, and a value must have the same type.
	Default any
	// Min and Max bound a number.
	Min, Max float64
	// Choices lists what a string may be.
	Choices []string
	// Observed is whether it decides what a policy sees, and so goes with a policy to another task that has it.
	Observed bool
	// Switch, unless it is empty, names the option that decides whether this one is read. On says if it is, for that value.
	Switch string
	On     func(value any) bool
	// ParseRows checks the text that a user gives for a []string, and returns its rows in their plain form.
	ParseRows func(text string) ([]string, error)
}

// OptionError is a value that does not go with the other options.
type OptionError struct {
	Name, Problem string
	Unknown       bool // whether a script has not declared it
}

func (e *OptionError) Error() string { return fmt.Sprintf("env.options.%s: %s", e.Name, e.Problem) }

// In is the option's value among these, or else its default.
func (o *Option) In(options map[string]any) any {
	if value, given := options[o.Name]; given {
		return value
	}
	return o.Default
}

// FewestSteps is what every episode needs to reach the goal, or 0 if that varies or is not known. It may take a search.
func (t *Task) FewestSteps() int {
	if t.FindFewestSteps == nil {
		return 0
	}
	return t.FindFewestSteps()
}

// With returns the task under options that are each valid.
func (t *Task) With(options map[string]any) (*Task, error) {
	if t.Reshape == nil {
		return t, nil
	}
	return t.Reshape(options)
}

// OptionValues lays out for the simulator the options that With was given: a bool as 0 or 1, a string as its index,
// and rows as their count.
func (t *Task) OptionValues(options map[string]any) []float32 {
	if t.Script != nil { // its options are constants of its trace
		return nil
	}
	values := make([]float32, len(t.Options), len(t.Options)+len(t.Grid))
	for i, option := range t.Options {
		switch value := option.In(options).(type) {
		case float64:
			values[i] = float32(value)
		case int64:
			values[i] = float32(value)
		case string:
			values[i] = float32(slices.Index(option.Choices, value))
		case []string:
			values[i] = float32(len(value))
		case bool:
			if value {
				values[i] = 1
			}
		}
	}
	return append(values, t.Grid...)
}
