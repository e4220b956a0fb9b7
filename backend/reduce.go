package backend

// Reduce makes one result of each column of Values. It works in float64, in an order that depends on the shape alone.
type Reduce struct {
	Kind   Reduction
	Values Tensor // [samples][width]
	Rows   Tensor // optional, Int32 [n]: the samples to take, instead of all
	Out    Tensor // Float32 or Float64 [width], unless Kind says otherwise
}

func (op Reduce) declare(d *declaration) {
	width := op.Values.Width()
	d.reads("Values", op.Values, Float32, max(op.Values.Rows(), 1)*width)
	d.indexes("the number of samples", max(op.Values.Rows(), op.Rows.Len))
	d.reads("Rows", op.Rows, Int32, op.Rows.Len)
	switch {
	case op.Kind == MeanAndVariance:
		d.writes("Out", op.Out, Float64, 2*width)
	case op.Kind == FirstNotFinite:
		d.writes("Out", op.Out, Int32, width)
	case op.Out.Type == Float64:
		d.writes("Out", op.Out, Float64, width)
	default:
		d.writes("Out", op.Out, Float32, width)
	}
	d.require(op.Kind >= Sum && op.Kind <= FirstNotFinite, "Kind %d is unknown", op.Kind)
}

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

// MeanVariance is a column's result. The variance is the population's.
type MeanVariance struct{ Mean, Variance float64 }
