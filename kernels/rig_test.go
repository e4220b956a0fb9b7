package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// epsilon is the gap between 1 and the next float32. Tolerances are multiples of it.
const epsilon = 1.0 / (1 << 23)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
	// sentinel is a NaN, so that it spoils whatever reads it, and one that no arithmetic makes.
	sentinel = math.Float32frombits(0x7fa5a5a5)

	// counts end on and beside the edges of vectors, and give each amount of padding.
	counts = []int{1, 7, 8, 9, 16, 17, 33, 48, 63, 64}
)

// rig makes the operands of one case, and afterwards checks that nothing was written where it should not be.
type rig struct {
	*testing.T
	isa    ISA
	n      int
	random *rand.Rand
	checks []func()
}

func eachISA(t *testing.T, test func(r *rig)) { eachCountOf(t, []int{PanelRows}, test) }

func eachCount(t *testing.T, test func(r *rig)) { eachCountOf(t, counts, test) }

func eachCountOf(t *testing.T, counts []int, test func(r *rig)) {
	for _, isa := range Supported() {
		for _, n := range counts {
			t.Run(fmt.Sprintf("%v/%d", isa, n), func(t *testing.T) {
				r := &rig{T: t, isa: isa, n: n, random: rand.New(rand.NewPCG(1, uint64(n)))}
				test(r)
				for _, check := range r.checks {
					check()
				}
			})
		}
	}
}

// blank is a buffer full of sentinels, with more before it. After it comes either a fence, which stops reads too, or a
// few more sentinels, which misalign it.
func (r *rig) blank(size int) []float32 {
	const before = 32
	all := fenced(r.T, before+size+3*r.random.IntN(2))
	fill(all, sentinel)
	r.keep("the memory before a buffer", all[:before])
	r.keep("the memory after a buffer", all[before+size:])
	return all[before : before+size : before+size]
}

// floats is a buffer of normal numbers.
func (r *rig) floats(size int, deviation float64) []float32 {
	values := r.blank(size)
	r.draw(values, deviation)
	return values
}

func (r *rig) draw(values []float32, deviation float64) {
	for i := range values {
		values[i] = float32(r.random.NormFloat64() * deviation)
	}
}

func asPanel(values []float32) Panel { return unsafe.Slice((*Lanes)(values), len(values)/PanelRows) }

// blankPanel is a panel of sentinels, of which those past the pad lanes must stay.
func (r *rig) blankPanel(features int) Panel {
	p := asPanel(r.blank(features * PanelRows))
	for f := range p {
		r.keep("a lane past the padding", p[f][Padded(r.n):])
	}
	return p
}

// panel has normal numbers for its samples, and sentinels in its pad lanes.
func (r *rig) panel(features int, deviation float64) Panel {
	p := r.blankPanel(features)
	for f := range p {
		r.draw(p[f][:r.n], deviation)
	}
	return p
}

func (r *rig) lanes(deviation float64) *Lanes { return &r.panel(1, deviation)[0] }

func (r *rig) pad(p Panel, value float32) Panel {
	for f := range p {
		fill(p[f][r.n:Padded(r.n)], value)
	}
	return p
}

// keep fails the case if the values have changed by its end.
func (r *rig) keep(what string, values []float32) {
	before := slices.Clone(values)
	r.checks = append(r.checks, func() { r.same(what, values, before) })
}

func (r *rig) inputs(buffers ...[]float32) {
	for _, values := range buffers {
		r.keep("an input", values)
	}
}

func (r *rig) same(what string, got, want []float32) {
	for i := range want {
		if math.Float32bits(got[i]) != math.Float32bits(want[i]) {
			r.Helper()
			r.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// near fails on NaN.
func (r *rig) near(what string, got float32, want, tolerance float64) {
	if !(math.Abs(float64(got)-want) <= tolerance) {
		r.Helper()
		r.Fatalf("%s is %v, want %v within %.2g", what, got, want, tolerance)
	}
}

func (r *rig) notFinite(what string, got float32) {
	if abs(got) < inf {
		r.Helper()
		r.Fatalf("%s is %v, which hides a fault", what, got)
	}
}

func (r *rig) zeroPads(p ...Lanes) {
	r.Helper()
	for f := range p {
		for _, v := range p[f][r.n:Padded(r.n)] {
			r.near("a pad lane", v, 0, 0)
		}
	}
}

// exactSum is a float64 sum that also adds up its terms' sizes, which bound a float32 sum's error.
type exactSum struct{ value, size float64 }

func (s *exactSum) add(term float64) {
	s.value += term
	s.size += math.Abs(term)
}

// tolerance suits the few hundred terms of mixed sign that the tests add.
func (s *exactSum) tolerance() float64 { return 4 * epsilon * s.size }

func fill(values []float32, value float32) {
	for i := range values {
		values[i] = value
	}
}
