package backend

import "math"

// Moments computes a mean, and then the variance around it, in float64.
type Moments struct {
	Values Tensor // [samples]
	Rows   Tensor // optional, Int32 [n]: the samples to take, instead of all
	Out    Tensor // a MeanVariance
}

// Track merges rows into running statistics, in float64. With n rows of mean m and population variance v,
// d = m - mean, and total = count + n:
//
//	variance = (variance*count + v*n + d²*count*n/total) / total; mean += d*n/total; count = total
type Track struct {
	Values Tensor // [rows][width]
	Stats  Tensor // state, Float64 [1 + 2*width]: the count, the means, the variances
}

// Scaling turns running statistics into what Normalize applies: a shift of the mean (0 unless Center) and a factor of
// 1 / sqrt(variance + [Epsilon]).
type Scaling struct {
	Stats  Tensor // as Track's
	Center bool
	Out    Tensor // [2*width]: the shifts, then the factors
}

// UsualEpsilon is what Stable-Baselines3 and Gymnasium add to a variance.
const UsualEpsilon = 1e-8

// Epsilon is what keeps Scaling from dividing by nothing. It shrinks to the variance where the usual one would outweigh
// that, unless the variance is no more than rounding errors give. Statistics that began from those libraries' prior, and
// so count no whole number of rows, always have the usual one.
func Epsilon(count, mean, variance float64) float64 {
	if variance > max(1e-12*mean*mean, 1e-24) && count == math.Floor(count) {
		return min(UsualEpsilon, variance)
	}
	return UsualEpsilon
}

// Normalize writes clip((In - shift) * factor, -Clip, Clip). A NaN stays NaN. Out may be In.
type Normalize struct {
	Scaling Tensor // as Scaling's Out
	Clip    Tensor
	In, Out Tensor // [rows][width]
}

// VarianceWeights writes 1 / (1 + (Delta - mean)² / variance), divided by its own mean. With no variance all are 1.
type VarianceWeights struct {
	Delta   Tensor // [samples]
	Moments Tensor // Delta's MeanVariance
	Weight  Tensor // [samples]
}

func (Moments) declare(*declaration)         {}
func (Track) declare(*declaration)           {}
func (Scaling) declare(*declaration)         {}
func (Normalize) declare(*declaration)       {}
func (VarianceWeights) declare(*declaration) {}
