package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// Parameters are cut into spans by their number alone, so a norm does not depend on the threads. The halves of a small
// model are about the actor and the critic, each of which then stays in the cache of the core that computes its gradient.
const (
	minSpan  = 4096
	maxSpans = 16
)

// spanSize is a whole number of cache lines.
func spanSize(parameters int) int {
	spans := min(max(parameters/minSpan, 1), maxSpans)
	return kernels.Padded((parameters + spans - 1) / spans)
}

func (c *compiler) gradientNorm(op backend.GradientNorm) step {
	isa, size := c.isa, spanSize(op.Gradient.Len)
	sumSpans := byParts(op.Gradient.Len, size, func(w *worker, from, to int) {
		w.leader.squares[from/size] = isa.SumSquares(w.floats(&op.Gradient)[from:to])
	})
	return func(w *worker) {
		clear(w.squares[:])
		sumSpans(w)
		sum := 0.0
		for _, squares := range &w.squares {
			sum += squares
		}
		*at[float32](w, &op.Norm) = float32(math.Sqrt(sum))
	}
}

func (c *compiler) adam(op backend.Adam) step {
	isa, logBeta1, logBeta2 := c.isa, math.Log(backend.AdamBeta1), math.Log(backend.AdamBeta2)
	move := byParts(op.Parameters.Len, spanSize(op.Parameters.Len), func(w *worker, from, to int) {
		isa.Adam(w.floats(&op.Parameters)[from:to], w.floats(&op.Gradient)[from:to], w.floats(&op.Mean)[from:to], w.floats(&op.Square)[from:to],
			w.leader.adam)
	})
	return func(w *worker) {
		steps := at[float64](w, &op.Steps)
		*steps++
		w.adam = kernels.AdamStep{
			GradientScale: min(1, float64(w.float(&op.MaxNorm))/(float64(w.float(&op.Norm))+1e-6)),
			LearningRate:  float64(w.float(&op.LearningRate)),
			Beta1:         backend.AdamBeta1, Beta2: backend.AdamBeta2, Epsilon: backend.AdamEpsilon,
			MeanCorrection:   -math.Expm1(*steps * logBeta1),
			SquareCorrection: -math.Expm1(*steps * logBeta2),
		}
		move(w)
	}
}
