package random

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// significance is how unlikely a count must be to fail a test. The keys are fixed, so no test fails by chance.
const significance = 1e-5

// checkEven fails if the counts are too uneven, or too even, to have come from equally likely cells.
func checkEven(t *testing.T, what string, counts []float64) {
	t.Helper()
	var total, statistic float64
	for _, count := range counts {
		total += count
	}
	expected := total / float64(len(counts))
	for _, count := range counts {
		statistic += (count - expected) * (count - expected) / expected
	}
	freedom := float64(len(counts) - 1)
	if p := (distuv.ChiSquared{K: freedom}).Survival(statistic); !(significance < p && p < 1-significance) {
		t.Errorf("%s: chi-squared is %.1f on %v degrees of freedom", what, statistic, freedom)
	}
}

// checkIndependent also checks that each of the two numbers is uniform in (0, 1).
func checkIndependent(t *testing.T, what string, pair func(i uint32) (x, y float32)) {
	t.Helper()
	const side = 16
	counts := make([]float64, side*side)
	for i := range uint32(1 << 15) {
		x, y := pair(i)
		counts[int(x*side)*side+int(y*side)]++
	}
	checkEven(t, what, counts)
}

// The answers are those that the authors of Threefry give for 2x32 words and 20 rounds.
func TestAtIsThreefry(t *testing.T) {
	for _, c := range []struct{ key, position, want Key }{
		{Key{}, Key{}, Key{0x6b200159, 0x99ba4efe}},
		{Key{0xffffffff, 0xffffffff}, Key{0xffffffff, 0xffffffff}, Key{0x1cb996fc, 0xbb002be7}},
		{Key{0x13198a2e, 0x03707344}, Key{0x243f6a88, 0x85a308d3}, Key{0xc4923a9c, 0x483df7a0}},
	} {
		if got := c.key.At(c.position[0], c.position[1]); got != c.want {
			t.Errorf("key %x at %x gave %x, want %x", c.key, c.position, got, c.want)
		}
	}
}

// A run that is resumed by a later version must go on drawing the same numbers.
func TestStreamsStayAsTheyAre(t *testing.T) {
	purposes := []Purpose{Weights, Actions, Resets, Order, Corruption, EvalActions, EvalResets}
	if !slices.Equal(purposes, []Purpose{1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("the purposes are %v", purposes)
	}
	if got := SeedKey(-2); got != (Key{0xfffffffe, 0xffffffff}) {
		t.Errorf("the key of seed -2 is %x", got)
	}
	if key := SeedKey(1); key.Stream(Order, 9) != key.At(4, 9) {
		t.Error("a stream is not at its purpose and index")
	}
	if got, want := images(SeedKey(1), 2, 10), []uint32{7, 6, 4, 2, 5, 9, 3, 1, 0, 8}; !slices.Equal(got, want) {
		t.Errorf("the permutation is %v, want %v", got, want)
	}
}

func TestUnitIsOpenAtBothEnds(t *testing.T) {
	if low, high := Unit(0), Unit(math.MaxUint32); low != 0x1p-24 || high != 1-0x1p-24 {
		t.Errorf("the ends are %v and %v", low, high)
	}
}

func TestNeighbouringPositionsAreIndependent(t *testing.T) {
	k := SeedKey(0)
	checkIndependent(t, "rows", func(i uint32) (x, y float32) { return k.Uniform(2*i, 0), k.Uniform(2*i+1, 0) })
	checkIndependent(t, "columns", func(i uint32) (x, y float32) { return k.Uniform(i, 0), k.Uniform(i, 1) })
	checkIndependent(t, "seeds", func(i uint32) (x, y float32) {
		return SeedKey(2*int64(i)).Uniform(0, 0), SeedKey(2*int64(i)+1).Uniform(0, 0)
	})
}

// Adding the environment's index to the seed would give seed 1's second environment the stream of seed 2's first.
func TestStreamsAreUnrelated(t *testing.T) {
	var keys []Key
	for _, seed := range []int64{1, 2, 1<<32 + 1} {
		for _, purpose := range []Purpose{Resets, EvalResets} {
			keys = append(keys, SeedKey(seed).Stream(purpose, 0), SeedKey(seed).Stream(purpose, 1))
		}
	}
	for i, a := range keys {
		for _, b := range keys[:i] {
			checkIndependent(t, "two streams", func(i uint32) (x, y float32) { return a.Uniform(i, 0), b.Uniform(i, 0) })
		}
	}
}

func TestNormalIsStandard(t *testing.T) {
	quantile := func(i, j uint32) float32 { return float32(distuv.UnitNormal.CDF(float64(SeedKey(3).Normal(i, j)))) }
	checkIndependent(t, "two columns", func(i uint32) (x, y float32) { return quantile(i, 0), quantile(i, 1) })
	counts := make([]float64, 1000) // fine enough to see the tails
	for i := range uint32(200_000) {
		counts[min(int(quantile(i, 2)*1000), 999)]++
	}
	checkEven(t, "quantiles", counts)
}

func images(k Key, number, n uint32) []uint32 {
	p, order := k.Permutation(number, n), make([]uint32, n)
	for i := range n {
		order[i] = p.At(i)
	}
	return order
}

func TestPermutationIsABijection(t *testing.T) {
	sizes := []uint32{2047, 2048, 2049, 100_003}
	for n := range uint32(130) {
		sizes = append(sizes, n+1)
	}
	for _, n := range sizes {
		for number := range uint32(3) {
			seen := make([]bool, n)
			for _, image := range images(SeedKey(int64(n)), number, n) {
				if image >= n || seen[image] {
					t.Fatalf("permutation %d of %d gives %d twice or out of range", number, n, image)
				}
				seen[image] = true
			}
		}
	}
}

func TestPermutationSendsAnIndexAnywhere(t *testing.T) {
	for _, n := range []uint32{16, 17, 33, 64, 100, 2048} {
		for _, i := range []uint32{0, 1, n - 1} {
			counts := make([]float64, n)
			for number := range uint32(30_000) {
				p := SeedKey(4).Permutation(number, n)
				counts[p.At(i)]++
			}
			checkEven(t, "the images of an index", counts)
		}
	}
}

// The samples of a minibatch must be no nearer to each other in time than chance would have them.
func TestPermutationScattersNeighbours(t *testing.T) {
	for _, n := range []uint32{100, 2048, 3000} {
		for _, apart := range []uint32{1, 2, 32} {
			gaps := make([]float64, n-1)
			for number := range uint32(30_000) {
				p := SeedKey(5).Permutation(number, n)
				gaps[(p.At(apart)+n-p.At(0))%n-1]++
			}
			checkEven(t, "the gaps between two images", gaps)
		}
	}
}
