package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

func (c *compiler) adam(op backend.Adam) step {
	isa := c.isa
	move := byParts(op.Parameters.Len, spanRows(op.Parameters.Len, 1), func(w *worker, from, to int) {
		isa.Adam(w.floats(&op.Parameters)[from:to], w.floats(&op.Gradient)[from:to], w.floats(&op.Mean)[from:to], w.floats(&op.Square)[from:to],
			w.leader.adam)
	})
	return func(w *worker) {
		steps := at[float64](w, &op.Steps)
		*steps++
		k := at[backend.AdamConstants](w, &op.Constants)
		w.adam = kernels.AdamStep{
			GradientScale: min(1, float64(w.float(&op.MaxNorm))/(float64(w.float(&op.Norm))+1e-6)),
			LearningRate:  float64(w.float(&op.LearningRate)),
			Beta1:         k.Beta1, Beta2: k.Beta2, Epsilon: k.Epsilon,
			MeanCorrection:   -math.Expm1(*steps * math.Log(k.Beta1)),
			SquareCorrection: -math.Expm1(*steps * math.Log(k.Beta2)),
		}
		move(w)
	}
}
