package stats

import "cmp"

// Order lists the arms' indices by their means, highest first. Arms that tie stay as they came.
func Order(arms [][]float64) []int {
	return sortedIndices(means(arms), func(a, b float64) int { return cmp.Compare(b, a) })
}

// OrderSurvival gives the shares of resamples of size seeds that keep the arms' [Order], and that keep the best arm. Each
// arm has a value for each of the same seeds, and a resample takes the same seeds from all. A tie is part of an order: it is
// kept only by a tie, and keeps nothing else.
func OrderSurvival(arms [][]float64, size int) (whole, best float64) {
	order, observed := Order(arms), means(arms)
	random, indices := newResampler(), make([]uint32, size)
	var wholeKept, bestKept int
	for range resamples {
		random.draw(indices, len(arms[0]))
		first := sumAt(arms[order[0]], indices)
		previous, sameOrder, sameBest := first, true, true
		for rank := 1; rank < len(order) && sameBest; rank++ {
			arm := order[rank]
			sum := sumAt(arms[arm], indices)
			sameBest = cmp.Compare(first, sum) == cmp.Compare(observed[order[0]], observed[arm])
			sameOrder = sameOrder && cmp.Compare(previous, sum) == cmp.Compare(observed[order[rank-1]], observed[arm])
			previous = sum
		}
		if sameBest {
			bestKept++
			if sameOrder {
				wholeKept++
			}
		}
	}
	return float64(wholeKept) / resamples, float64(bestKept) / resamples
}

func means(arms [][]float64) []float64 {
	each := make([]float64, len(arms))
	for i, values := range arms {
		each[i] = Mean(values)
	}
	return each
}

func sumAt(values []float64, indices []uint32) float64 {
	sum := 0.0
	for _, i := range indices {
		sum += values[i]
	}
	return sum
}
