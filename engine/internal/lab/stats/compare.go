package stats

import (
	"cmp"
	"math"
	"slices"
)

// PairedPValue is the two-sided paired t-test's, from at least two differences.
//
// An agent that solves a task on half its runs, set against itself, wins all n pairs by the same amount, or loses them, with
// a chance of 2/4^n. That is the p-value of equal differences, which have no t. It is also the least for two or three pairs,
// where such luck is common and the t-test would take it for certainty.
func PairedPValue(differences []float64) float64 {
	const roundingError = 1e-12 // 0.3-0.1 and 0.4-0.2 are equal differences
	n, size, scale := len(differences), math.Abs(Mean(differences)), standardError(differences)
	luck := math.Ldexp(2, -2*n)
	switch {
	case size == 0:
		return 1
	case scale <= roundingError*size:
		return luck
	case n < 4:
		return max(luck, studentTails(size/scale, n))
	}
	return studentTails(size/scale, n)
}

// Holm adjusts p-values so that the chance of any false finding among them is at most the level they are held to.
func Holm(pValues []float64) []float64 {
	order := sortedIndices(pValues, cmp.Compare)
	adjusted, highest := make([]float64, len(pValues)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(pValues)-rank)*pValues[i]))
		adjusted[i] = highest
	}
	return adjusted
}

// ProbabilityOfImprovement is the share of all pairs of a value from ours and one from theirs in which ours is higher. A tie
// counts half.
func ProbabilityOfImprovement(ours, theirs []float64) float64 {
	theirs = sorted(theirs)
	var below, notAbove int
	var halves int64
	for _, value := range sorted(ours) {
		for below < len(theirs) && theirs[below] < value {
			below++
		}
		for notAbove < len(theirs) && theirs[notAbove] <= value {
			notAbove++
		}
		halves += int64(below + notAbove)
	}
	return float64(halves) / (2 * float64(len(ours)) * float64(len(theirs)))
}

// ShareWon is the share of the differences that are positive. A zero counts half.
func ShareWon(differences []float64) float64 {
	return ProbabilityOfImprovement(differences, []float64{0})
}

// sortedIndices keeps equal values in their order.
func sortedIndices(values []float64, compare func(a, b float64) int) []int {
	indices := make([]int, len(values))
	for i := range indices {
		indices[i] = i
	}
	slices.SortFunc(indices, func(i, j int) int { return cmp.Or(compare(values[i], values[j]), i-j) })
	return indices
}
