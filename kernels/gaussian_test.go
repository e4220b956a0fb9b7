package kernels

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

var actionSizes = []int{1, 6, 17}

func normal(mean, logStd float64) distuv.Normal {
	return distuv.Normal{Mu: mean, Sigma: math.Exp(logStd)}
}

func TestGaussianSample(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, size := range actionSizes {
			action, mean, noise, logStd := r.blankPanel(size), r.panel(size, 1), r.panel(size, 1), r.floats(size, 5)
			r.inputs(mean.floats(), noise.floats(), logStd)
			r.isa.GaussianSample(action, mean, noise, logStd, r.n)
			inPlace := slices.Clone(noise)
			r.isa.GaussianSample(inPlace, mean, inPlace, logStd, r.n)
			for c := range size {
				r.same("in place", inPlace[c][:], action[c][:r.n])
				for l := range r.n {
					var want exactSum
					want.add(float64(mean[c][l]))
					want.add(math.Exp(float64(logStd[c])) * float64(noise[c][l]))
					r.near("the action", action[c][l], want.value, want.tolerance())
				}
			}
		}
	})
}

func TestExp(t *testing.T) {
	eachISA(t, func(r *rig) {
		exp := func(x float32) float32 {
			action := Panel{{1}}
			r.isa.GaussianSample(action, Panel{{}}, action, []float32{x}, 1)
			return action[0][0]
		}
		for x := float32(-64); x < 88; x += 0.0137 {
			want := math.Exp(float64(x))
			r.near("exp", exp(x), want, epsilon*want)
		}
		r.same("the extremes", []float32{exp(0), exp(-64.1), exp(-inf), exp(89), exp(1e30), exp(inf)},
			[]float32{1, 0, 0, inf, inf, inf})
		r.notFinite("exp(NaN)", exp(nan))
	})
}

func TestGaussianLogProbAndEntropy(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, size := range actionSizes {
			logProb, action, mean, logStd := r.lanes(1), r.panel(size, 1), r.panel(size, 1), r.floats(size, 1)
			r.inputs(action.floats(), mean.floats(), logStd)
			before := *logProb
			r.isa.AddGaussianLogProb(logProb, action, mean, logStd, r.n)
			for l := range r.n {
				want := exactSum{value: float64(before[l]), size: 3}
				for c, s := range logStd {
					want.add(normal(float64(mean[c][l]), float64(s)).LogProb(float64(action[c][l])))
				}
				r.near("logProb", logProb[l], want.value, want.tolerance())
			}
			entropy := exactSum{size: 1}
			for _, s := range logStd {
				entropy.add(normal(0, float64(s)).Entropy())
			}
			r.near("the entropy", r.isa.GaussianEntropy(logStd), entropy.value, entropy.tolerance())
		}
	})
}

func TestGaussianGrad(t *testing.T) {
	const dEntropy = -0.25
	eachCount(t, func(r *rig) {
		for _, size := range actionSizes {
			action, mean, logStd, dLogProb := r.panel(size, 1), r.panel(size, 1), r.floats(size, 0.5), r.lanes(1)
			r.inputs(action.floats(), mean.floats(), logStd, dLogProb[:])
			dMean, dLogStd := r.blankPanel(size), r.floats(size, 1)
			before := slices.Clone(dLogStd)
			r.isa.GaussianGrad(dMean, dLogStd, action, mean, logStd, dLogProb, dEntropy, r.n)
			r.zeroPads(dMean...)
			for c := range size {
				want := exactSum{value: float64(before[c]), size: 3}
				for l := range r.n {
					m, s := float64(mean[c][l]), float64(logStd[c])
					loss := func(m, s float64) float64 {
						return float64(dLogProb[l])*normal(m, s).LogProb(float64(action[c][l])) + dEntropy*normal(m, s).Entropy()
					}
					slope := derivative(func(m float64) float64 { return loss(m, s) }, m)
					r.near("dMean", dMean[c][l], slope, 4*epsilon*(1+math.Abs(slope)))
					want.add(derivative(func(s float64) float64 { return loss(m, s) }, s))
				}
				r.near("dLogStd", dLogStd[c], want.value, want.tolerance())
			}
		}
	})
}
