package onnx_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/onnx"
	"github.com/rltrain/rltrain/envs/host"
)

// refusal is a model, and inputs whose second row it must fail on.
type refusal struct {
	file                []byte
	observations, masks [][]float32
	node                string
}

func refusals(t *testing.T) (all []refusal) {
	t.Helper()
	add := func(action host.Space, normalize bool, second float64, mask []float32, node string) {
		policy := policyFor(host.Spaces{Observation: host.Space{Type: host.Box, Shape: []int{2}}, Action: action, Masked: mask != nil})
		backend.Values[float32](policy.Arrays[0].Data)[1] = 1e10
		policy.Normalize, policy.ClipObs = normalize, 10
		for name, values := range map[string][]float64{"count": {5}, "mean": {0, 0}, "var": {1, 1}} {
			array := backend.Array{Name: "observation." + name, Type: backend.Float64, Shape: []int{len(values)}, Data: backend.Bytes(values)}
			policy.Arrays = append(policy.Arrays, array)
		}
		file, err := onnx.Encode(policy)
		check(t, err)
		r := refusal{file: file, observations: [][]float32{{1, 1}, {1, float32(second)}}, node: node}
		if mask != nil {
			r.masks = [][]float32{{0, 1, 1, 0, 0}, mask}
		}
		all = append(all, r)
	}
	for _, action := range []host.Space{actionSpaces["Discrete"], actionSpaces["Box matrix"], actionSpaces["Box of integers"], multiDiscrete(2, 3)} {
		add(action, false, math.NaN(), nil, "observation_is_not_finite")
		add(action, true, math.Inf(-1), nil, "observation_is_not_finite") // which the clip would hide
		add(action, false, 1e30, nil, "output_is_not_finite")
	}
	add(multiDiscrete(2, 3), false, math.NaN(), []float32{1, 1, 1, 1, 1}, "observation_is_not_finite")
	add(multiDiscrete(2, 3), false, 1, []float32{1, 1, 0, 0, 0}, "mask_allows_no_choice")
	add(multiDiscrete(2, 3), false, 1, []float32{0, 0, 1, 1, 1}, "mask_allows_no_choice")
	return all
}

func TestTheGraphFailsWhereAnActorRefuses(t *testing.T) {
	for _, r := range refusals(t) {
		if actions, failed := interpret(t, r.file, r.observations, r.masks); failed != r.node {
			t.Errorf("%v under %v: the actions %v and the failure %q, want %s", r.observations, r.masks, actions.data, failed, r.node)
		}
	}
}

func TestONNXRuntimeFailsWhereAnActorRefuses(t *testing.T) {
	python := needPython(t)
	asText := func(rows [][]float32) (text [][]string) {
		for _, row := range rows {
			text = append(text, strings.Fields(strings.Trim(fmt.Sprint(row), "[]")))
		}
		return text
	}
	request, nodes := map[string]map[string][][]string{}, map[string]string{}
	for _, r := range refusals(t) {
		path := filepath.Join(t.TempDir(), "policy.onnx")
		check(t, os.WriteFile(path, r.file, 0o600))
		if request[path], nodes[path] = (map[string][][]string{"observation": asText(r.observations)}), r.node; r.masks != nil {
			request[path]["action_mask"] = asText(r.masks)
		}
	}
	answers := ask[map[string]string](t, python, request, "refuse")
	for path, node := range nodes {
		if !strings.Contains(answers[path], node) {
			t.Errorf("for %v onnxruntime gives %q, want a failure of %s", request[path], answers[path], node)
		}
	}
}
