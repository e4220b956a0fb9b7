package onnx_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/onnx"
	"github.com/rltrain/rltrain/nn"
)

func TestTheGraphActsAsRltrainDoes(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			file, err := os.ReadFile(e.path)
			check(t, err)
			e.compare(t, interpret(t, file, e.observations))
		})
	}
}

// linear is a policy whose two means are its one observation.
func linear() onnx.Policy {
	return onnx.Policy{
		Network: nn.Architecture{Observations: 1, Segments: []backend.Segment{{Distribution: backend.Gaussian, Size: 2}}},
		Arrays: []backend.Array{
			{Name: "actor.0.weight", Shape: []int{2, 1}, Data: backend.Bytes([]float32{1, 1})},
			{Name: "actor.0.bias", Shape: []int{2}, Data: backend.Bytes([]float32{0, 0})},
		},
		Low: []float32{-1, 0}, High: []float32{2, 3},
	}
}

func TestEachActionHasItsOwnBounds(t *testing.T) {
	file, err := onnx.Encode(linear())
	check(t, err)
	if got, want := interpret(t, file, [][]float32{{-9}, {1}, {9}}), []float32{-1, 0, 1, 1, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("actions %v, want %v", got, want)
	}
}

func TestAPolicyThatDoesNotFitIsRefused(t *testing.T) {
	one := backend.Segment{Distribution: backend.Categorical, Size: 1}
	for mention, spoil := range map[string]func(*onnx.Policy){
		"actor.0.bias is missing":      func(p *onnx.Policy) { p.Arrays = p.Arrays[:1] },
		"actor.0.weight has the shape": func(p *onnx.Policy) { p.Network.Observations = 2 },
		"observation.mean is missing":  func(p *onnx.Policy) { p.Normalize = true },
		"2 parts":                      func(p *onnx.Policy) { p.Network.Segments = []backend.Segment{one, one} },
	} {
		policy := linear()
		spoil(&policy)
		if _, err := onnx.Encode(policy); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("error %v, want one with %q", err, mention)
		}
	}
}
