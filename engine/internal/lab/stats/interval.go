package stats

import (
	"math"
	"slices"
)

// MeanInterval is a 95% confidence interval for the mean of at least two values.
//
// It is the studentised bootstrap's, which follows skew, with two limits. That bootstrap divides by each resample's
// spread, which is nearly nothing where values cluster, so it may not reach beyond the values. And a few values show too
// little of the tails, so it may not be narrower on either side than Student's interval.
func MeanInterval(values []float64) (low, high float64) {
	mean, scale := Mean(values), standardError(values)
	margin := float64(studentCritical(len(values)) * scale)
	low, high = mean-margin, mean+margin
	least, most := slices.Min(values), slices.Max(values)
	if scale == 0 || (low <= least && most <= high) { // always so below five values
		return low, high
	}
	lowT, highT := bootstrapT(values, mean)
	return min(low, max(least, mean-float64(highT*scale))), max(high, min(most, mean-float64(lowT*scale)))
}

// bootstrapT gives the 2.5% and 97.5% points of the resamples' t statistics, which may be infinite.
func bootstrapT(values []float64, mean float64) (low, high float64) {
	deviations := make([]float64, len(values))
	for i, value := range values {
		deviations[i] = value - mean
	}
	n := float64(len(values))
	random, indices := newResampler(), make([]uint32, len(values))
	var lower, upper tail
	for range resamples {
		random.draw(indices, len(values))
		var sum, squares float64
		for _, i := range indices {
			sum += deviations[i]
			squares += float64(deviations[i] * deviations[i])
		}
		t := 0.0
		if sum != 0 {
			t = sum * math.Sqrt((n-1)/max(0, float64(n*squares)-float64(sum*sum)))
		}
		lower.add(t)
		upper.add(-t)
	}
	return lower.edge(), -upper.edge()
}

// tail keeps the lowest 2.5% of the resamples in order. Sorting them all would take most of the time for a small arm.
type tail struct {
	lowest [(resamples + 1) / 40]float64
	count  int
}

func (t *tail) add(value float64) {
	if t.count < len(t.lowest) {
		t.count++
	} else if value >= t.edge() {
		return
	}
	i := t.count - 1
	for ; i > 0 && t.lowest[i-1] > value; i-- {
		t.lowest[i] = t.lowest[i-1]
	}
	t.lowest[i] = value
}

func (t *tail) edge() float64 { return t.lowest[len(t.lowest)-1] }
