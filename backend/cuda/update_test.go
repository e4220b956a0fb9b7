package cuda_test

import (
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/backendtest"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

// These sizes take two networks of 64x64 in turn, then side by side, and then with the gradient and one moment beside them.
func TestFusedKernelsOfAWholeUpdateHaveTheSameBytesOnAnyCard(t *testing.T) {
	backends := []backend.Backend{emulator(t), emulator(t)}
	cuda.CutUpdates(backends[1])
	for _, kib := range []int{99, 128, 163, 200} {
		b := emulator(t)
		cuda.LimitShared(b, kib<<10)
		backends = append(backends, b)
	}
	backendtest.CompareUpdates(t, backends...)
}

// ppoLike is a loop of so many minibatches, for an actor and a critic of the same hidden layers.
func ppoLike(seeds, turns, rows int, hidden ...int) *backend.Plan {
	plan := backend.NewPlan(seeds)
	model := nn.NewActorCritic(plan, nn.Architecture{Observations: 4, Hidden: hidden, Segments: []nn.Segment{{Distribution: nn.Categorical, Size: 2}}})
	adam, input, order := nn.NewAdam(plan, model.Parameters), plan.Matrix(backend.Float32, rows, 4), plan.Tensor(backend.Int32, rows)
	pass := func(network backend.Network, figures int) backend.Pass {
		return plan.Pass(network, input, order, adam.Gradient, backend.Objective{
			Figures: plan.Tensor(backend.Float32, figures),
			Loss: func(_ *backend.Row, output trace.Array, _ trace.Value) (trace.Value, []trace.Value) {
				return output.At(0).Square(), slices.Repeat([]trace.Value{output.At(0)}, figures)
			},
		})
	}
	dials := backend.NewRecord[nn.AdamDials](plan)
	plan.Program(backend.Repeat{Counter: plan.Counter(), Times: turns, Body: []backend.Op{
		backend.Minibatch{Passes: []backend.Pass{pass(model.Actor, 4), pass(model.Critic, 1)}}, adam.Measure(), adam.Step(&dials.Layout, dials.Field),
	}})
	return plan
}

// docs/cuda.md quotes these.
func TestTheShapeAndTheCardChooseAWholeUpdate(t *testing.T) {
	const lines, entries = 38_000, 38_000 // roughly the bytes of a tile, and of the weights, the gradient or a moment
	for name, c := range map[string]struct {
		kib, rows, width int
		tiles, tensors   int // in shared memory, or 0 for another path
	}{
		"an H100": {227, 64, 64, 2, 4}, "an A100": {163, 64, 64, 2, 2}, "an RTX 4090": {99, 64, 64, 1, 1}, "a T4": {64, 64, 64, 0, 0},
		"256 rows": {227, 256, 64, 2, 4}, "257 rows": {227, 257, 64, 0, 0}, "wide networks": {227, 64, 256, 0, 0},
	} {
		for _, seeds := range []int{1, 1024} {
			bytes := 0
			b := onPaper(t, func(kernel string, grid driver.Grid, _ []int64, _ []byte) {
				if kernel == "update" {
					bytes = grid.SharedBytes
				}
			})
			cuda.LimitShared(b, c.kib<<10)
			whole := counting{Plan: ppoLike(seeds, 3, c.rows, c.width, c.width)}.load(t, b).Paths().WholeUpdate
			if want := c.tiles*lines + c.tensors*entries; whole != (want > 0) || bytes < want || bytes > want+lines/4 {
				t.Errorf("%s, %d seeds: the path is %v, with %d bytes of shared memory, want about %d", name, seeds, whole, bytes, want)
			}
		}
	}
}

// A cancellation is noticed only between graphs.
func TestALongUpdateIsCutIntoLaunches(t *testing.T) {
	for seeds, want := range map[int]bool{1: false, 10_000: true} {
		cut := false
		counting{Plan: ppoLike(seeds, 320, 64, 64, 64)}.load(t, onPaper(t, func(kernel string, _ driver.Grid, _ []int64, _ []byte) {
			cut = cut || kernel == "advance"
		}))
		if cut != want {
			t.Errorf("whether the update of %d seeds is cut is %v", seeds, cut)
		}
	}
}

func TestFusedKernelsOfAStepwiseUpdateAgreeWithTheReference(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Stepwise(b)
	r := rollOf(b)
	backendtest.CompareUpdates(t, b)
	r.expect(t, "minibatch chain", "update")
}
