package kernels

import (
	"math"
	"testing"
)

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func TestELUAndSiLU(t *testing.T) {
	var x []float32
	for bits := math.Float32bits(1e-30); bits < math.Float32bits(1e38); bits += 9973 {
		x = append(x, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	eachISA(t, func(r *rig) {
		for _, activation := range []Activation{ELU, SiLU} {
			for i, y := range activated(r.isa, activation, x) {
				want := activation.exact(float64(x[i]))
				r.near("y", y, want, 4*epsilon*math.Abs(want)+1e-35)
			}
		}
		r.same("ELU at the extremes", activated(r.isa, ELU, []float32{0, inf, -inf}), []float32{0, inf, -1})
		r.same("SiLU at the extremes", activated(r.isa, SiLU, []float32{0, inf}), []float32{0, inf})
	})
}

func TestActivateNotesTheSlopesThatMultiplyApplies(t *testing.T) {
	exactSlopes := map[Activation]func(x float64) float64{
		ELU:  func(x float64) float64 { return math.Exp(min(x, 0)) },
		SiLU: func(x float64) float64 { return sigmoid(x) * (1 + x*sigmoid(-x)) },
	}
	eachCount(t, func(r *rig) {
		for activation, slope := range exactSlopes {
			y, slopes, dy := r.pad(r.panel(9, 4), 0), r.pad(r.blankPanel(9), 1), r.pad(r.panel(9, 1), 0)
			x, before := append(Panel{}, y...), append(Panel{}, dy...)
			r.isa.Activate(y, slopes, activation, r.n)
			r.isa.Multiply(dy, slopes, r.n)
			r.zeroPads(dy...)
			for f := range y {
				r.same("y", y[f][:r.n], activated(r.isa, activation, x[f][:r.n]))
				for l, v := range x[f][:r.n] {
					d := float64(before[f][l])
					r.near("dy", dy[f][l], d*slope(float64(v)), 2*epsilon*math.Abs(d)*float64(1+abs(v)))
				}
			}
		}
	})
}
