package against

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
)

// slack is how far float32 may take a number of some size from its twin in float64. A sum of thousands of steps drifts by
// a part in 10,000, and the sine of pi is 1e-7.
func slack(size float64) float64 { return 1e-4*size + 1e-6 }

// reading is one episode's value of a statistic, give or take its slack.
type reading struct{ value, slack float32 }

func newReading(value, size float64) reading {
	fit := func(x float64) float32 { return float32(min(max(x, -math.MaxFloat32), math.MaxFloat32)) }
	return reading{fit(value), fit(slack(size) / 2)}
}

// sample has a reading for each episode of a side.
type sample []reading

// shifted moves each value by so many times its slack, and sorts them.
func (s sample) shifted(by float64) []float64 {
	values := make([]float64, len(s))
	for i, r := range s {
		values[i] = float64(r.value) + by*float64(r.slack)
	}
	slices.Sort(values)
	return values
}

// Summary is of a statistic over a side's episodes.
type Summary struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	// Above is the share of episodes over the threshold.
	Above float64 `json:"share_above"`
}

func (s sample) summary(threshold float64) Summary {
	values := s.shifted(0)
	mean, deviation := stat.MeanStdDev(values, nil)
	return Summary{mean, deviation, 1 - stat.CDF(threshold, stat.Empirical, values, nil)}
}

// separate finds the threshold that best tells two samples of one size apart, and the logarithm of a two-sided p-value.
func separate(a, b sample) (threshold, logP float64) {
	threshold, logP = exceeds(a.shifted(-1), b.shifted(1))
	if other, otherLogP := exceeds(b.shifted(-1), a.shifted(1)); otherLogP < logP {
		threshold, logP = other, otherLogP
	}
	return threshold, logP + math.Ln2
}

// exceeds tests whether more of a than of b lie above some threshold, by Fisher's exact test at each gap of the pooled
// values and Bonferroni's correction for the gaps. Unlike Kolmogorov and Smirnov's test it is exact under ties, and sees
// what happens in one episode of a hundred on one side and never on the other.
func exceeds(a, b []float64) (threshold, logP float64) {
	n, gaps := len(a), 0
	var best float64
	var aboveA, aboveB int
	for i, j := 0, 0; i < n || j < n; gaps++ {
		least := func() float64 {
			if j == n || i < n && a[i] < b[j] {
				return a[i]
			}
			return b[j]
		}
		x := least()
		for i < n && a[i] == x {
			i++
		}
		for j < n && b[j] == x {
			j++
		}
		// This is in proportion to the square of the normal score. Under the correction, any way to pick a gap is valid.
		if score := float64(j-i) * float64(j-i) / (float64(i+j) * float64(2*n-i-j)); j > i && score > best {
			best, threshold, aboveA, aboveB = score, (x+least())/2, n-i, n-j
		}
	}
	if best == 0 {
		return 0, 0
	}
	return threshold, logFisher(n, aboveA, aboveB) + math.Log(float64(gaps-1))
}

// logFisher is the logarithm of the chance that of a+b things drawn from two sets of n, at least a are of the first.
func logFisher(n, a, b int) float64 {
	choose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	logFirst, sum, term := choose(n, a)+choose(n, b)-choose(2*n, a+b), 1.0, 1.0
	for ; a < n && b > 0; a, b = a+1, b-1 {
		term *= float64(n-a) / float64(a+1) * float64(b) / float64(n-b+1)
		sum += term
	}
	return logFirst + math.Log(sum)
}
