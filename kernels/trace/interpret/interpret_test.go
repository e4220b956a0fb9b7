package interpret_test

import (
	"testing"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

// Package tracetest holds the interpreter to plain Go on random programs.

func TestEveryRowOfEverySpanRunsOnceWithoutAllocating(t *testing.T) {
	b := trace.New("count")
	sums, own := b.Argument(trace.Int32, 1, trace.Layout{Row: 1, Element: 1}), b.Local(trace.Int32, 2)
	own.Store(b.Row().And(trace.Const(1)), b.Row().Add(b.Parameter()))
	sums.Set(0, sums.At(0).Add(own.At(0)).Add(own.At(1)))
	kernel := interpret.Compile(b.Finish())
	scratch, full := tracetest.Scratch(kernel), kernel.Lanes()

	for _, counts := range [][]int{{}, {0}, {1}, {3, 0, 4}, {3, 5}, {full}, {full + 1}, {full - 1, 2, 9}, {1, 2*full + 3, 1}} {
		var spans []trace.Span
		var results [][]int32
		for s, count := range counts {
			results = append(results, make([]int32, count+1))
			spans = append(spans, trace.Span{First: s, Count: count, Arguments: []unsafe.Pointer{unsafe.Pointer(&results[s][0])}, Parameters: []int32{int32(s + 1)}})
		}
		const runs = 2 // with the one that warms up
		if n := testing.AllocsPerRun(runs-1, func() { kernel.Run(scratch, spans) }); n != 0 {
			t.Errorf("spans of %v allocate %v times", counts, n)
		}
		for s, result := range results {
			for row, got := range result {
				want := runs * (s + row + s + 1)
				if row == counts[s] {
					want = 0
				}
				if int(got) != want {
					t.Fatalf("spans of %v: row %d of span %d has %d, want %d", counts, row, s, got, want)
				}
			}
		}
	}
}

func TestALongFunctionReusesItsRegisters(t *testing.T) {
	scratchFor := func(steps int) int {
		b := trace.New("chain")
		x := b.Argument(trace.Float32, 1, trace.Layout{Row: 1, Element: 1})
		for range steps {
			x.Set(0, b.Var(x.At(0).Sqrt()).Get().Square())
		}
		return interpret.Compile(b.Finish()).ScratchBytes()
	}
	if short, long := scratchFor(2), scratchFor(1000); long != short {
		t.Errorf("the scratch grows from %d to %d bytes", short, long)
	}
}
