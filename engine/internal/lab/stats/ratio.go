package stats

import "math"

// Ratio is the total of some sums over the total of their counts, as a mean over the steps of several episodes is. The
// pairs must be independent, and the values within one need not be. If every count is 1, it is a plain mean.
type Ratio struct{ Sums, Counts []float64 }

// Interval is a 95% confidence interval from at least two pairs, by the delta method. For a plain mean it is Student's.
func (r Ratio) Interval() (low, high float64) {
	value, influences := r.Influences()
	n := len(influences)
	margin := float64(studentCritical(n) * float64(float64(n)*standardError(influences)))
	return value - margin, value + margin
}

// Influences gives the ratio, and how far each pair pulls it. They add up to nothing.
func (r Ratio) Influences() (value float64, influences []float64) {
	var sum, count float64
	for i := range r.Sums {
		sum, count = sum+r.Sums[i], count+r.Counts[i]
	}
	value, influences = sum/count, make([]float64, len(r.Sums))
	for i := range influences {
		influences[i] = (r.Sums[i] - float64(value*r.Counts[i])) / count
	}
	return value, influences
}

const normalCritical = 1.959963984540054 // which 5% of normal values exceed in size

// EffectiveTrials is how many independent trials would give a share this 95% margin.
func EffectiveTrials(share, margin float64) float64 {
	return share * (1 - share) * (normalCritical / margin) * (normalCritical / margin)
}

// WilsonInterval is a 95% confidence interval for the share of n trials that succeeded. Unlike Student's, it stays within 0
// and 1, and has a width when all the trials went one way.
func WilsonInterval(share, n float64) (low, high float64) {
	pull := normalCritical * normalCritical / n
	lowest := func(p float64) float64 { // in this form it is exactly 0 for a share of 0
		return 2 * float64(p*p) / (float64(2*p) + pull + math.Sqrt(pull*(pull+float64(4*p*(1-p)))))
	}
	return lowest(share), 1 - lowest(1-share)
}
