package cuda_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/testbackends"
)

// Whole numbers make every sum exact in any order, so a card's tensor cores must give these very results. A wrong layout
// of their fragments or a wrong rounding cannot hide in a tolerance.
func TestProductsOfWholeNumbersAreExact(t *testing.T) {
	for suffix, precision := range map[string]backend.Precision{"": backend.Single, "_bf16": backend.BFloat16} {
		for size, adjust := range map[string]func(backend.Backend){"small": func(backend.Backend) {}, "large": cuda.Shrink} {
			// Only rows of whole quads take the kernels' quicker loop, and in a weight gradient only those that are not picked.
			for _, c := range []layerCase{{270, 132, 164, false}, {130, 96, 128, true}, {70, 131, 67, true}} {
				t.Run(fmt.Sprint(size, suffix, c), func(t *testing.T) {
					b := testbackends.CUDA(t)
					adjust(b)
					r := rollOf(b)
					c.check(t, b, precision)
					r.expect(t, fmt.Sprintf("layer_%[1]s input_gradient_%[1]s weight_gradient_%[1]s", size+suffix), "")
				})
			}
		}
	}
}

type layerCase struct {
	rows, in, out int
	picked        bool
}

func (c layerCase) check(t *testing.T, b backend.Backend, precision backend.Precision) {
	plan, rng := backend.NewPlan(1), rand.New(rand.NewPCG(1, 2))
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	weights := c.in * c.out
	network := backend.Network{
		Layers: []backend.Layer{backend.Dense{In: c.in, Out: c.out, Bias: weights}}, Parameters: floats(weights + c.out), Precision: precision,
	}
	forward := backend.Forward{Network: network, Input: floats(c.rows * c.in), Output: floats(c.rows * c.out), Kept: floats(network.Kept(c.rows))}
	order := make([]int32, c.rows)
	for row := range order {
		if order[row] = int32(row); c.picked {
			order[row] = rng.Int32N(int32(c.rows))
		}
	}
	if c.picked {
		forward.Rows = plan.Tensor(backend.Int32, c.rows)
	}
	backward := backend.Backward{
		Of: forward, OutputGradient: floats(c.rows * c.out), Gradient: floats(weights + c.out), InputGradient: floats(c.rows * c.in),
	}
	program := plan.Program(forward, backward)
	if _, err := b.Memory(plan); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	m := counting{Plan: plan}.load(t, b)
	fill := func(tensor backend.Tensor) []float32 {
		values := make([]float32, tensor.Len)
		for i := range values {
			values[i] = float32(rng.IntN(601) - 300)
		}
		must(t, m.Write(tensor, 0, backend.Bytes(values)))
		return values
	}
	x, w, dy := fill(forward.Input), fill(network.Parameters), fill(backward.OutputGradient)
	if c.picked {
		must(t, m.Write(forward.Rows, 0, backend.Bytes(order)))
	}
	must(t, m.Run(t.Context(), program))

	// From 256 to 512 bfloat16 has only the even numbers.
	rounded := func(v float32) float32 {
		if precision == backend.Single || max(v, -v) <= 256 {
			return v
		}
		return float32(2 * math.RoundToEven(float64(v)/2))
	}
	y, dw, dx := slices.Repeat(w[weights:], c.rows), make([]float32, len(w)), make([]float32, len(x))
	for row, sample := range order {
		for o := range c.out {
			dw[weights+o] += dy[row*c.out+o]
			for i := range c.in {
				input, weight, gradient := rounded(x[int(sample)*c.in+i]), rounded(w[i*c.out+o]), rounded(dy[row*c.out+o])
				y[row*c.out+o] += input * weight
				dw[i*c.out+o] += input * gradient
				dx[row*c.in+i] += weight * gradient
			}
		}
	}
	expect := func(name string, tensor backend.Tensor, want []float32) {
		got := make([]float32, len(want))
		must(t, m.Read(tensor, 0, backend.Bytes(got)))
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("%s[%d] is %v, want %v", name, i, got[i], want[i])
				return
			}
		}
	}
	expect("Output", forward.Output, y)
	expect("Gradient", backward.Gradient, dw)
	expect("InputGradient", backward.InputGradient, dx)
}

func TestAnOldCardRefusesBFloat16(t *testing.T) {
	plan := backend.NewPlan(1)
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	network := backend.Network{Layers: []backend.Layer{backend.Dense{In: 1, Out: 1, Bias: 1}}, Parameters: floats(2), Precision: backend.BFloat16}
	plan.Program(backend.Forward{Network: network, Input: floats(1), Output: floats(1)})

	t.Setenv("RLTRAIN_EMULATOR_CAPABILITY", "75")
	old := emulator(t)
	_, err := old.Memory(plan)
	mentions(t, err, "network.precision", "8.0", "7.5")
	_, err = old.Load(plan)
	mentions(t, err, "network.precision")

	t.Setenv("RLTRAIN_EMULATOR_CAPABILITY", "80")
	counting{Plan: plan}.load(t, emulator(t))
}
