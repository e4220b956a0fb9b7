package onnx_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/policy/onnx"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/builtin"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// export trains a config on the CPU, and returns the run and the path of its model.
func export(t *testing.T, toml string) (*engine.Run, string) {
	t.Helper()
	cfg, err := engine.LoadConfig([]byte("backend = 'cpu'\n" + toml))
	check(t, err)
	run, err := engine.Train(t.Context(), cfg, t.TempDir(), engine.Monitor{})
	check(t, err)
	policy, err := run.Policy(cfg.Seed)
	check(t, err)
	path := filepath.Join(run.Dir, "policy.onnx")
	check(t, policy.WriteONNX(path))
	return run, path
}

// example is an exported policy, with what rltrain itself does on some raw observations.
type example struct {
	name, path          string
	spaces              host.Spaces
	observations, masks [][]float32
	actions             []float64
	// trained is whether it comes from a run, and so names its environment and settings.
	trained bool
	// unbounded is whether an outlier reaches the last layer at its full size.
	unbounded bool
}

// maskInput is what the model's second input takes, if it has one.
func (e example) maskInput() [][]float32 {
	if e.spaces.MaskFrom == "observation" {
		return nil
	}
	return e.masks
}

func examples(t *testing.T) []example {
	t.Helper()
	return slices.Concat(trainedExamples(t), spaceExamples(t))
}

// trainedExamples has every kind of built-in action, activation and normalisation. Pendulum's bounds are not 1, and it
// has one column.
func trainedExamples(t *testing.T) (all []example) {
	t.Helper()
	for _, id := range []string{"Acrobot-v1", "Pendulum-v1", "HalfCheetah-v5"} {
		env, err := builtin.With(id, nil)
		check(t, err)
		for _, activation := range []string{"tanh", "relu", "elu", "silu"} {
			for _, normalize := range []bool{false, true} {
				layerNorm := id == "Pendulum-v1" && (activation == "elu" || activation == "silu")
				// The rate is high so that actions soon reach their bounds.
				run, path := export(t, fmt.Sprintf(`preset = "sb3"
					steps = 1024
					env = {id = %q, normalize_obs = %t, clip_obs = 5.0}
					network = {activation = %q, hidden = [64, 48], ortho_init = false, layer_norm = %t}
					ppo = {n_steps = 256, n_epochs = 2, learning_rate = 3e-3}
					eval.episodes = 0`, id, normalize, activation, layerNorm))
				network, _, err := learn.Of(run.Config).Policy.Network(run.Config, nil, host.Rescaling{})
				check(t, err)
				file, err := rundir.ReadPolicy(filepath.Join(run.Dir, rundir.PolicyFile))
				check(t, err)
				e := example{
					name: fmt.Sprintf("%s,%s,normalize=%t", id, activation, normalize), path: path, spaces: env.Spaces(),
					observations: rawObservations(network.Observations), trained: true, unbounded: activation != "tanh" && !normalize && !layerNorm,
				}
				e.actions = e.ownActions(t, onnx.Policy{Network: network, Arrays: file.Arrays, Normalize: normalize, ClipObs: 5})
				all = append(all, e)
			}
		}
	}
	return all
}

// rawObservations are normal numbers at several scales. Every other row has one outlier, of up to a million.
func rawObservations(width int) [][]float32 {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]float32, 1001)
	for i := range rows {
		scale := math.Pow(10, float64(i%3-1))
		for range width {
			rows[i] = append(rows[i], float32(scale*random.NormFloat64()))
		}
		if i%2 == 1 {
			rows[i][random.IntN(width)] = float32(math.Copysign(math.Pow(10, 1+5*random.Float64()), random.NormFloat64()))
		}
	}
	return rows
}

// ownActions runs the operations that an evaluation runs, and turns their columns into the actions of the space.
func (e example) ownActions(t *testing.T, policy onnx.Policy) []float64 {
	t.Helper()
	plan, rows, space := backend.NewPlan(1), len(e.observations), e.spaces.Action
	networks, normalizer := nn.NewActorCritic(plan, policy.Network), nn.NewNormalizer(plan, policy.Network.Observations, true)
	head, columns := networks.Head, space.Columns()
	floats := func(width int) backend.Tensor { return plan.Matrix(backend.Float32, rows, width) }
	input, output, control := floats(policy.Network.Observations), floats(head.Outputs()), floats(columns)
	clip, mask := plan.Tensor(backend.Float32, 1), floats(e.spaces.MaskWidth())
	for _, count := range space.Choices() {
		space.Low, space.High = append(space.Low, 0), append(space.High, float32(count-1))
	}
	inputs := map[backend.Tensor][]float32{input: slices.Concat(e.observations...), clip: {policy.ClipObs}}
	if e.spaces.Masked {
		inputs[mask] = slices.Concat(e.masks...)
	}

	var ops []backend.Op
	parts := slices.DeleteFunc(networks.Parts(networks.Parameters), func(p nn.Part) bool { return !strings.HasPrefix(p.Name, "actor.") })
	if policy.Normalize {
		ops = append(ops, normalizer.Freeze(), normalizer.Apply(input, input, clip))
		parts = append(parts, normalizer.Parts("observation", normalizer.Stats)...)
	}
	program := plan.Program(append(ops,
		backend.Forward{Network: networks.Actor, Input: input, Output: output},
		plan.Map("mode", rows, func(r *backend.Row) { head.Policy(r, r.Own(output), r.Own(mask)).Mode(r.Own(control)) }))...)

	b, _, err := hardware.Open("cpu", 1, hardware.Preference{}, nil)
	check(t, err)
	machine, err := b.Load(plan)
	check(t, err)
	for to, values := range inputs {
		check(t, machine.Write(to, 0, backend.Bytes(values)))
	}
	controls := make([]float32, control.Len)
	check(t, errors.Join(
		nn.Write(machine, parts, policy.Arrays, 1), machine.Write(plan.Active, 0, backend.Bytes([]int32{1})),
		machine.Run(t.Context(), program), machine.Read(control, 0, backend.Bytes(controls)), machine.Close(), b.Close()))

	actions := widen(controls)
	for i := range actions {
		actions[i] = min(max(actions[i], float64(space.Low[i%columns])), float64(space.High[i%columns]))
		if space.Integer {
			actions[i] = math.RoundToEven(actions[i])
		}
		if space.Starts != nil {
			actions[i] += float64(space.Starts[i%columns])
		}
	}
	return actions
}

// compare holds actions to within 1e-5 of rltrain's own. Where nothing bounds an outlier, float32 sums of its size round
// by their order, in rltrain too, so past 100 the tolerance grows with it.
func (e example) compare(t *testing.T, actions []float64) {
	t.Helper()
	if len(actions) != len(e.actions) {
		t.Fatalf("%d actions, want %d", len(actions), len(e.actions))
	}
	worst, columns := 0.0, len(actions)/len(e.observations)
	for i, want := range e.actions {
		row, scale := e.observations[i/columns], 1.0
		if e.unbounded {
			scale = max(1, float64(max(slices.Max(row), -slices.Min(row)))/100)
		}
		difference := math.Abs(actions[i] - want)
		if !(difference <= 1e-5*scale) {
			t.Fatalf("action %v, want %v, for %v", actions[i], want, row)
		}
		if scale == 1 {
			worst = max(worst, difference)
		}
	}
	t.Logf("largest difference where 1e-5 is allowed: %.2g", worst)
	if slices.Min(e.actions) == slices.Max(e.actions) {
		t.Error("the policy always takes one action, so the comparison shows little")
	}
}
