// Package folding turns a learner's weights into those of a policy file, and back.
//
// A reader of a policy file adds nn.UsualEpsilon to each variance, and gives the last layer's output to the
// environment, or to a tanh. Where training does otherwise, the difference is folded into the weights.
package folding

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

// Folding rounds, so a run's own files also keep each tensor as it was, under one of these prefixes, and a stored policy
// repeats its evaluation exactly.
const (
	beforeRescaling = "before_rescaling."
	beforeEpsilon   = "before_epsilon."
)

// Fold gives a learner's arrays, of so many seeds and hidden layers, as policy files hold them. It changes them in place.
func Fold(arrays []backend.Array, seeds, hidden int, r host.Rescaling) []backend.Array {
	if r.Changes() {
		for _, f := range foldings(hidden) {
			arrays = fold(arrays, beforeRescaling, f.name, func(values []float32) { convert(values, seeds, r, f.fold) })
		}
	}
	if gains := gainsOf(arrays); gains != nil {
		for _, name := range []string{firstOfActor, "critic.0.weight", "second_critic.0.weight"} {
			// An actor that sees only some columns is left to Exported, which is told which.
			if i := indexOf(arrays, name); i >= 0 && inputsOf(arrays[i]) >= len(gains)/seeds {
				inputs := inputsOf(arrays[i])
				arrays = fold(arrays, beforeEpsilon, name, func(weights []float32) { amplify(weights, seeds, inputs, gains) })
			}
		}
	}
	return arrays
}

const firstOfActor = "actor.0.weight"

func inputsOf(weights backend.Array) int { return weights.Shape[len(weights.Shape)-1] }

// amplify multiplies the leading columns of each seed's weights by its gains. Any others are a critic's for the action.
func amplify(weights []float32, seeds, inputs int, gains []float64) {
	width, share := len(gains)/seeds, len(weights)/seeds
	for i, weight := range weights {
		if column := i % inputs; column < width {
			weights[i] = float32(float64(weight) * gains[i/share*width+column])
		}
	}
}

// Unfold gives the arrays of a policy file, of so many seeds and hidden layers, as a learner has them: for inputs that
// are scaled as nn.Normalizer does it, and for actions that are yet to be rescaled by r.
func Unfold(arrays []backend.Array, seeds, hidden int, r host.Rescaling) []backend.Array {
	arrays = slices.Clone(arrays)
	restore := func(prefix string, i int) bool {
		kept := indexOf(arrays, prefix+arrays[i].Name)
		if kept >= 0 {
			arrays[i].Data = arrays[kept].Data
		}
		return kept >= 0
	}
	for i := range arrays {
		restore(beforeEpsilon, i)
	}
	for _, f := range foldings(hidden) {
		if i := indexOf(arrays, f.name); r.Changes() && i >= 0 && !restore(beforeRescaling, i) {
			arrays[i].Data = slices.Clone(arrays[i].Data)
			convert(backend.Values[float32](arrays[i].Data), seeds, r, f.unfold)
		}
	}
	return arrays
}

// Exported is one seed's arrays without the copies that only its run needs. Where a first layer holds a gain, the clip
// before it must be that much narrower, and observation.clip has it for each column. The actor does not see the columns in
// criticOnly, which rise.
func Exported(arrays []backend.Array, clipObs float64, criticOnly []int) []backend.Array {
	arrays = slices.DeleteFunc(slices.Clone(arrays), func(a backend.Array) bool {
		return strings.HasPrefix(a.Name, beforeRescaling) || strings.HasPrefix(a.Name, beforeEpsilon)
	})
	var clips, actorGains []float64
	for column, gain := range gainsOf(arrays) {
		clips = append(clips, clipObs/gain)
		if _, hidden := slices.BinarySearch(criticOnly, column); !hidden {
			actorGains = append(actorGains, gain)
		}
	}
	if clips == nil {
		return arrays
	}
	if i := indexOf(arrays, firstOfActor); i >= 0 && len(criticOnly) > 0 {
		arrays[i].Data = slices.Clone(arrays[i].Data)
		amplify(backend.Values[float32](arrays[i].Data), 1, inputsOf(arrays[i]), actorGains)
	}
	return append(arrays, backend.Array{Name: "observation.clip", Type: backend.Float64, Shape: []int{len(clips)}, Data: backend.Bytes(clips)})
}

func indexOf(arrays []backend.Array, name string) int {
	return slices.IndexFunc(arrays, func(a backend.Array) bool { return a.Name == name })
}

// fold changes the named array if there is one, and keeps what it was under the prefix.
func fold(arrays []backend.Array, prefix, name string, change func([]float32)) []backend.Array {
	i := indexOf(arrays, name)
	if i < 0 {
		return arrays
	}
	kept := arrays[i]
	values := backend.Values[float32](kept.Data)
	kept.Name, kept.Data = prefix+name, slices.Clone(kept.Data)
	change(values)
	return append(arrays, kept)
}

// gainsOf is how much larger each seed's inputs are than nn.UsualEpsilon would leave them, or nil if none is.
func gainsOf(arrays []backend.Array) (gains []float64) {
	values := func(name string) []float64 {
		if i := indexOf(arrays, "observation."+name); i >= 0 {
			return backend.Values[float64](arrays[i].Data)
		}
		return nil
	}
	counts, means, variances := values("count"), values("mean"), values("var")
	if len(counts) == 0 || len(means) != len(variances) {
		return nil
	}
	for i, variance := range variances {
		epsilon := nn.Epsilon(counts[i*len(counts)/len(means)], means[i], variance)
		gains = append(gains, math.Sqrt((variance+nn.UsualEpsilon)/(variance+epsilon)))
	}
	if !slices.ContainsFunc(gains, func(gain float64) bool { return gain > 1 }) {
		return nil
	}
	return gains
}

// conversion takes a value that belongs to one number of the action from one side's units to the other's.
type conversion func(x, shift, scale float64) float64

// folding is a tensor that rescaling changes.
type folding struct {
	name         string
	fold, unfold conversion
}

func foldings(hidden int) []folding {
	return []folding{{
		fmt.Sprintf("actor.%d.weight", hidden),
		func(x, _, scale float64) float64 { return x * scale },
		func(x, _, scale float64) float64 { return x / scale },
	}, {
		fmt.Sprintf("actor.%d.bias", hidden),
		func(x, shift, scale float64) float64 { return (x - shift) * scale },
		func(x, shift, scale float64) float64 { return x/scale + shift },
	}, {
		"log_std",
		func(x, _, scale float64) float64 { return x + math.Log(scale) },
		func(x, _, scale float64) float64 { return x - math.Log(scale) },
	}}
}

// convert changes values that have an equal share for each of so many seeds, and in that for each number of the action.
func convert(values []float32, seeds int, r host.Rescaling, change conversion) {
	row := max(len(values)/seeds/len(r.Scales), 1)
	for i, x := range values {
		column := i / row % len(r.Scales)
		values[i] = float32(change(float64(x), float64(r.Shifts[column]), float64(r.Scales[column])))
	}
}
