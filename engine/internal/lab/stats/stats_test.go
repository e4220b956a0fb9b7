package stats

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEqualValuesHaveNoSpread(t *testing.T) {
	values := slices.Repeat([]float64{0.1}, 7)
	if low, high := MeanInterval(values); Mean(values) != 0.1 || Std(values) != 0 || low != 0.1 || high != 0.1 {
		t.Errorf("mean %v, deviation %v, interval [%v, %v]", Mean(values), Std(values), low, high)
	}
}

func TestAnIntervalFollowsSkewNoFurtherThanTheValues(t *testing.T) {
	// A third of the resamples miss the one low seed, and have no spread.
	low, high := MeanInterval([]float64{500, 500, 500, 500, 500, 500, 500, 500, 500, 100})
	expectNear(t, "the low end", low, 100, 0)
	expectNear(t, "the high end, which is Student's,", high, 460+2.262157*40, 1e-3)

	low, high = MeanInterval([]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 400})
	expectNear(t, "the low end, which is Student's,", low, 40-2.262157*40, 1e-3)
	expectNear(t, "the high end", high, 400, 0)
}

func TestATailEndsAtItsQuantile(t *testing.T) {
	var lowest tail
	for _, value := range rand.New(rand.NewPCG(1, 1)).Perm(resamples) {
		lowest.add(float64(value + 1))
	}
	expectNear(t, "the edge", lowest.edge(), 0.025*(resamples+1), 0)
}

func TestPValuesWhereTheTTestFails(t *testing.T) {
	for _, c := range []struct {
		differences []float64
		want        float64
	}{
		{[]float64{0, 0, 0}, 1},
		{[]float64{-2, -2, -2, -2}, 1.0 / 128},
		{[]float64{0.2, 0.2, 0.2, 0.19999999999999998}, 1.0 / 128},
		{[]float64{100, 100.1}, 1.0 / 8},
		{[]float64{100, 100.1, 99.9}, 1.0 / 32},
		{[]float64{1, 0}, 0.5},
	} {
		if got := PairedPValue(c.differences); got != c.want {
			t.Errorf("p of %v is %v, want %v", c.differences, got, c.want)
		}
	}
}

func TestHolm(t *testing.T) {
	want := []float64{0.16, 0.05, 1, 0.16, 1}
	for i, adjusted := range Holm([]float64{0.045, 0.01, 0.7, 0.04, 0.6}) {
		expectNear(t, "an adjusted p", adjusted, want[i], 1e-15)
	}
}

func TestOrderSurvival(t *testing.T) {
	for _, c := range []struct {
		name        string
		arms        [][]float64
		size        int
		whole, best float64
	}{
		{"a small lead on every seed", [][]float64{{0, 100}, {1, 101}}, 2, 1, 1},
		{"a lead that needs one seed", [][]float64{{1, 1}, {0, 9}}, 2, 3.0 / 4, 3.0 / 4},
		{"that lead on five seeds", [][]float64{{1, 1}, {0, 9}}, 5, 31.0 / 32, 31.0 / 32},
		{"a lead that becomes a tie", [][]float64{{0, 1}, {0, 0}}, 2, 3.0 / 4, 3.0 / 4},
		{"a doubtful second place", [][]float64{{1, 1}, {20, 20}, {0, 9}}, 2, 3.0 / 4, 1},
		{"the last overtakes the first", [][]float64{{9, 9}, {8, 8}, {0, 10}}, 2, 3.0 / 4, 3.0 / 4},
		{"twins", [][]float64{{1, 2}, {1, 2}, {0, 0}}, 2, 1, 1},
		{"a tie by chance", [][]float64{{1, 2}, {2, 1}}, 2, 0.5, 0.5},
	} {
		whole, best := OrderSurvival(c.arms, c.size)
		expectNear(t, c.name+": the order's share", whole, c.whole, 0.03)
		expectNear(t, c.name+": the best arm's share", best, c.best, 0.03)
	}
}
