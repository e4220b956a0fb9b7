package onnx_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/onnx"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

func TestTheGraphActsAsRltrainDoes(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			file, err := os.ReadFile(e.path)
			check(t, err)
			actions, failed := interpret(t, file, e.observations, e.maskInput())
			if failed != "" {
				t.Fatalf("the node %s failed", failed)
			}
			if !slices.Equal(actions.shape, e.spaces.Action.Shape) {
				t.Errorf("an action has the shape %v, want %v", actions.shape, e.spaces.Action.Shape)
			}
			e.compare(t, actions.data)
		})
	}
}

// linear is a policy whose two means are its one observation.
func linear() onnx.Policy {
	return onnx.Policy{
		Network: nn.Architecture{Observations: 1, Segments: []nn.Segment{{Distribution: nn.Gaussian, Size: 2}}},
		Arrays: []backend.Array{
			{Name: "actor.0.weight", Shape: []int{2, 1}, Data: backend.Bytes([]float32{1, 1})},
			{Name: "actor.0.bias", Shape: []int{2}, Data: backend.Bytes([]float32{0, 0})},
		},
		Spaces: host.Spaces{
			Observation: host.Space{Type: host.Box, Shape: []int{1}},
			Action:      host.Space{Type: host.Box, Shape: []int{2}, Low: []float32{-1, 0}, High: []float32{2, 3}},
		},
	}
}

func TestEachActionHasItsOwnBounds(t *testing.T) {
	file, err := onnx.Encode(linear())
	check(t, err)
	got, _ := interpret(t, file, [][]float32{{-9}, {1}, {9}}, nil)
	if want := []float64{-1, 0, 1, 1, 2, 3}; !slices.Equal(got.data, want) {
		t.Errorf("actions %v, want %v", got.data, want)
	}
}

func TestAPolicyThatDoesNotFitIsRefused(t *testing.T) {
	one := nn.Segment{Distribution: nn.Categorical, Size: 1}
	for mention, spoil := range map[string]func(*onnx.Policy){
		"actor.0.bias is missing":      func(p *onnx.Policy) { p.Arrays = p.Arrays[:1] },
		"actor.0.weight has the shape": func(p *onnx.Policy) { p.Network.Observations, p.Spaces.Observation.Shape = 2, []int{2} },
		"observation.mean is missing":  func(p *onnx.Policy) { p.Normalize = true },
		"Box(3) flatten to 3":          func(p *onnx.Policy) { p.Spaces.Observation.Shape = []int{3} },
		"1 lower and 2 upper bounds":   func(p *onnx.Policy) { p.Spaces.Action.Low = []float32{0} },
		"do not describe the actions":  func(p *onnx.Policy) { p.Network.Segments = []nn.Segment{one, one} },
	} {
		policy := linear()
		spoil(&policy)
		if _, err := onnx.Encode(policy); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("error %v, want one with %q", err, mention)
		}
	}
}
