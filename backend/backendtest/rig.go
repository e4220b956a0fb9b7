package backendtest

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
)

// sizes are awkward: they lie on no boundary of a vector, a panel or a block, and the last is split among threads.
var sizes = []int{1, 7, 17, 65, 1100}

// rig is a case's plan, and how to fill its inputs.
type rig struct {
	plan  *backend.Plan
	plain plainForms
	// precision is that of the networks that it draws.
	precision backend.Precision
	named     []namedTensor
	// fills run in order, so each may read what those before it wrote.
	fills []func(s *seed)
	// checks look at an active seed's results for what the reference does not say.
	checks []func(t *testing.T, got *seed)
	// poisonable lists the inputs that a diverging run fills with NaN.
	poisonable []backend.Tensor
	// opaque lists the tensors whose layout is a backend's own.
	opaque []backend.Tensor
}

// plainForms holds each traced function's form in ordinary Go, which is its reference.
type plainForms struct {
	maps   map[*trace.Function]func(s *seed, row int)
	losses map[*trace.Function]plainLoss
}

type namedTensor struct {
	name string
	backend.Tensor
}

// newRig starts with three active seeds and an inactive one.
func newRig() *rig {
	plan := backend.NewPlan(4)
	plain := plainForms{map[*trace.Function]func(*seed, int){}, map[*trace.Function]plainLoss{}}
	return &rig{plan: plan, plain: plain, named: []namedTensor{{"Key", plan.Key}, {"Active", plan.Active}}}
}

// tensor adds one that holds sentinels, and has more on either side. Most start on no vector boundary, as slices do.
func (r *rig) tensor(name string, elements backend.Type, n int) backend.Tensor {
	if n == 0 {
		return backend.Tensor{}
	}
	const guard = 16
	t := r.plan.Tensor(elements, n+2*guard).Slice(guard-len(r.named)%4, n)
	r.named = append(r.named, namedTensor{name, t})
	return t
}

func (r *rig) output(name string, n int) backend.Tensor { return r.tensor(name, backend.Float32, n) }

// source gives element i of an input.
type source func(s *seed, i int) float64

func (r *rig) input(name string, elements backend.Type, n int, draw source) backend.Tensor {
	t := r.tensor(name, elements, n)
	r.fill(t, draw)
	return t
}

func (r *rig) fill(t backend.Tensor, draw source) {
	r.fills = append(r.fills, func(s *seed) {
		for i := range t.Len {
			s.put(t, i, draw(s, i), exact)
		}
	})
}

func (r *rig) floats(name string, n int, draw source) backend.Tensor {
	return r.input(name, backend.Float32, n, draw)
}

func (r *rig) ints(name string, n int, draw source) backend.Tensor {
	return r.input(name, backend.Int32, n, draw)
}

func (r *rig) doubles(name string, n int, draw source) backend.Tensor {
	return r.input(name, backend.Float64, n, draw)
}

// setting is a number that takes the next of the values in each active seed.
func (r *rig) setting(name string, values ...float64) backend.Tensor {
	return r.floats(name, 1, bySeed(values...))
}

func (r *rig) stream(purpose random.Purpose) backend.Stream {
	return backend.Stream{Purpose: purpose, Round: r.ints("Round", 1, bySeed(0, 3, 1<<31-1))}
}

// expect checks a tensor against figures that were worked out without the reference.
func (r *rig) expect(tensor backend.Tensor, want ...float64) {
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for i := range want {
			if !agrees(got.at(tensor, i), want[i], single) {
				t.Fatalf("got %v, want %v", got.values(tensor), want)
			}
		}
	})
}

// expectZero allows no rounding.
func (r *rig) expectZero(tensors ...backend.Tensor) {
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for _, tensor := range tensors {
			if i := slices.IndexFunc(got.values(tensor), func(x float64) bool { return x != 0 }); i >= 0 {
				t.Fatalf("%s is %v, want exactly 0", r.describe(tensor.Offset+i*tensor.Type.Size()), got.at(tensor, i))
			}
		}
	})
}

// expectFinite guards a comparison against two runs that agree only because both spread NaN or wrote nothing.
func (r *rig) expectFinite(tensor backend.Tensor) {
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		if slices.ContainsFunc(got.values(tensor), func(x float64) bool { return !finite(x) }) {
			t.Errorf("%s is not all finite", r.describe(tensor.Offset))
		}
	})
}

func normal(mean, deviation float64) source {
	return func(s *seed, _ int) float64 { return mean + deviation*s.rng.NormFloat64() }
}

func uniform(low, high float64) source {
	return func(s *seed, _ int) float64 { return low + (high-low)*s.rng.Float64() }
}

func below(n int) source {
	return func(s *seed, _ int) float64 { return float64(s.rng.IntN(n)) }
}

func chance(p float64) source {
	return func(s *seed, _ int) float64 { return indicator(s.rng.Float64() < p) }
}

// cycle repeats the values along the tensor.
func cycle(values ...float64) source {
	return func(_ *seed, i int) float64 { return values[i%len(values)] }
}

func bySeed(values ...float64) source {
	return func(s *seed, _ int) float64 { return values[s.variant%len(values)] }
}

// draw fills a slot's inputs.
func (r *rig) draw(rng *rand.Rand, slot int) *seed {
	s := newSeed(r.plan)
	s.rng, s.variant = rng, max(slot-inactiveSlot, 0)
	s.set(r.plan.Key, exact, float64(int32(rng.Uint32())), float64(int32(rng.Uint32())))
	s.set(r.plan.Active, exact, indicator(slot != inactiveSlot))
	for _, fill := range r.fills {
		fill(s)
	}
	return s
}

// prepare draws a slot's inputs, and works out what the program must leave. It draws again while they are borderline.
func (r *rig) prepare(t *testing.T, name string, slot int, program backend.Program) (before, want *seed) {
	t.Helper()
	rng := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), uint64(slot)))
	before = r.draw(rng, slot)
	for range 2000 {
		switch want = r.reference(before, program); {
		case want.borderline:
			before = r.draw(rng, slot)
		case len(want.doubtful) > 0:
			for _, sample := range want.doubtful {
				for i := range sample.Len {
					before.put(sample, i, rng.NormFloat64(), exact)
				}
			}
		default:
			return before, want
		}
	}
	t.Fatal("every draw of the case's inputs is borderline")
	return nil, nil
}

// reference works out what the program leaves.
func (r *rig) reference(before *seed, program backend.Program) *seed {
	after := before.clone()
	after.counters, after.margins = make([]int, r.plan.Counters), make([]margin, r.plan.SeedBytes/wordBytes)
	after.plain = &r.plain
	after.run(r.plan.Programs[program])
	return after
}

// differences describes the first few places where got is not what is wanted, and is empty if there are none.
func (r *rig) differences(got, want *seed) string {
	const most = 8
	var lines []string
	for offset := 0; offset < len(want.slab) && len(lines) < most; {
		var m margin
		if want.margins != nil {
			m = want.margins[offset/wordBytes]
		}
		if !m.set && [wordBytes]byte(got.slab[offset:]) == [wordBytes]byte(want.slab[offset:]) {
			offset += wordBytes
			continue
		}
		element := backend.Tensor{Type: m.elements, Len: 1, Offset: offset}
		g, w := got.number(element), want.number(element)
		if m.set && !agrees(g, w, m.slack) {
			lines = append(lines, fmt.Sprintf("%s is %v, want %v within %.2g", r.describe(offset), g, w, m.slack))
		} else if !m.set {
			lines = append(lines, fmt.Sprintf("%s has bytes %x (%v), want %x (%v)",
				r.describe(offset), got.bytes(element), g, want.bytes(element), w))
		}
		offset += element.Bytes()
	}
	return strings.Join(lines, "\n")
}

// byteDifferences is differences between two of a backend's results, which must have the same bytes.
func (r *rig) byteDifferences(got, want *seed) string {
	got, want = got.clone(), want.clone()
	for _, t := range r.opaque {
		clear(got.bytes(t))
		clear(want.bytes(t))
	}
	return r.differences(got, want)
}

// describe names a place by the nearest tensor, so a sentinel has an index outside it.
func (r *rig) describe(offset int) string {
	away := func(t namedTensor) int { return max(t.Offset-offset, offset-t.Offset-t.Bytes()+1, 0) }
	t := slices.MinFunc(r.named, func(a, b namedTensor) int { return away(a) - away(b) })
	return fmt.Sprintf("%s[%d] of %d", t.name, (offset-t.Offset)/t.Type.Size(), t.Len)
}
