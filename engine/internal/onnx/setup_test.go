package onnx_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/engine/internal/rundir"
	"github.com/rltrain/rltrain/envs"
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
	name, path   string
	env          envs.Info
	observations [][]float32
	actions      []float32
	// unbounded is whether an outlier reaches the last layer at its full size.
	unbounded bool
}

// examples has every kind of action, activation and normalisation. Pendulum's bounds are not 1, and it has one column.
func examples(t *testing.T) (all []example) {
	t.Helper()
	for _, id := range []string{"Acrobot-v1", "Pendulum-v1", "HalfCheetah-v5"} {
		env, err := envs.Describe(id)
		check(t, err)
		for _, activation := range []string{"tanh", "relu"} {
			for _, normalize := range []bool{false, true} {
				// The rate is high so that actions soon reach their bounds.
				run, path := export(t, fmt.Sprintf(`preset = "sb3"
					steps = 1024
					env = {id = %q, normalize_obs = %t, clip_obs = 5.0}
					network = {activation = %q, hidden = [64, 48], ortho_init = false}
					ppo = {n_steps = 256, n_epochs = 2, learning_rate = 3e-3}
					eval.episodes = 0`, id, normalize, activation))
				rows := rawObservations(env.Observations)
				all = append(all, example{
					fmt.Sprintf("%s,%s,normalize=%t", id, activation, normalize), path, env, rows, ownActions(t, run, env, rows),
					activation == "relu" && !normalize,
				})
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

// ownActions runs the operations that an evaluation runs, on the policy of a run of one seed.
func ownActions(t *testing.T, run *engine.Run, env envs.Info, rows [][]float32) []float32 {
	t.Helper()
	architecture, err := ppo.Architecture(run.Config)
	check(t, err)
	plan := backend.NewPlan(1)
	networks, normalizer := nn.NewActorCritic(plan, architecture), nn.NewNormalizer(plan, env.Observations, true)
	columns := networks.Head.Actions()
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	input, output, control := floats(len(rows)*env.Observations), floats(len(rows)*networks.Head.Outputs()), floats(len(rows)*columns)
	clip, low, high := floats(1), floats(columns), floats(columns)

	var ops []backend.Op
	parts := networks.Parts(networks.Parameters)
	if run.Config.Env.NormalizeObs {
		ops = append(ops, normalizer.Freeze(), normalizer.Apply(input, input, clip))
		parts = append(parts, normalizer.Parts("observation", normalizer.Stats)...)
	}
	program := plan.Program(append(ops,
		backend.Forward{Network: networks.Actor, Input: input, Output: output},
		backend.Sample{
			Head: networks.Head, Output: output, Greedy: true, Low: low, High: high,
			Stream: backend.Stream{Round: plan.Tensor(backend.Int32, 1)},
			Action: floats(control.Len), LogProb: floats(len(rows)), Control: control,
		})...)

	file, err := rundir.ReadPolicy(filepath.Join(run.Dir, rundir.PolicyFile))
	check(t, err)
	b, _, err := hardware.Open("cpu", 1)
	check(t, err)
	machine, err := b.Load(plan)
	check(t, err)
	if env.Choices > 0 {
		env.Low, env.High = []float32{0}, []float32{float32(env.Choices - 1)}
	}
	write := func(to backend.Tensor, values ...float32) error { return machine.Write(to, 0, backend.Bytes(values)) }
	actions := make([]float32, control.Len)
	check(t, errors.Join(
		nn.Write(machine, parts, file.Arrays, 1), machine.Write(plan.Active, 0, backend.Bytes([]int32{1})),
		write(input, slices.Concat(rows...)...), write(clip, float32(run.Config.Env.ClipObs)), write(low, env.Low...), write(high, env.High...),
		machine.Run(t.Context(), program), machine.Read(control, 0, backend.Bytes(actions)), machine.Close(), b.Close()))
	return actions
}

// compare holds actions to within 1e-5 of rltrain's own. Where nothing bounds an outlier, float32 sums of its size round
// by their order, in rltrain too, so past 100 the tolerance grows with it.
func (e example) compare(t *testing.T, actions []float32) {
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
		difference := math.Abs(float64(actions[i] - want))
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
