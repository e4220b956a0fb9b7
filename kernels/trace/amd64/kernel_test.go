package amd64_test

import (
	"flag"
	"io"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/amd64"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

var programs = flag.Uint64("programs", 300, "how many random programs to try")

type compiler func(f *trace.Function) *amd64.Kernel

// onEachISA runs a test for each instruction set that this processor has.
func onEachISA(t *testing.T, test func(t *testing.T, compile compiler)) {
	for _, isa := range kernels.Supported()[1:] {
		t.Run(isa.String(), func(t *testing.T) {
			test(t, func(f *trace.Function) *amd64.Kernel {
				kernel, err := amd64.Compile(f, isa == kernels.AVX512)
				if err != nil {
					t.Fatal(err)
				}
				return kernel
			})
		})
	}
}

func TestRandomProgramsGiveTheInterpretersBytes(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		for seed := range *programs {
			p := tracetest.Random(seed, tracetest.Options{})
			if err := p.Check(compile(p.Function)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	})
}

// Spans of 0 to 33 rows, alone and with others, reach every routine, and every way to fill one.
func TestAnyNumberOfRowsGivesTheInterpretersBytes(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		for seed, tried := uint64(0), 0; tried < int(*programs/50); seed++ {
			p := tracetest.Random(seed, tracetest.Options{Size: 60})
			if p.Rows != 33 || len(p.Spans) < 2 {
				continue
			}
			tried++
			kernel := compile(p.Function)
			for rows := range 2 * (p.Rows + 1) {
				for s := range p.Spans {
					p.Spans[s].First, p.Spans[s].Count = 0, rows%2*s
				}
				p.Spans[0].Count = rows / 2
				if err := p.Check(kernel); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		}
	})
}

// chain multiplies by 3 and adds the row's number, so many times in each of so many turns.
func chain(turns, times int) *trace.Function {
	b := trace.New("chain")
	numbers := b.Argument(trace.Int32, 1, trace.Layout{Row: 1, Element: 1})
	x := b.Var(numbers.At(0))
	b.Repeat(turns, func(trace.Value) {
		v := x.Get()
		for range times {
			v = v.Times(3).Add(b.Row())
		}
		x.Set(v)
	})
	numbers.Set(0, x.Get())
	return b.Finish()
}

func spanOf(count int, arguments ...[]int32) []trace.Span {
	span := trace.Span{Count: count}
	for _, argument := range arguments {
		span.Arguments = append(span.Arguments, unsafe.Pointer(unsafe.SliceData(argument)))
	}
	return []trace.Span{span}
}

func checkChain(t *testing.T, kernel trace.Kernel, rows, steps int) {
	t.Helper()
	numbers, factor := make([]int32, rows), int32(0)
	kernel.Run(tracetest.Scratch(kernel), spanOf(rows, numbers))
	for range steps {
		factor = 3*factor + 1
	}
	for row, got := range numbers {
		if want := factor * int32(row); got != want {
			t.Fatalf("row %d of %d is %d, want %d", row, rows, got, want)
		}
	}
}

func TestALongFunctionNeedsOnlyItsFewRoutines(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		kernel := compile(chain(1, 10_001))
		for _, rows := range []int{1, 4, 8, 16, 35} {
			checkChain(t, kernel, rows, 10_001)
		}
	})
}

func TestLocalArraysAreFilledWhole(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		for _, n := range []int{7, 8, 16, 27} {
			b := trace.New("fill")
			local := b.Local(trace.Int32, n)
			b.Argument(trace.Int32, 1, trace.Layout{Row: 1}).Set(0, local.Load(b.Row()).Plus(1))
			kernel, numbers := compile(b.Finish()), make([]int32, n)
			kernel.Run(tracetest.Scratch(kernel), spanOf(n, numbers))
			for row, got := range numbers {
				if got != 1 {
					t.Fatalf("element %d of %d is %d", row, n, got-1)
				}
			}
		}
	})
}

func TestWhatMachineCodeCannotDoIsInterpreted(t *testing.T) {
	for name, c := range map[string]struct {
		of     trace.Type
		layout trace.Layout
		turns  int
		can    bool
	}{
		"plain":        {trace.Float32, trace.Layout{Row: 2, Element: 1}, 1, true},
		"float64":      {trace.Float64, trace.Layout{Row: 2, Element: 1}, 1, false},
		"long rows":    {trace.Float32, trace.Layout{Row: 1 << 26, Element: 1}, 1, false},
		"long columns": {trace.Float32, trace.Layout{Row: 1, Element: 1 << 29}, 1, false},
		"long loop":    {trace.Float32, trace.Layout{Row: 2, Element: 1}, 1 << 31, false},
	} {
		b := trace.New(name)
		numbers := b.Argument(c.of, 2, c.layout)
		b.Repeat(c.turns, func(trace.Value) { numbers.Set(0, numbers.At(1)) })
		f := b.Finish()
		for _, isa := range kernels.Supported() {
			if got := kernels.IsMachineCode(isa.Compile(f)); got != (c.can && isa != kernels.Portable) {
				t.Errorf("%s on %v: machine code is %v", name, isa, got)
			}
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	onEachISA(t, func(t *testing.T, compile compiler) {
		kernel := compile(chain(1, 1))
		scratch, spans := tracetest.Scratch(kernel), spanOf(35, make([]int32, 35))
		if n := testing.AllocsPerRun(5, func() { kernel.Run(scratch, spans) }); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
}

// The profiler and the collector both send signals to a thread that is nearly always in a routine.
func TestSignalsLeaveARoutineUnharmed(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	onEachISA(t, func(t *testing.T, compile compiler) {
		var done atomic.Bool
		go func() {
			for range 3 {
				runtime.GC()
				runtime.Stack(make([]byte, 1<<12), true)
			}
			done.Store(true)
		}()
		for ran := false; !ran || !done.Load(); ran = true {
			checkChain(t, compile(chain(1000, 10)), 1001, 10_000)
		}
	})
}
