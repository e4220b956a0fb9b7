package tracetest

import (
	"flag"
	"math"
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
)

var programs = flag.Uint64("programs", 300, "how many random programs to try")

// This holds the builder, with all that it folds, shares and drops, and the interpreter to something that uses neither.
func TestRandomProgramsGiveWhatPlainGoDoes(t *testing.T) {
	for seed := range *programs {
		p := Random(seed, Options{Float64: seed%2 == 1})
		if err := Compare(p.Want(), p.direct()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestRandomProgramsHoldEveryOperation(t *testing.T) {
	seen := map[trace.Op]bool{}
	for seed := range uint64(20) {
		f := Random(seed, Options{}).Function
		if f.Uses(trace.Float64) {
			t.Errorf("seed %d uses float64 unasked", seed)
		}
		for _, i := range f.Code {
			seen[i.Op] = true
		}
	}
	for op := range trace.OpEnd + 1 {
		if !seen[op] {
			t.Errorf("no program has operation %d", op)
		}
	}
}

func TestCompareForgivesOnlyWhichNaN(t *testing.T) {
	for _, c := range []struct {
		got, want float64
		same      bool
	}{
		{1, 1, true}, {math.NaN(), -math.NaN(), true},
		{math.NaN(), 1, false}, {1, math.NaN(), false}, {0, math.Copysign(0, -1), false}, {1e-45, 0, false},
	} {
		spans := func(x float64) []Span {
			buffer := Buffer{trace.Float32, make([]byte, 8)}
			buffer.setNumber(4, x)
			return []Span{{Buffers: []Buffer{buffer}}}
		}
		if err := Compare(spans(c.got), spans(c.want)); (err == nil) != c.same {
			t.Errorf("%v for %v: %v", c.got, c.want, err)
		}
	}
}
