package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// shuffleCost is roughly what an index costs, in multiply-adds.
const shuffleCost = 128

func shuffle(op backend.Shuffle) step {
	return byRows(op.Order.Len, shuffleCost, func(w *worker, from, to int) {
		order, key := w.ints(&op.Order), at[random.Key](w, &w.plan.Key).Stream(op.Stream.Purpose, *at[uint32](w, &op.Stream.Round))
		permutation := key.Permutation(uint32(w.counters[op.Epoch]), uint32(len(order)))
		for i := from; i < to; i++ {
			order[i] = int32(permutation.At(uint32(i)))
		}
	})
}
