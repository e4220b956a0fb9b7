package cuda

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/kernels/trace"
)

func compiled(t *testing.T, plan *backend.Plan) *compiler {
	t.Helper()
	c, err := compile(plan, usualLimits)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestALargeSumSharesALaunchAcrossAGate(t *testing.T) {
	plan := backend.NewPlan(1)
	norm, gate := plan.Tensor(backend.Float32, 1), plan.Tensor(backend.Int32, 1)
	plan.Program(
		backend.Reduce{Kind: backend.Norm, Values: plan.Tensor(backend.Float32, 1<<20), Out: norm},
		plan.Map("review", 1, func(r *backend.Row) { r.Own(gate).Set(0, r.Number(norm).IsFinite().To(trace.Int32)) }),
		backend.When{Flag: gate, Body: []backend.Op{backend.Clear{Tensor: norm}}})
	var kernels []string
	for _, l := range launches(compiled(t, plan).programs[0]) {
		kernels = append(kernels, l.kernel)
	}
	if !slices.Equal(kernels, []string{"chain"}) {
		t.Errorf("launched %v", kernels)
	}
}

func TestAHugeUnfusedMinibatchHasBoundedScratch(t *testing.T) {
	const rows, width = 1 << 24, 512
	plan := backend.NewPlan(1)
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	network := backend.Network{
		Layers:     []backend.Layer{backend.Dense{In: 1, Out: width, Bias: width}, backend.Tanh, backend.Dense{In: width, Out: 1, Weight: 2 * width, Bias: 3 * width}},
		Parameters: floats(3*width + 1),
	}
	plan.Program(backend.Minibatch{Passes: []backend.Pass{plan.Pass(network, floats(rows), plan.Tensor(backend.Int32, rows), floats(3*width+1), backend.Objective{
		Loss: func(_ *backend.Row, output trace.Array, _ trace.Value) (trace.Value, []trace.Value) {
			return output.At(0).Square(), nil
		},
	})}})
	c := compiled(t, plan)
	if scratch := c.slabBytes - plan.SeedBytes; c.minibatches.allFused() || scratch > 2*wordBytes*usualLimits.backwardFloats {
		t.Errorf("%+v, with %d bytes of scratch", c.minibatches, scratch)
	}
}

func TestFewWalkersAreSpreadOverTheCard(t *testing.T) {
	const steps = 2048
	for envs, want := range map[int]driver.Grid{1: {Blocks: 32, Threads: 32}, 64: {Blocks: 256, Threads: 256}} {
		plan := backend.NewPlan(1024)
		rewards := plan.Matrix(backend.Float32, steps, envs)
		walk := plan.Map("walk", envs, func(r *backend.Row) {
			r.Repeat(steps, func(step trace.Value) { r.Column(rewards).Store(step, r.Column(rewards).Load(step).Plus(1)) })
		})
		plan.Program(walk, walk)
		if got := launches(compiled(t, plan).programs[0])[0].grid; got != want {
			t.Errorf("1,024 seeds of %d environments have the grid %+v, want %+v", envs, got, want)
		}
	}
}
