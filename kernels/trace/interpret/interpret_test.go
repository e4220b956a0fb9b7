package interpret_test

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/random"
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

// An emitter has only the instructions, so they must agree with the one step that stands for them.
func TestADrawGivesTheSameWordsWholeAndByItsInstructions(t *testing.T) {
	for constants := range 15 { // a bit for each operand that is one
		for _, rows := range []int{1, 19} {
			b := trace.New("draw")
			words := b.Argument(trace.Int32, 2, trace.Layout{Row: 2, Element: 1})
			var operands [4]trace.Value
			for n := range operands {
				if operands[n] = trace.Integer(-n); constants>>n&1 == 0 {
					operands[n] = b.Row().Plus(float64(-n))
				}
			}
			drawn := trace.Key(operands[:2]).At(operands[2], operands[3])
			words.SetValues(drawn[:]...)
			f := b.Finish()
			if len(f.Draws) != 2 {
				t.Fatalf("constants %04b: %d draws are noted, want 2", constants, len(f.Draws))
			}
			var want []uint32
			for row := range rows {
				operand := func(n int) uint32 { return uint32(row*(1-constants>>n&1) - n) }
				key := random.Key{operand(0), operand(1)}.At(operand(2), operand(3))
				want = append(want, key[:]...)
			}
			for _, f.Draws = range [][]trace.Draw{f.Draws, f.Draws[:1], nil} {
				kernel, got := interpret.Compile(f), make([]uint32, 2*rows)
				kernel.Run(tracetest.Scratch(kernel), []trace.Span{{Count: rows, Arguments: []unsafe.Pointer{unsafe.Pointer(&got[0])}}})
				if !slices.Equal(got, want) {
					t.Errorf("constants %04b, %d draws noted: got %x, want %x", constants, len(f.Draws), got, want)
				}
			}
		}
	}
}
