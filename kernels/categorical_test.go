package kernels

import (
	"math"
	"slices"
	"testing"
)

var classCounts = []int{1, 2, 5, 19}

func logSoftmax(logits []float64) (logP []float64, entropy float64) {
	largest, sum := slices.Max(logits), 0.0
	for _, z := range logits {
		sum += math.Exp(z - largest)
	}
	for c, z := range logits {
		logP = append(logP, z-largest-math.Log(sum))
		entropy -= math.Exp(logP[c]) * logP[c]
	}
	return logP, entropy
}

func (r *rig) softmax(logits Panel) (logP, p Panel, entropy *Lanes) {
	logP, p, entropy = r.blankPanel(len(logits)), r.blankPanel(len(logits)), r.blankLanes()
	r.isa.Softmax(logP, p, entropy, logits, r.n)
	return logP, p, entropy
}

func (r *rig) classes(count int) *Lanes {
	action := r.blankLanes()
	for l := range r.n {
		action[l] = float32(r.random.IntN(count))
	}
	return action
}

func TestSoftmax(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, classes := range classCounts {
			for _, deviation := range []float64{0.01, 2, 30} {
				logits := r.panel(classes, deviation)
				r.inputs(logits.floats())
				logP, p, entropy := r.softmax(logits)
				for l := range r.n {
					want, wantEntropy := logSoftmax(column(logits, l))
					r.near("the entropy", entropy[l], wantEntropy, 8*epsilon*(1+wantEntropy))
					for c := range want {
						tolerance := 3 * epsilon * (1 - want[c])
						r.near("logP", logP[c][l], want[c], tolerance)
						r.near("p", p[c][l], math.Exp(want[c]), tolerance*math.Exp(want[c])+math.Exp(-64))
					}
				}
			}
		}
	})
}

func TestOneLegalClassIsCertain(t *testing.T) {
	eachCount(t, func(r *rig) {
		logits, uniform, action, dLogits := r.panel(3, 1e6), r.blankLanes(), r.blankLanes(), r.blankPanel(3)
		fill(logits[0][:r.n], -inf)
		fill(logits[2][:r.n], -inf)
		logP, p, entropy := r.softmax(logits)
		for l := range r.n {
			uniform[l] = []float32{epsilon / 2, 1 - epsilon/2}[l%2]
		}
		r.isa.Choose(action, p, uniform, r.n)
		r.isa.CategoricalGrad(dLogits, logP, p, entropy, action, r.lanes(1), 0.1, r.n)
		for l := range r.n {
			r.near("the action", action[l], 1, 0)
			r.near("its log-probability", logP[1][l], 0, 0)
			r.near("the entropy", entropy[l], 0, 0)
			for c := range dLogits {
				r.near("the gradient", dLogits[c][l], 0, 0)
			}
		}
	})
}

func TestBadLogitsShowButGiveValidActions(t *testing.T) {
	eachISA(t, func(r *rig) {
		for _, bad := range [][3]float32{{nan, 0, 0}, {0, nan, 0}, {0, 0, nan}, {0, inf, 0}, {-inf, -inf, -inf}} {
			logits, drawn, likeliest, logProb := r.panel(3, 1), r.blankLanes(), r.blankLanes(), new(Lanes)
			logits[0][0], logits[1][0], logits[2][0] = bad[0], bad[1], bad[2]
			logP, p, entropy := r.softmax(logits)
			r.isa.Choose(drawn, p, &Lanes{0.5}, r.n)
			r.isa.Likeliest(likeliest, logits, r.n)
			r.isa.AddCategoricalLogProb(logProb, logP, drawn, r.n)
			r.near("the drawn action", drawn[0], 1, 1)
			r.near("the likeliest action", likeliest[0], 1, 1)
			r.notFinite("the entropy", entropy[0])
			r.notFinite("the log-probability", logProb[0])
			r.near("a neighbour's entropy", entropy[1], 0.55, 0.55)
		}
	})
}

func TestMask(t *testing.T) {
	cases := []struct{ logits, allowed, want [3]float32 }{
		{[3]float32{1, 2, 3}, [3]float32{1, 1, 1}, [3]float32{1, 2, 3}},
		{[3]float32{nan, -2, inf}, [3]float32{0, 1, 1}, [3]float32{-inf, -2, inf}},
		{[3]float32{nan, inf, 3}, [3]float32{-1, 0, 0.5}, [3]float32{nan, -inf, 3}},
		{[3]float32{1, nan, 3}, [3]float32{0, 1, 0}, [3]float32{-inf, 0, -inf}},
		{[3]float32{1, 2, 3}, [3]float32{0, 0, 0}, [3]float32{-inf, -inf, -inf}},
	}
	eachCount(t, func(r *rig) {
		logits, allowed := r.blankPanel(3), r.blankPanel(3)
		for l := range r.n {
			for c := range logits {
				logits[c][l], allowed[c][l] = cases[l%len(cases)].logits[c], cases[l%len(cases)].allowed[c]
			}
		}
		r.inputs(allowed.floats())
		r.isa.Mask(logits, allowed, r.n)
		for l := range r.n {
			r.same("the logits", []float32{logits[0][l], logits[1][l], logits[2][l]}, cases[l%len(cases)].want[:])
		}
	})
}

func TestConfine(t *testing.T) {
	eachISA(t, func(r *rig) {
		action, allowed := &Lanes{0, 1, 2, 3, 3}, Panel{{}, {1, 1, 1, 1, 0}, {1, 1, 1, 1, 0}, {}}
		r.isa.Confine(action, allowed, 5)
		r.same("the actions", action[:], []float32{2, 1, 2, 2, 0})
	})
}

func TestChoose(t *testing.T) {
	cases := []struct{ uniform, class float32 }{{0.01, 1}, {0.2499, 1}, {0.25, 2}, {0.74, 2}, {0.75, 4}, {0.8, 4}, {0.99, 4}}
	eachCount(t, func(r *rig) {
		p, uniform, action := r.blankPanel(5), r.blankLanes(), r.blankLanes()
		for c, probability := range []float32{0, 0.25, 0.5, 0, 0.125} { // a sum short of 1 leaves the rest to the last
			fill(p[c][:r.n], probability)
		}
		for l := range r.n {
			uniform[l] = cases[l%len(cases)].uniform
		}
		r.inputs(p.floats(), uniform[:])
		r.isa.Choose(action, p, uniform, r.n)
		for l := range r.n {
			r.near("the action", action[l], float64(cases[l%len(cases)].class), 0)
		}
	})
}

func TestLikeliest(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, classes := range classCounts {
			logits, action := r.panel(classes, 1), r.blankLanes()
			logits[classes/2][0], logits[classes-1][0] = 9, 9
			r.isa.Likeliest(action, logits, r.n)
			for l := range r.n {
				values := column(logits, l)
				r.near("the action", action[l], float64(slices.Index(values, slices.Max(values))), 0)
			}
		}
	})
}

func TestAddCategoricalLogProb(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, classes := range classCounts {
			logProb, logP, action := r.lanes(1), r.panel(classes, 1), r.classes(classes+1)
			r.inputs(logP.floats(), action[:])
			want := *logProb
			for l, a := range action[:r.n] {
				if int(a) < classes {
					want[l] += logP[int(a)][l]
				}
			}
			r.isa.AddCategoricalLogProb(logProb, logP, action, r.n)
			r.same("logProb", logProb[:], want[:r.n])
		}
	})
}

func TestCategoricalGrad(t *testing.T) {
	const dEntropy = -0.25
	eachCount(t, func(r *rig) {
		for _, classes := range classCounts {
			logits, action, dLogProb, got := r.panel(classes, 2), r.classes(classes), r.lanes(1), r.blankPanel(classes)
			logP, p, entropy := r.softmax(logits)
			r.inputs(logP.floats(), p.floats(), entropy[:], action[:], dLogProb[:])
			r.isa.CategoricalGrad(got, logP, p, entropy, action, dLogProb, dEntropy, r.n)
			r.zeroPads(got...)
			for l := range r.n {
				for c := range classes {
					moved := column(logits, l)
					r.near("dLogits", got[c][l], derivative(func(z float64) float64 {
						moved[c] = z
						logP, entropy := logSoftmax(moved)
						return float64(dLogProb[l])*logP[int(action[l])] + dEntropy*entropy
					}, moved[c]), 8*epsilon)
				}
			}
		}
	})
}
