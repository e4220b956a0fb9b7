// Package task is the contract between the engine and the families of environments that run on the device.
//
// It is exported only because its neighbours import it, and may change in any release.
package task

import "github.com/rltrain/rltrain/backend"

// Task is a built-in environment.
type Task struct {
	ID        string
	Simulator backend.Simulator
	// Choices is the number of discrete actions, or 0 if actions are continuous.
	Choices int
	// Low and High bound each continuous action.
	Low, High       []float32
	MaxEpisodeSteps int
	// Options lists the keys of [env.options], in the order in which the simulator takes their values.
	Options []Option
	// Tuned is the "tuned" preset: TOML that is laid over the "sb3" preset.
	Tuned string
}

// Option is one of an environment's own keywords.
type Option struct {
	Name string
	// Default is a bool or a float64, and a value must have the same type.
	Default any
	// Min and Max bound a number.
	Min, Max float64
}

// OptionValues lays out validated options for the simulator, a bool as 0 or 1. Missing ones take their default.
func (t *Task) OptionValues(options map[string]any) []float32 {
	values := make([]float32, len(t.Options))
	for i, option := range t.Options {
		value, ok := options[option.Name]
		if !ok {
			value = option.Default
		}
		switch value := value.(type) {
		case float64:
			values[i] = float32(value)
		case bool:
			if value {
				values[i] = 1
			}
		}
	}
	return values
}
