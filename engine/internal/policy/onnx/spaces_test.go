package onnx_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/onnx"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

func multiDiscrete(counts ...int) host.Space {
	return host.Space{Type: host.MultiDiscrete, Shape: []int{len(counts)}, Counts: counts}
}

// nested has every type of space, and flattens to 17 numbers.
var nested = host.Space{Type: host.Dict, Keys: []string{"arm", "gear", "none"}, Parts: []host.Space{
	{Type: host.Tuple, Parts: []host.Space{
		{Type: host.Box, Shape: []int{2, 2}},
		{Type: host.Tuple, Parts: []host.Space{{Type: host.Dict, Keys: []string{"a", "b"}, Parts: []host.Space{
			{Type: host.MultiBinary, Shape: []int{3}}, {Type: host.Box},
		}}}},
		multiDiscrete(2, 3),
	}},
	{Type: host.Discrete, Counts: []int{4}, Starts: []int64{-1}},
	{Type: host.Box, Shape: []int{0}},
}}

// staircase has a number of every count from 1 to 360, which is nearly as many counts as an action can have.
func staircase() host.Space {
	counts := rand.New(rand.NewPCG(1, 1)).Perm(360)
	for i := range counts {
		counts[i]++
	}
	return multiDiscrete(counts...)
}

var actionSpaces = map[string]host.Space{
	"Discrete":             {Type: host.Discrete, Counts: []int{5}},
	"Discrete from -2":     {Type: host.Discrete, Counts: []int{5}, Starts: []int64{-2}},
	"MultiDiscrete":        multiDiscrete(3, 9, 1, 2, 5, 7, 2),
	"MultiDiscrete of one": {Type: host.MultiDiscrete, Counts: []int{4}, Starts: []int64{3}},
	"MultiDiscrete matrix": {Type: host.MultiDiscrete, Shape: []int{2, 3}, Counts: []int{4, 2, 7, 3, 1, 4}, Starts: []int64{0, -5, 1, 0, 9, 1 << 40}},
	"MultiBinary matrix":   {Type: host.MultiBinary, Shape: []int{3, 2}},
	"most bits":            {Type: host.MultiBinary, Shape: []int{host.MaxColumns}},
	"most counts":          staircase(),
	"most lopsided":        multiDiscrete(append(slices.Repeat([]int{1}, host.MaxColumns-1), host.MaxChoices-host.MaxColumns+1)...),
	"Box of one":           {Type: host.Box, Low: []float32{-1}, High: []float32{2}},
	"Box matrix": {
		Type: host.Box, Shape: []int{2, 1, 2}, Low: []float32{-1, 0, -math.MaxFloat32, -3}, High: []float32{1, 2, math.MaxFloat32, -2},
	},
	"Box of integers": {Type: host.Box, Shape: []int{3}, Low: []float32{-9, 0, -2}, High: []float32{9, 3, 2}, Integer: true},
}

// coarse draws multiples of a step, whose products add up exactly in any order. So ties and halves are common, and
// every runtime must settle them alike.
func coarse(random *rand.Rand, n int, step float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = step * float32(random.IntN(3)-1)
	}
	return values
}

// policyFor has one layer.
func policyFor(spaces host.Spaces) onnx.Policy {
	network := nn.Architecture{Observations: spaces.Observation.Width()}
	for _, count := range spaces.Action.Choices() {
		network.Segments = append(network.Segments, nn.Segment{Distribution: nn.Categorical, Size: count})
	}
	if spaces.Action.Type == host.Box {
		network.Segments = []nn.Segment{{Distribution: nn.Gaussian, Size: spaces.Action.Columns()}}
	}
	random, in, out := rand.New(rand.NewPCG(3, 4)), network.Observations, nn.Head{Segments: network.Segments}.Outputs()
	return onnx.Policy{Network: network, Spaces: spaces, Arrays: []backend.Array{
		{Name: "actor.0.weight", Shape: []int{out, in}, Data: backend.Bytes(coarse(random, out*in, 0.5))},
		{Name: "actor.0.bias", Shape: []int{out}, Data: backend.Bytes(coarse(random, out, 1))},
	}}
}

// spaceExamples has a policy for each space of actions, and another under a mask if they are discrete.
func spaceExamples(t *testing.T) (all []example) {
	t.Helper()
	for name, action := range actionSpaces {
		all = append(all, spaceExample(t, name, host.Spaces{Observation: nested, Action: action}))
		if action.Type != host.Box {
			all = append(all, spaceExample(t, name+" masked", host.Spaces{Observation: nested, Action: action, Masked: true}))
		}
	}
	for name, flags := range map[string]host.Space{
		"bits":    {Type: host.MultiBinary, Shape: []int{5}},
		"one-hot": multiDiscrete(2, 2, 2, 2, 2),
		"a tuple": {Type: host.Tuple, Parts: []host.Space{{Type: host.Box, Shape: []int{2}}, {Type: host.MultiBinary, Shape: []int{3}}}},
	} {
		observation := host.Space{Type: host.Dict, Keys: []string{"a", "action_mask"}, Parts: []host.Space{nested, flags}}
		spaces := host.Spaces{Observation: observation, Action: multiDiscrete(2, 3), Masked: true, MaskFrom: "observation"}
		all = append(all, spaceExample(t, "mask observed as "+name, spaces))
	}
	return all
}

// observe writes a mask at the end of an observation, where the spaces have it.
func observe(observation, mask []float32, spaces host.Spaces) {
	flattened := mask
	if spaces.Observation.Parts[1].Type == host.MultiDiscrete {
		flattened = nil
		for _, flag := range mask {
			flattened = append(flattened, 1-flag, flag)
		}
	}
	copy(observation[len(observation)-len(flattened):], flattened)
}

func spaceExample(t *testing.T, name string, spaces host.Spaces) example {
	t.Helper()
	policy, random := policyFor(spaces), rand.New(rand.NewPCG(5, 6))
	e := example{name: name, path: filepath.Join(t.TempDir(), "policy.onnx"), spaces: spaces}
	file, err := onnx.Encode(policy)
	check(t, err)
	check(t, os.WriteFile(e.path, file, 0o600))

	rows := 60
	if len(file) > 100_000 {
		rows = 4
	}
	for range rows {
		e.observations = append(e.observations, coarse(random, policy.Network.Observations, 1))
		if !spaces.Masked {
			continue
		}
		var mask []float32
		for _, count := range spaces.Action.Choices() {
			certain := random.IntN(count)
			for class := range count {
				if mask = append(mask, float32(random.IntN(2))); class == certain {
					mask[len(mask)-1] = 1
				}
			}
		}
		if e.masks = append(e.masks, mask); spaces.MaskFrom == "observation" {
			observe(e.observations[len(e.observations)-1], mask, spaces)
		}
	}
	for i, array := range policy.Arrays {
		policy.Arrays[i].Shape = append([]int{1}, array.Shape...) // a policy file's axis of seeds
	}
	e.actions = e.ownActions(t, policy)
	return e
}

func TestAGraphStaysSmallBesideItsWeights(t *testing.T) {
	for name, action := range actionSpaces {
		policy := policyFor(host.Spaces{Observation: host.Space{Type: host.Box}, Action: action})
		file, err := onnx.Encode(policy)
		check(t, err)
		outputs := nn.Head{Segments: policy.Network.Segments}.Outputs()
		if nodes := len(decode(t, decode(t, file)[7][0])[1]); nodes > 55 || len(file) > 6000+40*outputs {
			t.Errorf("%s: %d nodes and %d bytes for %d outputs", name, nodes, len(file), outputs)
		}
	}
}

func TestMetadataSaysHowAnObservationIsFlattened(t *testing.T) {
	policy := policyFor(host.Spaces{Observation: nested, Action: actionSpaces["Discrete"]})
	policy.Metadata = map[string]string{"env": "Arm"}
	file, err := onnx.Encode(policy)
	check(t, err)
	metadata := map[string]string{}
	for _, entry := range decode(t, file)[14] {
		metadata[decode(t, entry).text(1)] = decode(t, entry).text(2)
	}
	const want = `[{"path":["arm",0],"offset":0,"width":4,"encoding":"row-major"},` +
		`{"path":["arm",1,0,"a"],"offset":4,"width":3,"encoding":"row-major"},` +
		`{"path":["arm",1,0,"b"],"offset":7,"width":1,"encoding":"row-major"},` +
		`{"path":["arm",2],"offset":8,"width":5,"encoding":"one-hot","counts":[2,3],"starts":[0,0]},` +
		`{"path":["gear"],"offset":13,"width":4,"encoding":"one-hot","counts":[4],"starts":[-1]}]`
	if metadata["observation_layout"] != want || metadata["spaces"] != policy.Spaces.Text() || metadata["env"] != "Arm" {
		t.Errorf("metadata %v", metadata)
	}
	if len(policy.Metadata) != 1 {
		t.Errorf("the caller's metadata became %v", policy.Metadata)
	}
}
