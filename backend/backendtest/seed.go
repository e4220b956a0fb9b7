package backendtest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Tolerances, relative to 1 + |x|.
const (
	exact  = 0
	single = 1e-5  // for arithmetic in float32
	double = 1e-11 // for arithmetic in float64
)

// rounding is a little more than float32's relative error.
const rounding = 0x1p-22

const (
	wordBytes = 4
	// sentinel fills whatever is not an input. It is a NaN as float32 and as float64, and a wild index, so it also
	// spoils any result that reads it.
	sentinel = 0x7ff8dead
)

// seed is one seed's slab on the host. The reference runs on it.
type seed struct {
	plan     *backend.Plan
	plain    *plainForms
	slab     []byte
	counters []int
	gates    []backend.Tensor // of the When operations that the reference is in
	// margins says, by word, how far a backend may be from the reference. Where there is none, it must have the same
	// bytes.
	margins []margin
	// borderline is set if rounding could have changed one of the reference's decisions, such as a class or a clip.
	borderline bool
	// doubtful lists the samples of which that holds in bfloat16, if they can be drawn again alone.
	doubtful []backend.Tensor

	// For drawing inputs.
	rng     *rand.Rand
	variant int // counts the active seeds, so that each can have settings of its own
}

type margin struct {
	set      bool
	elements backend.Type
	slack    float64
}

func newSeed(plan *backend.Plan) *seed {
	words := slices.Repeat([]int32{sentinel}, plan.SeedBytes/wordBytes)
	return &seed{plan: plan, slab: backend.Bytes(words)}
}

// clone copies the slab alone.
func (s *seed) clone() *seed {
	return &seed{plan: s.plan, slab: slices.Clone(s.slab), variant: s.variant}
}

func (s *seed) poisoned(tensors []backend.Tensor) *seed {
	s = s.clone()
	for _, t := range tensors {
		s.set(t, exact, slices.Repeat([]float64{math.NaN()}, t.Len)...)
	}
	return s
}

func (s *seed) counter(c backend.Counter) int {
	if c == 0 {
		return 0
	}
	return s.counters[c]
}

func (s *seed) offset(t backend.Tensor) int { return t.Offset + t.Step*s.counter(t.Counter) }

func (s *seed) bytes(t backend.Tensor) []byte { return s.slab[s.offset(t):][:t.Bytes()] }

func (s *seed) floats(t backend.Tensor) []float32 { return backend.Values[float32](s.bytes(t)) }

// at reads an element of any type.
func (s *seed) at(t backend.Tensor, i int) float64 {
	switch t.Type {
	case backend.Float64:
		return backend.Values[float64](s.bytes(t))[i]
	case backend.Int32:
		return float64(backend.Values[int32](s.bytes(t))[i])
	default:
		return float64(s.floats(t)[i])
	}
}

func (s *seed) number(t backend.Tensor) float64 { return s.at(t, 0) }

func (s *seed) values(t backend.Tensor) []float64 {
	values := make([]float64, t.Len)
	for i := range values {
		values[i] = s.at(t, i)
	}
	return values
}

func (s *seed) row(t backend.Tensor, row, width int) []float64 { return s.values(rowOf(t, row, width)) }

func rowOf(t backend.Tensor, row, width int) backend.Tensor {
	return t.Reshape(1).Slice(row*width, width)
}

// taken lists the samples that an optional tensor of rows chooses, or else all.
func (s *seed) taken(rows backend.Tensor, samples int) []int {
	if rows.Present() {
		samples = rows.Len
	}
	taken := make([]int, samples)
	for i := range taken {
		if taken[i] = i; rows.Present() {
			taken[i] = int(s.at(rows, i))
		}
	}
	return taken
}

// put writes an element, which a backend may miss by slack.
func (s *seed) put(t backend.Tensor, i int, value, slack float64) {
	switch t.Type {
	case backend.Float64:
		backend.Values[float64](s.bytes(t))[i] = value
	case backend.Int32:
		backend.Values[int32](s.bytes(t))[i] = int32(value)
	default:
		s.floats(t)[i] = float32(value)
	}
	if s.margins != nil {
		s.margins[(s.offset(t)+i*t.Type.Size())/wordBytes] = margin{true, t.Type, slack}
	}
}

// near writes an element, which a backend may miss by a tolerance relative to 1 + |value|.
func (s *seed) near(t backend.Tensor, i int, value, tolerance float64) {
	slack := 0.0
	if finite(value) {
		slack = tolerance * (1 + math.Abs(value))
	}
	s.put(t, i, value, slack)
}

func (s *seed) set(t backend.Tensor, tolerance float64, values ...float64) {
	for i := range t.Len {
		s.near(t, i, values[i], tolerance)
	}
}

// slack is how far a backend may already be from the reference at an element. What is made from it inherits that.
func (s *seed) slack(t backend.Tensor, i int) float64 {
	return s.margins[(s.offset(t)+i*t.Type.Size())/wordBytes].slack
}

// unspecified lets the tensors hold anything.
func (s *seed) unspecified(tensors ...backend.Tensor) {
	for _, t := range tensors {
		for i := range t.Len {
			s.put(t, i, 0, math.Inf(1))
		}
	}
}

// decide notes that a result jumps where a equals b.
func (s *seed) decide(a, b float64) {
	s.borderline = s.borderline || math.Abs(a-b) < single
}

func (s *seed) active() bool {
	return s.number(s.plan.Active) != 0 && !slices.ContainsFunc(s.gates, func(flag backend.Tensor) bool { return s.number(flag) == 0 })
}

func (s *seed) key() random.Key {
	words := backend.Values[int32](s.bytes(s.plan.Key))
	return random.Key{uint32(words[0]), uint32(words[1])}
}

func (s *seed) stream(stream backend.Stream) random.Key {
	return s.key().Stream(stream.Purpose, uint32(int32(s.number(stream.Round))))
}

// agrees is false for a NaN unless a NaN is wanted.
func agrees(got, want, slack float64) bool {
	if math.IsInf(slack, 1) {
		return true
	}
	return got == want || math.Abs(got-want) <= slack || math.IsNaN(got) && math.IsNaN(want)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func clip(x, low, high float64) float64 { return min(max(x, low), high) }

func square(x float64) float64 { return x * x }

func indicator(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
