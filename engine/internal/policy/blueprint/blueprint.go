// Package blueprint describes one seed's policy as plain numbers, for everything that acts without a backend: the
// engine's Actor, the C header and the ONNX model.
package blueprint

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Policy has a network or a table. Either gives scores: the means of continuous actions, or a number for each choice.
type Policy struct {
	Spaces  host.Spaces
	Network *Network
	Table   *Table
}

// Network is an actor, between its normaliser and the mapping of its actions.
type Network struct {
	// An input is (x - Shifts[i]) * Factors[i], clipped to ±Clip. Both are empty without normalisation.
	Shifts, Factors []float32
	Clip            float32
	nn.HostNetwork
	Rescaling host.Rescaling
}

// Segments gives each discrete number of an action a distribution of its own. A bit's is a categorical of two.
func Segments(action host.Space) (segments []nn.Segment) {
	if action.Type == host.Box {
		return []nn.Segment{{Distribution: nn.Gaussian, Size: action.Columns()}}
	}
	for _, count := range action.Choices() {
		segments = append(segments, nn.Segment{Distribution: nn.Categorical, Size: count})
	}
	return segments
}

// ReadNetwork takes arrays that are named as in a policy file. It leaves Rescaling to whoever unfolded them.
func ReadNetwork(arrays []backend.Array, shape nn.Architecture, normalize bool, clip float32) (_ *Network, err error) {
	n := &Network{Clip: clip}
	if normalize {
		if n.Shifts, n.Factors, err = nn.FindScaling(arrays, "observation", shape.Observations); err != nil {
			return nil, err
		}
	}
	if n.HostNetwork, err = nn.ReadActor(shape, arrays); err != nil {
		return nil, err
	}
	return n, nil
}

// Table is one of Q-learning. It has a row for each observation, in which the last number changes fastest.
type Table struct {
	Levels  []task.Levels
	Choices int
	// Ranks scores each choice of each row by how many others it beats, since rounding the values to float32 would make
	// new ties.
	Ranks []int
}

// ReadTable reads the named array of action values.
func ReadTable(arrays []backend.Array, name string, env *task.Task) (*Table, error) {
	var shape []int
	for _, levels := range env.Levels {
		shape = append(shape, levels.Count)
	}
	data, err := nn.Find(arrays, name, backend.Float64, append(shape, env.Choices))
	if err != nil {
		return nil, err
	}
	t := &Table{Levels: env.Levels, Choices: env.Choices}
	for row := range slices.Chunk(backend.Values[float64](data), env.Choices) {
		for _, value := range row {
			rank := 0
			for _, other := range row {
				if value > other {
					rank++
				}
			}
			t.Ranks = append(t.Ranks, rank)
		}
	}
	return t, nil
}
