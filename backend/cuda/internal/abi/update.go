package abi

import "github.com/rltrain/rltrain/backend"

const (
	// UpdateWords is the room for an update's operations, within the 4 KiB of a kernel's parameters.
	UpdateWords = 184
	// StepsAhead is how many of Adam's steps an update works out at once.
	StepsAhead = 16
	// OptimizerStateQuads is the room for those, and for the rest of the kernel's OptimizerState.
	OptimizerStateQuads = 33
	// NoParameter is in ResidentOptimizer.Indices for a number that only pads a quad.
	NoParameter = 1<<16 - 1
	// Loose is added to a place in ResidentOptimizer.Places if the quad is read from the tensor too, as a policy's log_std is.
	Loose = 1 << 15
)

// UpdateArgs is a loop of minibatches, perhaps within one of epochs, that a block runs for each seed.
type UpdateArgs struct {
	Turns        Chunks // of the inner loop, through all turns of the outer one
	Outer, Inner backend.Counter
	InnerTimes   int
	Networks     [2]ResidentNetwork // a layer's Entry is its first among the optimizer's
	Optimizer    ResidentOptimizer
	// Words holds the operations before the inner loop, up to Body, then those in it, up to After, and those after it, up to End.
	// Each is a word, Kind | Length<<8 | Share<<16, and then that length of arguments.
	Body, After, End int
	Words            [UpdateWords]int64
}

// ResidentOptimizer is a backend.Adam whose parameters stay in shared memory. It has entries of its own, in whole quads: each
// layer's weights for each input, its biases, and any norm's gains and biases, and then all other parameters.
type ResidentOptimizer struct {
	backend.Adam
	Quads int
	// These are where Frame.Table has numbers of 16 bits: each entry's index in the tensors, and each quad's place in shared memory.
	Indices, Places int
	// Held is where the entries of the gradient and of each moment are in shared memory. One at 0 is in its third of Spilt instead.
	Held  [3]int
	Spilt backend.Tensor
	State int // in shared memory: the kernel's OptimizerState
}

// UpdatePass is a backend.Pass in an update. Offsets in shared memory are in quads.
type UpdatePass struct {
	Network                  int
	Input, Rows, Means, Sums backend.Tensor
	SumsEntry                int // where Sums starts among the optimizer's entries, or -1 if it is no part of the gradient
	Loss                     Call
	OutputGradient, Terms    int // as in Pass
	Totals                   int // a Float64 for each term
}
