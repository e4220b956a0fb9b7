package cpu

import (
	"math"

	"github.com/rltrain/rltrain/backend"
)

func accumulate(w *worker, op *backend.Accumulate) {
	totals := w.doubles(&op.Totals)
	for i, value := range w.floats(&op.Values) {
		totals[i] += float64(value)
	}
	totals[len(totals)-1]++
}

func stopAbove(w *worker, op *backend.StopAbove) {
	if limit := w.float(&op.Limit); limit > 0 && w.float(&op.Value) > limit {
		*w.active() = 0
	}
}

func checkFinite(w *worker, op *backend.CheckFinite) {
	const exponent = 0x7f800000
	for i, value := range w.floats(&op.Values) {
		if math.Float32bits(value)&exponent == exponent {
			*w.active() = 0
			*at[[2]int32](w, &op.Fault) = [2]int32{op.Code, int32(i)}
			return
		}
	}
}

// shuffleCost is roughly what an index costs, in multiply-adds.
const shuffleCost = 128

func shuffle(op backend.Shuffle) step {
	return byRows(op.Order.Len, shuffleCost, func(w *worker, from, to int) {
		order := w.ints(&op.Order)
		permutation := w.stream(&op.Stream).Permutation(uint32(w.counters[op.Epoch]), uint32(len(order)))
		for i := from; i < to; i++ {
			order[i] = int32(permutation.At(uint32(i)))
		}
	})
}
