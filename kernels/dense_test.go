package kernels

import (
	"math"
	"slices"
	"testing"
)

// shapes take every band and tile of the product, and both ways to a weight gradient.
var shapes = []struct{ in, out int }{{1, 1}, {4, 64}, {64, 2}, {3, 7}, {13, 8}, {17, 35}, {11, 77}, {5, 249}, {131, 6}, {12, 48}}

var activations = []Activation{Identity, Tanh, ReLU, ELU, SiLU}

// tanhError is relative.
const tanhError = 3 * epsilon

func (a Activation) exact(x float64) float64 {
	return [...]float64{Identity: x, Tanh: math.Tanh(x), ReLU: max(x, 0), ELU: max(x, 0) + math.Expm1(min(x, 0)), SiLU: x * sigmoid(x)}[a]
}

// exactSlope takes the activation's output.
func (a Activation) exactSlope(y float64) float64 {
	switch {
	case a == Tanh:
		return 1 - y*y
	case a == ReLU && y <= 0:
		return 0
	}
	return 1
}

func TestDense(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, s := range shapes {
			x, w, b := r.panel(s.in, 1), r.floats(s.in*s.out, 0.3), r.floats(s.out, 1)
			r.inputs(x.floats(), w, b)
			for _, activation := range activations {
				y := r.blankPanel(s.out)
				r.isa.Dense(y, x, w, b, activation, r.n)
				for o := range y {
					for l := range r.n {
						var sum exactSum
						sum.add(float64(b[o]))
						for i := range x {
							sum.add(float64(x[i][l]) * float64(w[i*s.out+o]))
						}
						want := activation.exact(sum.value)
						r.near("y", y[o][l], want, sum.tolerance()+tanhError*math.Abs(want))
					}
				}
			}
		}
	})
}

func TestDenseRowsGivesTheBytesOfDense(t *testing.T) {
	eachCountOf(t, []int{1, 2, 3, 5, 7, 17, 64}, func(r *rig) {
		for _, s := range shapes {
			x, w, b := r.floats(r.n*s.in, 1), r.floats(s.in*s.out, 0.3), r.floats(s.out, 1)
			r.inputs(x, w, b)
			input, output := r.blankPanel(s.in), r.blankPanel(s.out)
			r.isa.Load(input, x, r.n)
			for _, activation := range activations {
				got, want, alone := r.blank(r.n*s.out), r.blank(r.n*s.out), r.blank(s.out)
				r.isa.Dense(output, input, w, b, activation, r.n)
				r.isa.Store(want, output, r.n)
				r.isa.DenseRows(got, x, w, b, activation, r.n, s.in)
				r.same("all rows", got, want)
				for row := range r.n {
					r.isa.DenseRows(alone, x[row*s.in:][:s.in], w, b, activation, 1, s.in)
					r.same("a row alone", alone, want[row*s.out:][:s.out])
				}
			}
		}
	})
}

func TestDenseKeepsNaNToItsSample(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, activation := range activations {
			x, w, b, want, got := r.panel(5, 1), r.floats(5*9, 1), r.floats(9, 1), r.blankPanel(9), r.blankPanel(9)
			r.isa.Dense(want, x, w, b, activation, r.n)
			x[2][0] = nan
			r.isa.Dense(got, x, w, b, activation, r.n)
			for o := range got {
				r.notFinite("the sample's output", got[o][0])
				r.same("its neighbours", got[o][1:r.n], want[o][1:r.n])
			}
		}
	})
}

// activated applies an activation alone, through a layer that copies its input.
func activated(isa ISA, activation Activation, x []float32) []float32 {
	y := make([]float32, len(x))
	isa.DenseRows(y, x, []float32{1}, []float32{0}, activation, len(x), 1)
	return y
}

func TestTanh(t *testing.T) {
	var x []float32
	for bits := math.Float32bits(1e-30); bits < math.Float32bits(1e30); bits += 9973 {
		x = append(x, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	eachISA(t, func(r *rig) {
		for i, y := range activated(r.isa, Tanh, x) {
			want := math.Tanh(float64(x[i]))
			r.near("tanh", y, want, tanhError*math.Abs(want))
			r.near("tanh", y, 0, 1)
		}
	})
}

func TestActivationsAtTheExtremes(t *testing.T) {
	x := []float32{0, 10, -10, math.MaxFloat32, inf, -inf}
	eachISA(t, func(r *rig) {
		r.same("tanh", activated(r.isa, Tanh, x), []float32{0, 1, -1, 1, 1, -1})
		r.same("ReLU", activated(r.isa, ReLU, x), []float32{0, 10, 0, math.MaxFloat32, inf, 0})
	})
}

func TestDenseInputGrad(t *testing.T) {
	eachCount(t, func(r *rig) {
		for _, s := range shapes {
			dy, x, w := r.pad(r.panel(s.out, 1), 0), r.pad(r.panel(s.in, 0.3), 7), r.floats(s.in*s.out, 1)
			x[0][0] = 0 // where ReLU's slope is 0
			r.inputs(dy.floats(), x.floats(), w)
			for _, activation := range activations {
				dx := r.blankPanel(s.in)
				for i := range x {
					copy(dx[i][:Padded(r.n)], x[i][:])
				}
				r.isa.DenseInputGrad(dx, dy, w, activation, r.n)
				r.zeroPads(dx...)
				for i := range dx {
					for l := range r.n {
						var sum exactSum
						for o := range dy {
							sum.add(float64(w[i*s.out+o]) * float64(dy[o][l]))
						}
						r.near("dx", dx[i][l], sum.value*activation.exactSlope(float64(x[i][l])), sum.tolerance())
					}
				}
			}
		}
	})
}

func TestDenseWeightGrad(t *testing.T) {
	eachCount(t, func(r *rig) {
		scratch := NewPanel(ScratchFeatures + 1)
		fill(scratch.floats(), sentinel)
		r.keep("the memory after the scratch", scratch[ScratchFeatures][:])
		for _, s := range shapes {
			x, dy := r.pad(r.panel(s.in, 1), 7), r.pad(r.panel(s.out, 1), 0)
			r.inputs(x.floats(), dy.floats())
			dw, db := r.blank(s.in*s.out), r.blank(s.out)
			before := make([]float32, len(dw)+len(db))
			for _, accumulate := range []bool{false, true} {
				r.isa.DenseWeightGrad(dw, db, x, dy, scratch[:ScratchFeatures], accumulate, r.n)
				// A bias is the weight of one more input, which is always 1.
				got, inputs := slices.Concat(dw, db), slices.Concat(x, Panel{Lanes(slices.Repeat([]float32{1}, PanelRows))})
				for k := range got {
					var sum exactSum
					sum.add(float64(before[k]))
					for l := range r.n {
						sum.add(float64(inputs[k/s.out][l]) * float64(dy[k%s.out][l]))
					}
					r.near("the gradient", got[k], sum.value, sum.tolerance())
				}
				r.draw(dw, 1)
				r.draw(db, 1)
				before = slices.Concat(dw, db)
			}
		}
	})
}

func TestDenseGradientsPassOnNaN(t *testing.T) {
	eachCount(t, func(r *rig) {
		const in, out = 3, 9
		x, dy := r.pad(r.panel(in, 0.3), 0), r.pad(r.panel(out, 1), 0)
		dw, db := r.blank(in*out), r.blank(out)
		dy[0][0], dy[out-1][0], x[0][0] = nan, nan, 0.5
		r.isa.DenseWeightGrad(dw, db, x, dy, NewPanel(ScratchFeatures), false, r.n)
		for _, v := range []float32{dw[0], dw[out-1], db[0], db[out-1]} {
			r.notFinite("a parameter's gradient", v)
		}
		for _, activation := range activations {
			dx := slices.Clone(x)
			r.isa.DenseInputGrad(dx, dy, r.floats(in*out, 1), activation, r.n)
			r.notFinite("dx", dx[0][0])
		}
	})
}
