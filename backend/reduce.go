package backend

// Reduce makes one result of each column of Values. It works in float64, in an order that depends on the shape alone.
type Reduce struct {
	Kind   Reduction
	Values Tensor // [samples][width]
	Rows   Tensor // optional, Int32 [n]: the samples to take, instead of all
	Out    Tensor // Float32 or Float64 [width], unless Kind says otherwise
}

func (Reduce) isOp() {}

// Reduction is what a Reduce finds.
type Reduction int32

// The reductions.
const (
	Sum Reduction = iota
	Mean
	Minimum // this and Maximum are NaN if any value is
	Maximum
	Norm            // Euclidean; a backend may add up blocks of squares in float32, unless they overflow
	MeanAndVariance // Out is [width] of MeanVariance
	FirstNotFinite  // Out is Int32 [width]: how many of the samples taken come before the first such value, or -1 if there is none
)
