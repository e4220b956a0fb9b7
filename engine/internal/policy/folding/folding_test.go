package folding

import (
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

// ones is a first layer with two outputs, for each seed.
func ones(name string, seeds, inputs int) backend.Array {
	return backend.Array{Name: name + ".0.weight", Shape: []int{seeds, 2, inputs}, Data: backend.Bytes(slices.Repeat([]float32{1}, seeds*2*inputs))}
}

func statistics(seeds int, variances ...float64) (arrays []backend.Array) {
	for name, values := range map[string][]float64{"count": slices.Repeat([]float64{1000}, seeds), "mean": make([]float64, len(variances)), "var": variances} {
		arrays = append(arrays, backend.Array{Name: "observation." + name, Type: backend.Float64, Shape: []int{seeds, len(values) / seeds}, Data: backend.Bytes(values)})
	}
	return arrays
}

func wantWeights(t *testing.T, arrays []backend.Array, name string, rows ...[]float64) {
	t.Helper()
	got, want := backend.Values[float32](arrays[indexOf(arrays, name+".0.weight")].Data), slices.Concat(rows...)
	if !slices.EqualFunc(got, want, func(a float32, b float64) bool { return math.Abs(float64(a)/b-1) < 1e-6 }) {
		t.Errorf("%s has %v, want %v", name, got, want)
	}
}

const tiny = 1e-16

// tinyGain is what a reader, who adds the usual epsilon, must be given back.
var tinyGain = math.Sqrt((tiny + nn.UsualEpsilon) / (tiny + nn.Epsilon(1000, 0, tiny)))

func TestCriticsOfActionsHoldTheGainOfTheObservationAlone(t *testing.T) {
	arrays := Fold(append(statistics(2, tiny, 1, 1, tiny), ones("actor", 2, 2), ones("critic", 2, 3), ones("second_critic", 2, 3)), 2, 1, host.Rescaling{})
	first, second := []float64{tinyGain, 1, 1}, []float64{1, tinyGain, 1}
	wantWeights(t, arrays, "actor", first[:2], first[:2], second[:2], second[:2])
	for _, critic := range []string{"critic", "second_critic"} {
		wantWeights(t, arrays, critic, first, first, second, second)
		wantWeights(t, Unfold(arrays, 2, 1, host.Rescaling{}), critic, slices.Repeat([]float64{1}, 12))
	}
}

func TestAnExportedActorHoldsTheGainsOfTheColumnsThatItSees(t *testing.T) {
	arrays := Fold(append(statistics(1, 1, 1, tiny), ones("actor", 1, 2), ones("critic", 1, 3)), 1, 1, host.Rescaling{})
	exported := Exported(arrays, 10, []int{1})
	wantWeights(t, exported, "actor", []float64{1, tinyGain, 1, tinyGain})
	wantWeights(t, exported, "critic", []float64{1, 1, tinyGain, 1, 1, tinyGain})
	wantWeights(t, Unfold(arrays, 1, 1, host.Rescaling{}), "actor", []float64{1, 1, 1, 1})
}
