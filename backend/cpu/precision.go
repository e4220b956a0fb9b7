package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// roundedWeights is a worker's copy of one network's weights in bfloat16. It serves all the panels of an operation, and all the
// turns of a rollout.
type roundedWeights struct {
	values []float32
	of     *network // nil if the parameters may have changed since
	slab   *byte
}

// rounding is what a worker needs for networks in bfloat16.
type rounding struct {
	kernels.BFloat16
	forward, back roundedWeights
}

// forget must come before each operation that has a network.
func (r *rounding) forget() { r.forward.of, r.back.of = nil, nil }

// holds is whether the copy is of this network and seed. If not, the caller must make it so.
func (r *roundedWeights) holds(n *network, w *worker) bool {
	held := r.of == n && r.slab == &w.slab[0]
	r.of, r.slab = n, &w.slab[0]
	return held
}

func (r *roundedWeights) entries(s *stage) []float32 {
	return r.values[s.roundedStart:][:kernels.RoundedLen(s.In, s.Out)]
}

// products does a network's products in its precision.
type products struct {
	kernels.ISA
	rounding *rounding // nil in float32
}

// forwardProducts is ready for dense and denseRows.
func (n *network) forwardProducts(w *worker) products {
	if n.precision == backend.Single {
		return products{ISA: n.isa}
	}
	if r := &w.rounding; !r.forward.holds(n, w) {
		for i := range n.stages {
			s := &n.stages[i]
			weights, _ := s.entries(w.floats(&n.parameters))
			r.RoundWeights(r.forward.entries(s), weights, s.In, s.Out)
		}
	}
	return products{n.isa, &w.rounding}
}

// backProducts is ready for weightGrad, and for inputGrad from the given stage on.
func (n *network) backProducts(w *worker, first int) products {
	if n.precision == backend.Single {
		return products{ISA: n.isa}
	}
	if r := &w.rounding; !r.back.holds(n, w) {
		for i := first; i < len(n.stages); i++ {
			s := &n.stages[i]
			weights, _ := s.entries(w.floats(&n.parameters))
			r.RoundWeightsBack(r.back.entries(s), weights, s.In, s.Out)
		}
	}
	return products{n.isa, &w.rounding}
}

func (p products) dense(s *stage, y, x kernels.Panel, parameters []float32, activation kernels.Activation, n int) {
	if weights, biases := s.entries(parameters); p.rounding == nil {
		p.Dense(y, x, weights, biases, activation, n)
	} else {
		p.rounding.Dense(y, x, p.rounding.forward.entries(s), biases, activation, n)
	}
}

func (p products) denseRows(s *stage, y, x, parameters []float32, activation kernels.Activation, rows int) {
	if weights, biases := s.entries(parameters); p.rounding == nil {
		p.DenseRows(y, x, weights, biases, activation, rows, s.In)
	} else {
		p.rounding.DenseRows(y, x, p.rounding.forward.entries(s), biases, activation, rows, s.In)
	}
}

func (p products) inputGrad(s *stage, x, dy kernels.Panel, parameters []float32, activation kernels.Activation, n int) {
	if weights, _ := s.entries(parameters); p.rounding == nil {
		p.DenseInputGrad(x, dy, weights, activation, n)
	} else {
		p.rounding.DenseInputGrad(x, dy, p.rounding.back.entries(s), activation, n)
	}
}

func (p products) weightGrad(s *stage, gradient []float32, x, dy, scratch kernels.Panel, accumulate bool, n int) {
	if dWeights, dBiases := s.entries(gradient); p.rounding == nil {
		p.DenseWeightGrad(dWeights, dBiases, x, dy, scratch, accumulate, n)
	} else {
		p.rounding.DenseWeightGrad(dWeights, dBiases, x, dy, scratch, accumulate, n)
	}
}
