package abi

import "github.com/rltrain/rltrain/backend"

// CheckFiniteArgs adds a Float64 for each block, absent if one block does it all: its first bad index, or else the
// number of values.
type CheckFiniteArgs struct {
	backend.CheckFinite
	Firsts backend.Tensor
}

// GradientNormArgs adds a Float64 for each block, absent if one block does it all: its sum of squares.
type GradientNormArgs struct {
	backend.GradientNorm
	Sums backend.Tensor
}

// VarianceWeightsArgs adds a Float64 for each block: its sum of weights.
type VarianceWeightsArgs struct {
	backend.VarianceWeights
	Sums backend.Tensor
}

// MomentsArgs asks for the moments of each column of a matrix.
type MomentsArgs struct {
	Values, Order      backend.Tensor
	Rows, Width, Parts int
	Partials           backend.Tensor // MeanVariance [parts][width]; the result itself if there is one part
	Out                backend.Tensor // MeanVariance [width]
}

// TrackArgs merges the moments of so many rows into running statistics.
type TrackArgs struct {
	Batch backend.Tensor // MeanVariance [width]
	Rows  int
	Stats backend.Tensor
}
