package kernels

import (
	"math"
	"testing"
)

// weights returns both forms of the operand: left out, and given.
func (r *rig) weights() []*Lanes { return []*Lanes{nil, r.lanes(1)} }

func weightOf(weight *Lanes, l int) float64 {
	if weight == nil {
		return 1
	}
	return float64(weight[l])
}

func TestSurrogateLoss(t *testing.T) {
	s := Surrogate{Shift: 0.25, Factor: 1.5, ClipRange: 0.25, Scale: 0.125}
	eachCount(t, func(r *rig) {
		for _, weight := range r.weights() {
			dLogProb, logProb, old, advantage := r.blankLanes(), r.lanes(0.3), r.lanes(0.3), r.lanes(1)
			r.inputs(logProb[:], old[:], advantage[:])
			got := r.isa.SurrogateLoss(dLogProb, logProb, old, advantage, weight, s, r.n)
			r.zeroPads(*dLogProb)
			var total exactSum
			var kl, clipped float64
			for l := range r.n {
				loss := func(logRatio float64) float64 {
					ratio, a := math.Exp(logRatio), (float64(advantage[l])-0.25)*1.5
					return -weightOf(weight, l) * min(a*ratio, a*min(max(ratio, 0.75), 1.25))
				}
				logRatio := float64(logProb[l]) - float64(old[l])
				slope := 0.125 * derivative(loss, logRatio)
				r.near("dLogProb", dLogProb[l], slope, 4*epsilon*math.Abs(slope))
				total.add(loss(logRatio))
				kl += math.Expm1(logRatio) - logRatio
				if math.Abs(math.Expm1(logRatio)) > 0.25 {
					clipped++
				}
			}
			r.near("the loss", got.Loss, total.value, total.tolerance())
			r.near("KL", got.KL, kl, epsilon*float64(r.n))
			r.near("the clipped count", got.Clipped, clipped, 0)
		}
	})
}

func TestUnchangedPolicyHasNoKL(t *testing.T) {
	eachCount(t, func(r *rig) {
		logProb := r.lanes(5)
		got := r.isa.SurrogateLoss(r.blankLanes(), logProb, logProb, r.lanes(1), nil, Surrogate{Factor: 1, Scale: 1}, r.n)
		r.near("KL", got.KL, 0, 0)
		r.near("the clipped count", got.Clipped, 0, 0)
	})
}

func TestValueLoss(t *testing.T) {
	settings := []ValueError{{0, 0.125, false}, {0, 0.125, true}, {0.5, 0.125, false}, {0.5, 0.125, true}}
	eachCount(t, func(r *rig) {
		for _, weight := range r.weights() {
			for _, s := range settings {
				dValue, value, old, target := r.blankLanes(), r.lanes(0.5), r.lanes(0.5), r.lanes(1)
				r.inputs(value[:], old[:], target[:])
				if s.ClipRange == 0 {
					old = nil
				}
				got := r.isa.ValueLoss(dValue, value, old, target, weight, s, r.n)
				r.zeroPads(*dValue)
				total := exactSum{size: 1}
				for l := range r.n {
					loss := func(v float64) float64 {
						goal, clipped := float64(target[l]), v
						if old != nil {
							clipped = min(max(v, float64(old[l])-0.5), float64(old[l])+0.5)
						}
						if s.Pessimistic {
							return weightOf(weight, l) * max((v-goal)*(v-goal), (clipped-goal)*(clipped-goal)) / 2
						}
						return weightOf(weight, l) * (clipped - goal) * (clipped - goal)
					}
					r.near("dValue", dValue[l], 0.125*derivative(loss, float64(value[l])), 4*epsilon)
					total.add(loss(float64(value[l])))
				}
				r.near("the loss", got, total.value, total.tolerance())
			}
		}
	})
}

func TestLossesPassOnNaN(t *testing.T) {
	eachCount(t, func(r *rig) {
		for spoiled := range 4 {
			x := r.panel(4, 0.1)
			x[spoiled][r.n-1] = nan
			sums := r.isa.SurrogateLoss(r.blankLanes(), &x[0], &x[1], &x[2], &x[3], Surrogate{0, 1, 0.2, 1}, r.n)
			r.notFinite("the surrogate", sums.Loss)
			for _, s := range []ValueError{{0, 1, false}, {0.01, 1, false}, {0.01, 1, true}} {
				if spoiled != 1 { // a bad old value only turns clipping off
					r.notFinite("the value loss", r.isa.ValueLoss(r.blankLanes(), &x[0], &x[1], &x[2], &x[3], s, r.n))
				}
			}
		}
	})
}
