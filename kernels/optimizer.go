package kernels

import (
	"math"
	"slices"
	"unsafe"
)

// SumSquares adds x[i]² in an order that depends on len(x) alone.
func (isa ISA) SumSquares(x []float32) float64 {
	if isa == Portable {
		return sumSquares(x)
	}
	// Vectors add in float32, which is accurate enough within a block unless it overflows.
	const block = 4096
	var sum float64
	for part := range slices.Chunk(x, block) {
		partial := float64(sumSquaresVector(isa.wide(), &part[0], len(part)))
		if math.IsInf(partial, 0) {
			partial = sumSquares(part)
		}
		sum += partial
	}
	return sum
}

func sumSquares(x []float32) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(float64(v) * float64(v))
	}
	return sum
}

// Add is dst[i] += src[i].
func (isa ISA) Add(dst, src []float32) {
	require(len(dst) == len(src), "Add")
	if isa != Portable {
		addVector(isa.wide(), unsafe.SliceData(dst), unsafe.SliceData(src), len(dst))
		return
	}
	for i, v := range src {
		dst[i] += v
	}
}

// AdamStep holds the scalars of step number t.
type AdamStep struct {
	GradientScale                    float64 // from clipping the gradient's norm
	LearningRate                     float64
	Beta1, Beta2, Epsilon            float64
	MeanCorrection, SquareCorrection float64 // 1 - Beta1^t and 1 - Beta2^t
}

// tinyMoment is the size under which a moment becomes zero, before it can decay into the slow denormal numbers.
const tinyMoment = 1e-30

// Adam takes a step. An element's result does not depend on its position, so callers may split the work anywhere.
// Moments under 1e-30 in size become zero.
//
//	g = gradient[i] * GradientScale
//	mean[i] = Beta1 mean[i] + (1 - Beta1) g; square[i] = Beta2 square[i] + (1 - Beta2) g²
//	parameters[i] -= LearningRate / MeanCorrection * mean[i] / (sqrt(square[i] / SquareCorrection) + Epsilon)
func (isa ISA) Adam(parameters, gradient, mean, square []float32, s AdamStep) {
	n := len(parameters)
	require(len(gradient) == n && len(mean) == n && len(square) == n, "Adam")
	root := math.Sqrt(s.SquareCorrection)
	scale, rate, epsilon := float32(s.GradientScale), float32(s.LearningRate/s.MeanCorrection*root), float32(s.Epsilon*root)
	beta1, gain1, beta2, gain2 := float32(s.Beta1), float32(1-s.Beta1), float32(s.Beta2), float32(1-s.Beta2)
	if isa != Portable && n > 0 {
		adamVector(isa.wide(), &parameters[0], &gradient[0], &mean[0], &square[0], n,
			scale, beta1, gain1, beta2, gain2, rate, epsilon, tinyMoment)
		return
	}
	for i := range parameters {
		g := gradient[i] * scale
		m := mulAdd(beta1, mean[i], float32(gain1*g))
		v := mulAdd(beta2, square[i], float32(gain2*g*g))
		if abs(m) < tinyMoment {
			m = 0
		}
		if v < tinyMoment {
			v = 0
		}
		mean[i], square[i] = m, v
		parameters[i] -= rate * m / (float32(math.Sqrt(float64(v))) + epsilon)
	}
}
