package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/rltrain/rltrain/kernels/random"
)

// measure times work on each instruction set. If it does any multiply-adds of a network, it also reports their share
// of the core's peak. That compares the quickest of many short, alternating turns, so other load hardly moves it.
func measure(b *testing.B, name string, multiplyAdds int, work func(isa ISA)) {
	for _, isa := range Supported() {
		b.Run(name+"/"+isa.String(), func(b *testing.B) {
			const rounds = 20_000
			calls := 1 + 200_000/max(multiplyAdds, 2000)
			best, peak := math.Inf(1), 0.0
			for b.Loop() {
				start := time.Now()
				for range calls {
					work(isa)
				}
				middle := time.Now()
				operations := isa.PeakLoop(rounds)
				peak = max(peak, float64(operations)/float64(time.Since(middle)))
				best = min(best, float64(middle.Sub(start))/float64(calls))
			}
			b.ReportMetric(best, "ns/op")
			if multiplyAdds > 0 {
				b.ReportMetric(100*2*float64(multiplyAdds)/best/peak, "%peak")
				b.ReportMetric(peak, "peak-GFLOP/s")
			}
		})
	}
}

func noise(features int) Panel {
	p := NewPanel(features)
	for i := range p.floats() {
		p.floats()[i] = random.SeedKey(int64(features)).Normal(uint32(i), 0)
	}
	return p
}

func numbers(n int, scale float32) []float32 {
	values := noise(n/PanelRows + 1).floats()[:n]
	for i := range values {
		values[i] *= scale
	}
	return values
}

func BenchmarkLayer(b *testing.B) {
	for _, s := range []struct{ in, out int }{{4, 64}, {64, 64}, {64, 2}, {256, 256}, {512, 512}} {
		x, dx, y, dy, scratch := noise(s.in), noise(s.in), noise(s.out), noise(s.out), noise(ScratchFeatures)
		w, dw, bias, db := numbers(s.in*s.out, 0.1), numbers(s.in*s.out, 0), numbers(s.out, 0.1), numbers(s.out, 0)
		shape, cost := fmt.Sprintf("%dx%d/", s.in, s.out), s.in*s.out*PanelRows
		measure(b, shape+"linear", cost, func(isa ISA) { isa.Dense(y, x, w, bias, Identity, PanelRows) })
		measure(b, shape+"tanh", cost, func(isa ISA) { isa.Dense(y, x, w, bias, Tanh, PanelRows) })
		measure(b, shape+"inputGrad", cost, func(isa ISA) { isa.DenseInputGrad(dx, dy, w, Identity, PanelRows) })
		measure(b, shape+"weightGrad", cost, func(isa ISA) { isa.DenseWeightGrad(dw, db, x, dy, scratch, false, PanelRows) })
		measure(b, shape+"oneRow", len(w), func(isa ISA) { isa.DenseRows(y.floats()[:s.out], x.floats()[:s.in], w, bias, Tanh, 1, s.in) })
	}
}

// BenchmarkAdam includes the norm. Its small gradient has squares that are denormal numbers.
func BenchmarkAdam(b *testing.B) {
	const n = 9216
	for _, scale := range []float32{1, 1e-20} {
		parameters, gradient, mean, square, step := numbers(n, 1), numbers(n, scale), numbers(n, 0), numbers(n, 0), adamStep(9)
		measure(b, fmt.Sprintf("gradient=%g", scale), 0, func(isa ISA) {
			isa.SumSquares(gradient)
			isa.Adam(parameters, gradient, mean, square, step)
		})
	}
}

func BenchmarkUpdate(b *testing.B) {
	for _, hidden := range []int{64, 256} {
		update, multiplyAdds := newUpdate(hidden)
		measure(b, fmt.Sprint(hidden), multiplyAdds, update)
	}
}

// newUpdate takes a minibatch of 64 through CartPole's actor and critic: forward, backward, norm and Adam.
func newUpdate(hidden int) (update func(isa ISA), multiplyAdds int) {
	size := 2 * (hidden + 16) * (hidden + 16)
	parameters, gradient, mean, square := numbers(size, 0.1), numbers(size, 0), numbers(size, 0), numbers(size, 0)
	m := &model{parameters: parameters, gradient: gradient, work: noise(4 + 2*hidden + 4 + ScratchFeatures)}
	actor, critic := m.network(4, hidden, hidden, 2), m.network(4, hidden, hidden, 1)
	step := adamStep(9)
	step.LearningRate = 0
	return func(isa ISA) {
		m.differentiate(isa, actor)
		m.differentiate(isa, critic)
		isa.SumSquares(gradient[:m.used])
		isa.Adam(parameters[:m.used], gradient[:m.used], mean[:m.used], square[:m.used], step)
	}, m.multiplyAdds
}

// model lays out networks as the CPU backend does: one block of parameters, and one scratch for all.
type model struct {
	parameters, gradient []float32
	work                 Panel
	used, multiplyAdds   int
}

type layer struct {
	w, b, dw, db []float32
	x, y         Panel
	activation   Activation
}

var observations = numbers(4*PanelRows, 1)

func (m *model) network(widths ...int) []layer {
	reserve := func(n int) (values, gradient []float32) {
		start := m.used
		m.used += Padded(n)
		return m.parameters[start:][:n], m.gradient[start:][:n]
	}
	values := m.work[ScratchFeatures:]
	layers := make([]layer, len(widths)-1)
	for i := range layers {
		l, in, out := &layers[i], widths[i], widths[i+1]
		l.w, l.dw = reserve(in * out)
		l.b, l.db = reserve(out)
		l.x, l.y, values = values[:in], values[in:][:out], values[in:]
		l.activation = Tanh
		m.multiplyAdds += min(2+i, 3) * in * out * PanelRows
	}
	layers[len(layers)-1].activation = Identity
	return layers
}

func (m *model) differentiate(isa ISA, layers []layer) {
	isa.Load(layers[0].x, observations, PanelRows)
	for _, l := range layers {
		isa.Dense(l.y, l.x, l.w, l.b, l.activation, PanelRows)
	}
	output := layers[len(layers)-1].y
	dy := m.work[len(m.work)-len(output):]
	copy(dy, output) // the gradient of half their squares
	for i, l := range slices.Backward(layers) {
		isa.DenseWeightGrad(l.dw, l.db, l.x, dy, m.work[:ScratchFeatures], false, PanelRows)
		if i > 0 {
			isa.DenseInputGrad(l.x, dy, l.w, Tanh, PanelRows)
			dy = l.x
		}
	}
}
