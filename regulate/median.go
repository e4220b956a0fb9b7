package regulate

import "slices"

// median reorders its values, none of which is NaN. It selects where it could sort, since a batch of thousands of
// seeds waits for it in every iteration.
func median(values []float64) float64 {
	middle := len(values) / 2
	for low, high := 0, len(values); high-low > 1; {
		pivot := values[middle]
		less := low + moveToFront(values[low:high], func(x float64) bool { return x < pivot })
		if middle < less {
			high = less
		} else if low = less + moveToFront(values[less:high], func(x float64) bool { return x <= pivot }); middle < low {
			break
		}
	}
	if len(values)%2 == 1 {
		return values[middle]
	}
	return (slices.Max(values[:middle]) + values[middle]) / 2
}

// moveToFront returns how many values it moved. It swaps every one, so that it has no branch to mispredict.
func moveToFront(values []float64, wanted func(float64) bool) (moved int) {
	for i, x := range values {
		values[i], values[moved] = values[moved], x
		step := 0
		if wanted(x) {
			step = 1
		}
		moved += step
	}
	return moved
}
