package backend

import "github.com/rltrain/rltrain/kernels/random"

// Op is one operation of a program, described for a single seed. Operands are Float32 unless their comment says
// otherwise, and one with no shape in its comment is a single number. Outputs overlap no input unless that is allowed.
type Op interface{ isOp() }

// Repeat runs Body Times times, with Counter at 0, 1, and so on.
type Repeat struct {
	Counter Counter
	Times   int
	Body    []Op
}

// When runs Body for the seeds whose Flag is not 0. The flag is read before each operation, so one that clears it skips the
// rest. Only a Map of one row may write it there. Gates lie at most MaxGates deep.
type When struct {
	Flag Tensor // Int32
	Body []Op
}

// MaxGates is how many When operations may lie one within another.
const MaxGates = 3

// Copy copies a tensor of any type.
type Copy struct{ From, To Tensor }

// Clear zeroes a tensor of any type.
type Clear struct{ Tensor Tensor }

// Accumulate adds each of Values to its sum, and 1 to the count.
type Accumulate struct {
	Values Tensor // [n]
	Totals Tensor // Float64 [n+1]: the sums, then the count
}

// StopAbove makes the seed inactive if Limit > 0 and Value > Limit.
type StopAbove struct{ Value, Limit Tensor }

// CheckFinite makes the seed inactive if any of Values is NaN or infinite, and then writes Fault.
type CheckFinite struct {
	Values Tensor // [n]
	Code   int32
	Fault  Tensor // Int32 [2]: Code, and the index of the first such value
}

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

func (Repeat) isOp()      {}
func (When) isOp()        {}
func (Copy) isOp()        {}
func (Clear) isOp()       {}
func (Accumulate) isOp()  {}
func (StopAbove) isOp()   {}
func (CheckFinite) isOp() {}
func (Shuffle) isOp()     {}
