package regulate_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rltrain/rltrain/regulate"
)

func vpes(variance float64) regulate.Signals { return regulate.Signals{TDVariance: variance} }

func TestMetaTrustWorkedExample(t *testing.T) {
	r := mustNew(t, "meta-trust", nil)
	for i, row := range []struct{ vpes, average, trend, trust float64 }{
		{10, 10, 0, 1},           // starts the average; trust stays
		{5, 9.5, 4.5, 1},         // trust is at its ceiling
		{20, 10.55, -9.45, 0.95}, // 0.9 * 9.5 + 0.1 * 20
		{12, 10.695, -1.305, 0.9},
		{10, 10.6255, 0.6255, 0.92},
		{11, 10.66295, -0.33705, 0.87},
	} {
		scale, got := iterate(vpes(row.vpes), r).RateScale(), logged(r)
		want := map[string]float64{
			"vpes": row.vpes, "vpes_ema": row.average, "trend": row.trend, "trust": row.trust, "lr_scale": row.trust, "fail_safe": 0,
		}
		for name := range got {
			wantNear(t, fmt.Sprintf("iteration %d: %s", i, name), got[name], want[name])
		}
		wantNear(t, "the number of metrics", float64(len(got)), 6)
		wantNear(t, "the scale", scale, row.trust)
	}
}

func TestMetaTrustTakesEveryKey(t *testing.T) {
	r := mustNew(t, "meta-trust", keys{
		"beta": 0.5, "initial_trust": 0.5, "eta_up": 0.25, "eta_down": 0.375, "max_scale": 4, "min_scale": 0.6, "fail_safe_below": 0.4,
	})
	for i, row := range []struct{ vpes, average, scale, failSafe float64 }{
		{8, 8, 2, 0},
		{4, 6, 3, 0},     // trust 0.75
		{10, 8, 1, 1},    // 0.375 asks for 1.5, and the fail-safe gives 1
		{12, 10, 0.6, 1}, // 0 asks for nothing, and min_scale gives 0.6
		{14, 12, 0.6, 1}, // still 0
		{2, 7, 1, 1},     // 0.25
		{1, 4, 2, 0},     // 0.5
	} {
		at := fmt.Sprintf("iteration %d: ", i)
		wantNear(t, at+"the scale", iterate(vpes(row.vpes), r).RateScale(), row.scale)
		wantNear(t, at+"lr_scale", logged(r)["lr_scale"], row.scale)
		wantNear(t, at+"vpes_ema", logged(r)["vpes_ema"], row.average)
		wantNear(t, at+"fail_safe", logged(r)["fail_safe"], row.failSafe)
	}
}

// A trend of zero is not positive. Rounding must not make it so, nor trip the fail-safe at exactly its threshold.
func TestMetaTrustFallsOnASteadyVPES(t *testing.T) {
	for _, variance := range []float64{0, 0.1, 0.3, 1.7, 1e9 / 7} {
		r := mustNew(t, "meta-trust", nil)
		for falls := range 25 {
			trust := max(1-0.05*float64(falls), 0)
			wantNear(t, "the scale", iterate(vpes(variance), r).RateScale(), max(trust, 0.1))
			wantNear(t, "trust", logged(r)["trust"], trust)
			if on := logged(r)["fail_safe"] == 1; on != (falls > 14) {
				t.Errorf("after %d falls the fail-safe is %v", falls, on)
			}
		}
	}
}

func TestMetaTrustHoldsAtFiveRisesInSeven(t *testing.T) {
	r := mustNew(t, "meta-trust", keys{"initial_trust": 0.5})
	iterate(vpes(10), r)
	for range 20 {
		for _, variance := range []float64{100, 1, 1, 100, 1, 1, 1} {
			iterate(vpes(variance), r)
		}
		wantNear(t, "trust", logged(r)["trust"], 0.5)
	}
}

func TestMetaTrustWindowIsTheVarianceOfItsRolloutsTogether(t *testing.T) {
	rollouts := [][]float64{{1, 2, 6}, {-4, 0, 1}, {10, 10, 13}, {0.5, -0.5, 3}, {7, 7, 7}}
	r := mustNew(t, "meta-trust", keys{"window": 3})
	for i, errors := range rollouts {
		mean, variance := stat.PopMeanVariance(errors, nil)
		iterate(regulate.Signals{TDMean: mean, TDVariance: variance}, r)
		wantNear(t, "vpes", logged(r)["vpes"], stat.PopVariance(slices.Concat(rollouts[max(i-2, 0):i+1]...), nil))
	}
}

func TestMetaTrustPassesOverAnUnknownVPES(t *testing.T) {
	r := mustNew(t, "meta-trust", nil)
	for _, variance := range []float64{nan, 10, 20, nan, math.Inf(1)} {
		iterate(vpes(variance), r)
	}
	wantNear(t, "trust", logged(r)["trust"], 0.95)
	wantNear(t, "vpes_ema", logged(r)["vpes_ema"], 11)
}
