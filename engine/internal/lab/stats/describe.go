// Package stats holds the statistics of a study, as pure functions on slices. docs/statistics.md gives the methods.
//
// Values must be finite, with squares that add up without overflow. No function changes its arguments.
//
// The results are the same bytes on every platform. So sums are plain loops, because gonum's have another order in its
// assembly, and a product is converted before it is added, because Go would otherwise fuse the two on some platforms.
package stats

import (
	"math"
	"slices"
)

// Mean takes at least one value. The mean of equal values is exactly that value.
func Mean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return min(max(sum/float64(len(values)), slices.Min(values)), slices.Max(values))
}

// Std divides by n-1, and so takes at least two values.
func Std(values []float64) float64 {
	mean, squares := Mean(values), 0.0
	for _, value := range values {
		squares += float64((value - mean) * (value - mean))
	}
	return math.Sqrt(squares / float64(len(values)-1))
}

// IQM is the interquartile mean: the mean without the lowest and the highest floor(n/4) values.
func IQM(values []float64) float64 {
	trimmed := len(values) / 4
	return Mean(sorted(values)[trimmed : len(values)-trimmed])
}

// CVaR20 is the mean of the lowest ceil(n/5) values.
func CVaR20(values []float64) float64 {
	return Mean(sorted(values)[:(len(values)+4)/5])
}

func standardError(values []float64) float64 {
	return Std(values) / math.Sqrt(float64(len(values)))
}

func sorted(values []float64) []float64 {
	values = slices.Clone(values)
	slices.Sort(values)
	return values
}
