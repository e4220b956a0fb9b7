package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

func (c *compiler) gradientNorm(op backend.GradientNorm) step {
	isa := c.isa
	return func(w *worker) {
		*at[float32](w, &op.Norm) = float32(math.Sqrt(isa.SumSquares(w.floats(&op.Gradient))))
	}
}

// adamCost is roughly what a parameter's step costs, in multiply-adds.
const adamCost = 16

func (c *compiler) adam(op backend.Adam) step {
	isa := c.isa
	move := byRows(op.Parameters.Len, adamCost, func(w *worker, from, to int) {
		steps := *at[float64](w, &op.Steps)
		isa.Adam(w.floats(&op.Parameters)[from:to], w.floats(&op.Gradient)[from:to], w.floats(&op.Mean)[from:to], w.floats(&op.Square)[from:to],
			kernels.AdamStep{
				GradientScale: min(1, float64(w.float(&op.MaxNorm))/(float64(w.float(&op.Norm))+1e-6)),
				LearningRate:  float64(w.float(&op.LearningRate)),
				Beta1:         backend.AdamBeta1, Beta2: backend.AdamBeta2, Epsilon: backend.AdamEpsilon,
				MeanCorrection:   1 - math.Pow(backend.AdamBeta1, steps),
				SquareCorrection: 1 - math.Pow(backend.AdamBeta2, steps),
			})
	})
	return func(w *worker) {
		*at[float64](w, &op.Steps)++
		move(w)
	}
}
