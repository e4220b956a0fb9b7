package kernels

import (
	"math"
	"slices"
	"testing"
)

var lengths = []int{0, 1, 7, 8, 15, 17, 64, 95, 4096, 9155}

func TestSumSquares(t *testing.T) {
	eachCountOf(t, lengths, func(r *rig) {
		for _, deviation := range []float64{1e-10, 1, 1e30} { // the last overflows a float32 sum
			x, want := r.floats(r.n, deviation), 0.0
			r.inputs(x)
			for _, v := range x {
				want += float64(v) * float64(v)
			}
			if got := r.isa.SumSquares(x); !(math.Abs(got-want) <= 4*epsilon*want) {
				r.Fatalf("got %v, want %v", got, want)
			}
		}
		for _, bad := range []float32{nan, inf, -inf} {
			r.notFinite("the sum", float32(r.isa.SumSquares(append(r.floats(r.n, 1), bad))))
		}
	})
}

func TestAdd(t *testing.T) {
	eachCountOf(t, lengths, func(r *rig) {
		dst, src := r.floats(r.n, 1), r.floats(r.n, 1)
		r.inputs(src)
		want := slices.Clone(dst)
		for i := range want {
			want[i] += src[i]
		}
		r.isa.Add(dst, src)
		r.same("the sums", dst, want)
	})
}

func adamStep(t float64) AdamStep {
	return AdamStep{
		GradientScale: 0.7, LearningRate: 0.01, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-5,
		MeanCorrection: 1 - math.Pow(0.9, t), SquareCorrection: 1 - math.Pow(0.999, t),
	}
}

func TestAdam(t *testing.T) {
	eachCountOf(t, lengths, func(r *rig) {
		parameters, mean, square := r.floats(r.n, 0.01), r.floats(r.n, 0), r.floats(r.n, 0)
		for step, deviation := range []float64{1e-5, 1, 0, 1e-3, 100} {
			s, gradient := adamStep(float64(step+1)), r.floats(r.n, deviation)
			r.inputs(gradient)
			oldParameters, oldMean, oldSquare := slices.Clone(parameters), slices.Clone(mean), slices.Clone(square)
			r.isa.Adam(parameters, gradient, mean, square, s)
			for i := range parameters {
				g := float64(gradient[i]) * s.GradientScale
				var m, p exactSum
				m.add(s.Beta1 * float64(oldMean[i]))
				m.add((1 - s.Beta1) * g)
				v := s.Beta2*float64(oldSquare[i]) + (1-s.Beta2)*g*g
				p.add(float64(oldParameters[i]))
				p.add(-s.LearningRate * float64(mean[i]) / s.MeanCorrection / (math.Sqrt(v/s.SquareCorrection) + s.Epsilon))
				r.near("the mean", mean[i], m.value, m.tolerance())
				r.near("the square", square[i], v, 4*epsilon*v)
				r.near("the parameter", parameters[i], p.value, p.tolerance())
			}
		}
	})
}

func TestAdamMayBeSplitAnywhere(t *testing.T) {
	eachCount(t, func(r *rig) {
		gradient := r.floats(100, 1)
		whole, parts := r.floats(300, 0), r.floats(300, 0)
		run := func(state []float32, from, to int) {
			r.isa.Adam(state[from:to], gradient[from:to], state[100+from:100+to], state[200+from:200+to], adamStep(3))
		}
		for range 2 {
			run(whole, 0, 100)
			run(parts, 0, r.n)
			run(parts, r.n, 100)
		}
		r.same("the state", parts, whole)
	})
}

func TestAdamMomentsDecayToZeroAndKeepNaN(t *testing.T) {
	eachISA(t, func(r *rig) {
		parameters, mean, square := []float32{1, 1, 1}, []float32{1e-30, -1e-30, 0}, []float32{1e-30, 1e-30, 0}
		r.isa.Adam(parameters, []float32{0, 0, nan}, mean, square, adamStep(1000))
		r.same("the moments", slices.Concat(mean[:2], square[:2]), make([]float32, 4))
		r.same("the parameters", parameters, []float32{1, 1})
		r.notFinite("the parameter of a NaN gradient", parameters[2])
	})
}
