package regulate

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMedianAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values, distinct := make([]float64, 1+r.IntN(40)), 1+r.IntN(60)
		for i := range values {
			values[i] = float64(r.IntN(distinct))
		}
		sorted := slices.Sorted(slices.Values(values))
		if got, want := median(values), (sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2])/2; got != want {
			t.Fatalf("the median of %v is %v, want %v", sorted, got, want)
		}
	}
}
