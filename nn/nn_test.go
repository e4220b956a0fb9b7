package nn_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/nn"
)

var architecture = nn.Architecture{
	Observations: 5, Hidden: []int{64, 64, 17},
	Segments: []nn.Segment{{Distribution: nn.Categorical, Size: 3}, {Distribution: nn.Gaussian, Size: 2}},
}

func initial(t *testing.T, model *nn.ActorCritic, seed int64, orthogonal bool) []float32 {
	t.Helper()
	parameters, err := model.Initial(t.Context(), random.SeedKey(seed), orthogonal, -0.5)
	if err != nil {
		t.Fatal(err)
	}
	return parameters
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}

func TestOrthogonalWeightsHaveTheirGainAsEverySingularValue(t *testing.T) {
	model := nn.NewActorCritic(backend.NewPlan(1), architecture)
	parameters := widen(initial(t, model, 1, true))
	gains := []float64{math.Sqrt2, math.Sqrt2, math.Sqrt2, 0.01, math.Sqrt2, math.Sqrt2, math.Sqrt2, 1}
	for i, layer := range slices.Concat(model.Actor.Stages(), model.Critic.Stages()) {
		var svd mat.SVD
		if !svd.Factorize(mat.NewDense(layer.In, layer.Out, parameters[layer.Weight:][:layer.In*layer.Out]), mat.SVDNone) {
			t.Fatalf("layer %d has no singular values", i)
		}
		for _, value := range svd.Values(nil) {
			if !(math.Abs(value/gains[i]-1) < 1e-6) {
				t.Errorf("layer %d has the singular value %v, want %v", i, value, gains[i])
			}
		}
		if biases := parameters[layer.Bias:][:layer.Out]; slices.Min(biases) != 0 || slices.Max(biases) != 0 {
			t.Errorf("layer %d has the biases %v", i, biases)
		}
	}
	if logStd := parameters[(model.Head.LogStd.Offset-model.Parameters.Offset)/4:][:2]; !slices.Equal(logStd, []float64{-0.5, -0.5}) {
		t.Errorf("log_std is %v", logStd)
	}
}

func TestPlainWeightsAreUniformWithinPyTorchsBound(t *testing.T) {
	model := nn.NewActorCritic(backend.NewPlan(1), architecture)
	parameters, layer := widen(initial(t, model, 1, false)), model.Actor.Stages()[1]
	const bound = 1.0 / 8
	for name, values := range map[string][]float64{"weights": parameters[layer.Weight:][:64*64], "biases": parameters[layer.Bias:][:64]} {
		mean, deviation := stat.MeanStdDev(values, nil)
		slack := 3 / math.Sqrt(float64(len(values)))
		if slices.Min(values) < -bound || slices.Max(values) > bound || !(math.Abs(mean/deviation) < slack && math.Abs(deviation*math.Sqrt(3)/bound-1) < slack) {
			t.Errorf("the %s have the mean %v and the deviation %v", name, mean, deviation)
		}
	}
}

func TestNoTwoLayersOrSeedsStartAlike(t *testing.T) {
	model := nn.NewActorCritic(backend.NewPlan(1), architecture)
	for _, orthogonal := range []bool{true, false} {
		var firsts []float32
		for seed := range int64(3) {
			parameters := initial(t, model, seed, orthogonal)
			for _, layer := range slices.Concat(model.Actor.Stages(), model.Critic.Stages()) {
				firsts = append(firsts, parameters[layer.Weight])
			}
		}
		if slices.Sort(firsts); len(slices.Compact(firsts)) != 3*8 {
			t.Errorf("orthogonal %v: some of 24 layers begin with the same weight", orthogonal)
		}
	}
}

func TestNormalisationsAreNamedAndStartAsIdentitiesBesideTheSameWeights(t *testing.T) {
	held := func(a nn.Architecture) map[string][]float32 {
		model, named := nn.NewActorCritic(backend.NewPlan(1), a), map[string][]float32{}
		parameters := initial(t, model, 1, false)
		for _, part := range model.Parts(model.Parameters) {
			named[part.Name] = parameters[(part.Tensor.Offset-model.Parameters.Offset)/4:][:part.Tensor.Len]
		}
		return named
	}
	want, normalized := held(architecture), architecture
	for i, width := range architecture.Hidden {
		for _, network := range []string{"actor", "critic"} {
			want[fmt.Sprintf("%s.%d.norm.weight", network, i)] = slices.Repeat([]float32{1}, width)
			want[fmt.Sprintf("%s.%d.norm.bias", network, i)] = make([]float32, width)
		}
	}
	normalized.LayerNorm = true
	if diff := cmp.Diff(want, held(normalized)); diff != "" {
		t.Error(diff)
	}
}

func TestFilesHoldMatricesAsPyTorchDoes(t *testing.T) {
	plan := backend.NewPlan(2)
	model := nn.NewActorCritic(plan, nn.Architecture{Observations: 2, Segments: []nn.Segment{{Size: 3}}})
	machine, err := cpu.New(kernels.Portable, 1).Load(plan)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = machine.Close() }()
	parts := model.Parts(model.Parameters)[:1]
	stored := []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	weights := backend.Array{Name: "actor.0.weight", Shape: []int{2, 3, 2}, Data: backend.Bytes(stored)}
	if err := nn.Write(machine, parts, []backend.Array{weights}, 2); err != nil {
		t.Fatal(err)
	}

	held := make([]float32, 6)
	if err := machine.Read(parts[0].Tensor, 1, backend.Bytes(held)); err != nil || !slices.Equal(held, []float32{7, 9, 11, 8, 10, 12}) {
		t.Errorf("the second seed holds %v, %v", held, err)
	}
	arrays, err := nn.Read(machine, 2, parts)
	if err != nil || !slices.Equal(arrays[0].Shape, weights.Shape) || !slices.Equal(backend.Values[float32](arrays[0].Data), stored) {
		t.Errorf("read back %v, %v", arrays, err)
	}

	for want, bad := range map[string]backend.Array{
		"missing": {Name: "other", Shape: weights.Shape, Data: weights.Data},
		"shape":   {Name: weights.Name, Shape: []int{2, 2, 3}, Data: weights.Data},
		"type":    {Name: weights.Name, Type: backend.Int32, Shape: weights.Shape, Data: weights.Data},
		"size":    {Name: weights.Name, Shape: weights.Shape, Data: weights.Data[4:]},
	} {
		if err := nn.Write(machine, parts, []backend.Array{bad}, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
