package kernels

import (
	"math"
	"slices"
	"testing"
)

// eachBFloat16 lists the ways of an instruction set: in float32s, and in pairs if the processor can.
func (r *rig) eachBFloat16(in, out int) []BFloat16 {
	ways := []BFloat16{{isa: r.isa, scratch: asPanel(r.blank(BFloat16Features(in, out) * PanelRows))}}
	if best := r.isa.BFloat16(ways[0].scratch); best.paired {
		ways = append(ways, best)
	}
	return ways
}

func roundedCopy(values []float32) []float32 {
	values = slices.Clone(values)
	for i, x := range values {
		values[i] = roundToBFloat16(x)
	}
	return values
}

func (r *rig) sameSamples(what string, got, want Panel) {
	r.Helper()
	for f := range want {
		r.same(what, got[f][:r.n], want[f][:r.n])
	}
}

func TestRoundingToBFloat16(t *testing.T) {
	var given, want []float32
	for _, c := range [][2]uint32{
		{0x3f807fff, 0x3f80}, {0x3f808000, 0x3f80}, {0x3f808001, 0x3f81}, {0x3f818000, 0x3f82}, {0xbf818000, 0xbf82}, // around ties
		{0x3fffffff, 0x4000}, {0x7f7f7fff, 0x7f7f}, {0x7f7fffff, 0x7f80}, {0xff800000, 0xff80}, // into the exponent, and past it
		{0x00800000, 0x0080}, {0x007fffff, 0x0000}, {0x80400000, 0x8000}, // denormal
		{0x7fffffff, 0x7fff}, {0xffffffff, 0xffff}, {0x7f800001, 0x7fc0}, // NaN, which must not become a number
	} {
		given, want = append(given, math.Float32frombits(c[0])), append(want, math.Float32frombits(c[1]<<16))
	}
	eachISA(t, func(r *rig) {
		for _, b := range r.eachBFloat16(1, len(given)) {
			got := r.blank(RoundedLen(1, len(given)))
			b.RoundWeights(got, given, 1, len(given)) // a pair whose second is zero reads as its first
			r.same("rounded", got, want)
		}
	})
}

func TestBFloat16GivesTheBytesOfFloat32OnRoundedOperands(t *testing.T) {
	eachCountOf(t, []int{1, 7, 17, 33, 64}, func(r *rig) {
		for i, s := range shapes {
			x, dy, activation := r.pad(r.panel(s.in, 1), 3), r.pad(r.panel(s.out, 1), 0), activations[i%len(activations)]
			w, bias, rows := r.floats(s.in*s.out, 0.3), r.floats(s.out, 1), r.floats(r.n*s.in, 1)
			r.inputs(x.floats(), dy.floats(), w, bias, rows)
			roundX, roundDy, roundW := asPanel(roundedCopy(x.floats())), asPanel(roundedCopy(dy.floats())), roundedCopy(w)
			for _, b := range r.eachBFloat16(s.in, s.out) {
				weights, got, want := r.blank(RoundedLen(s.in, s.out)), r.blankPanel(s.out), r.blankPanel(s.out)
				b.RoundWeights(weights, w, s.in, s.out)
				b.Dense(got, x, weights, bias, activation, r.n)
				r.isa.Dense(want, roundX, roundW, bias, activation, r.n)
				r.sameSamples("y", got, want)

				gotRows, wantRows := r.blank(r.n*s.out), r.blank(r.n*s.out)
				b.DenseRows(gotRows, rows, weights, bias, activation, r.n, s.in)
				r.isa.DenseRows(wantRows, roundedCopy(rows), roundW, bias, activation, r.n, s.in)
				r.same("rows", gotRows, wantRows)

				got, want = slices.Clone(x), slices.Clone(x)
				b.RoundWeightsBack(weights, w, s.in, s.out)
				b.DenseInputGrad(got, dy, weights, activation, r.n)
				r.isa.DenseInputGrad(want, roundDy, roundW, activation, r.n)
				r.sameSamples("dx", got, want)
				r.zeroPads(got...)

				dw, db, wantDw, wantDb, scratch := r.blank(len(w)), r.blank(s.out), r.blank(len(w)), r.blank(s.out), NewPanel(ScratchFeatures)
				for _, accumulate := range []bool{false, true} {
					b.DenseWeightGrad(dw, db, x, dy, scratch, accumulate, r.n)
					r.isa.DenseWeightGrad(wantDw, make([]float32, s.out), roundX, roundDy, scratch, accumulate, r.n)
					r.isa.DenseWeightGrad(make([]float32, len(w)), wantDb, x, dy, scratch, accumulate, r.n)
					r.same("dw", dw, wantDw)
					r.same("db", db, wantDb)
				}
			}
		}
	})
}
