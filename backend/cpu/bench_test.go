package cpu_test

import (
	"math"
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/random"
)

// BenchmarkHiddenLayers takes 256 rows through a 256x256 critic and back, on one thread. It reports the quickest turn, which
// other load hardly moves.
func BenchmarkHiddenLayers(b *testing.B) {
	for _, isa := range kernels.Supported() {
		for _, c := range []struct {
			name       string
			activation backend.Activation
			normalized bool
			precision  backend.Precision
		}{
			{name: "relu", activation: backend.ReLU}, {name: "tanh", activation: backend.Tanh},
			{name: "elu", activation: backend.ELU}, {name: "silu", activation: backend.SiLU},
			{name: "norm+relu", activation: backend.ReLU, normalized: true}, {name: "norm+silu", activation: backend.SiLU, normalized: true},
			{name: "relu+bf16", activation: backend.ReLU, precision: backend.BFloat16},
		} {
			b.Run(isa.String()+"/"+c.name, func(b *testing.B) {
				m, program := loadCritic(b, isa, c.activation, c.normalized, c.precision)
				best := math.Inf(1)
				for b.Loop() {
					start := time.Now()
					if err := m.Run(b.Context(), program); err != nil {
						b.Fatal(err)
					}
					best = min(best, float64(time.Since(start)))
				}
				b.ReportMetric(best, "ns/op")
			})
		}
	}
}

func loadCritic(b *testing.B, isa kernels.ISA, activation backend.Activation, normalized bool, precision backend.Precision) (backend.Machine, backend.Program) {
	const rows, inputs, width = 256, 23, 256
	plan, size := backend.NewPlan(1), 0
	floats := func(n int) backend.Tensor { return plan.Tensor(backend.Float32, n) }
	reserve := func(n int) int {
		size += n
		return size - n
	}
	n := backend.Network{Precision: precision}
	for _, in := range []int{inputs, width} {
		n.Layers = append(n.Layers, backend.Dense{In: in, Out: width, Weight: reserve(in * width), Bias: reserve(width)})
		if normalized {
			n.Layers = append(n.Layers, backend.LayerNorm{Width: width, Gain: reserve(width), Bias: reserve(width)})
		}
		n.Layers = append(n.Layers, activation)
	}
	n.Layers = append(n.Layers, backend.Dense{In: width, Out: 1, Weight: reserve(width), Bias: reserve(1)})
	n.Parameters = floats(size)
	forward := backend.Forward{Network: n, Input: floats(rows * inputs), Output: floats(rows), Kept: floats(n.Kept(rows))}
	back := backend.Backward{Of: forward, OutputGradient: floats(rows), Gradient: floats(size)}
	program := plan.Program(forward, back)

	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	device := cpu.New(isa, 1)
	m, err := device.Load(plan)
	must(err)
	b.Cleanup(func() {
		must(m.Close())
		must(device.Close())
	})
	must(m.Write(plan.Active, 0, backend.Bytes([]int32{1})))
	for _, t := range []backend.Tensor{n.Parameters, forward.Input, back.OutputGradient} {
		values := make([]float32, t.Len)
		for i := range values {
			values[i] = 0.1 * random.SeedKey(int64(t.Len)).Normal(uint32(i), 0)
		}
		must(m.Write(t, 0, backend.Bytes(values)))
	}
	return m, program
}
