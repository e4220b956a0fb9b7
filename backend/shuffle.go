package backend

import "github.com/rltrain/rltrain/kernels/random"

// Stream names the key Plan.Key.Stream(Purpose, Round).
type Stream struct {
	Purpose random.Purpose
	Round   Tensor // Int32, such as the iteration
}

// Shuffle writes Order[i] = key.Permutation(Epoch, n).At(i).
type Shuffle struct {
	Stream Stream
	Epoch  Counter
	Order  Tensor // Int32 [n]
}

func (op Shuffle) declare(d *declaration) {
	d.reads("Stream.Round", op.Stream.Round, Int32, 1)
	d.reads("the plan's Key", d.plan.Key, Int32, 2)
	d.counts("Epoch", op.Epoch)
	d.indexes("the length of Order", op.Order.Len)
	d.writes("Order", op.Order, Int32, max(op.Order.Len, 1))
}
