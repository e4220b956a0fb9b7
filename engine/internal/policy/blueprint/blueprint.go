// Package blueprint describes one seed's policy as plain numbers, for everything that acts without a backend: the
// engine's Actor, the C header and the ONNX model.
package blueprint

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/nn"
)

// Policy has a network or a table. Either gives scores: the means of continuous actions, or a number for each choice.
type Policy struct {
	View
	Network *Network
	Table   *Table
}

// Network is an actor, between its normaliser and the mapping of its actions.
type Network struct {
	// An input is (x - Shifts[i]) * Factors[i], clipped to ±Clip. Both are empty without normalisation.
	Shifts, Factors []float32
	Clip            float32
	nn.HostNetwork
	// Squashes is whether the tanh of each output is taken, before Rescaling.
	Squashes  bool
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

// ReadNetwork takes arrays that are named as in a policy file. A squashed actor is always mapped onto the action's bounds.
// Any other's Rescaling is left to whoever unfolded the arrays.
func ReadNetwork(arrays []backend.Array, shape nn.Architecture, action host.Space, normalize bool, clip float32) (_ *Network, err error) {
	n := &Network{Clip: clip, Squashes: shape.Squashes()}
	if normalize {
		if n.Shifts, n.Factors, err = nn.FindScaling(arrays, "observation", shape.Observations); err != nil {
			return nil, err
		}
		seen := shape.ActorColumns()
		for i, column := range seen {
			n.Shifts[i], n.Factors[i] = n.Shifts[column], n.Factors[column]
		}
		n.Shifts, n.Factors = n.Shifts[:len(seen)], n.Factors[:len(seen)]
	}
	if n.HostNetwork, err = nn.ReadActor(shape, arrays); err != nil || !n.Squashes {
		return n, err
	}
	n.Rescaling = action.Rescaling()
	n.HostNetwork, err = meansOf(shape, arrays)
	return n, err
}

// meansOf leaves out of a squashed actor any outputs after its means, which only exploring needs. The arrays fit the shape.
func meansOf(shape nn.Architecture, arrays []backend.Array) (nn.HostNetwork, error) {
	means, last := shape.Segments[0].Size, fmt.Sprintf("actor.%d.", len(shape.Hidden))
	arrays = slices.Clone(arrays)
	for i, a := range arrays {
		if a.Name == last+"weight" || a.Name == last+"bias" {
			arrays[i].Shape, arrays[i].Data = append([]int{means}, a.Shape[1:]...), a.Data[:len(a.Data)/a.Shape[0]*means]
		}
	}
	shape.Segments = []nn.Segment{{Distribution: nn.Squashed, Size: means}}
	return nn.ReadActor(shape, arrays)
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
