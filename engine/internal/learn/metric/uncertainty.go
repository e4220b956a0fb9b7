package metric

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/lab/stats"
)

// Interval is the 95% confidence interval of the metric of that name. It is over episodes, since the steps of one are not
// independent. It is nil for one episode, and for values so large that their squares overflow. Equal episodes give it no
// width, except for the success rate, which alone is known to be a share whatever its values.
func (s Sample) Interval(name string) *[2]float64 {
	if len(s) < 2 {
		return nil
	}
	value := s.Mean()
	low, high := s.ratio().Interval()
	switch {
	case math.IsNaN(high-low) || math.IsInf(high-low, 0):
		return nil
	case name != SuccessRate && high-low <= rounding*math.Abs(value):
		low, high = value, value
	case !slices.ContainsFunc(s, Share.notYesOrNo):
		trials := float64(len(s))
		if slices.ContainsFunc(s, func(share Share) bool { return share.Count > 1 }) {
			trials = stats.EffectiveTrials(value, (high-low)/2)
		}
		low, high = stats.WilsonInterval(value, trials)
	}
	return &[2]float64{low, high}
}

// rounding is the relative width of an interval that adding up equal numbers can cause.
const rounding = 1e-12

// notYesOrNo is whether the sum cannot be one of zeros and ones.
func (s Share) notYesOrNo() bool { return s.Sum < 0 || s.Sum > s.Count || s.Sum != math.Trunc(s.Sum) }

// PairedPValue tests whether a metric differs between two policies that played the same episodes. If every episode has
// it once, this is the paired t-test. Otherwise an episode counts by how far it pulls each policy's value.
func PairedPValue(a, b Sample) float64 {
	if len(a) < 2 || len(b) < 2 {
		return 1
	}
	var differences []float64
	places := map[int]int{}
	add := func(s Sample, sign float64) float64 {
		value, influences := s.ratio().Influences()
		for i, share := range s {
			if _, seen := places[share.Episode]; !seen {
				places[share.Episode], differences = len(differences), append(differences, 0)
			}
			differences[places[share.Episode]] += sign * influences[i]
		}
		return sign * value
	}
	gap := add(a, 1) + add(b, -1)
	for i := range differences {
		differences[i] = gap + float64(float64(len(differences))*differences[i])
	}
	if math.IsNaN(stats.Std(differences)) {
		return 1
	}
	return stats.PairedPValue(differences)
}

func (s Sample) ratio() stats.Ratio {
	r := stats.Ratio{Sums: make([]float64, len(s)), Counts: make([]float64, len(s))}
	for i, share := range s {
		r.Sums[i], r.Counts[i] = share.Sum, share.Count
	}
	return r
}
