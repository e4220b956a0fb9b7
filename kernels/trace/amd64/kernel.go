// Package amd64 turns a traced function into machine code for AVX2 or AVX-512, with a row in each lane of a vector.
//
// A kernel has several routines, since the moves to and from memory take most of a small function's time: one for a single
// row, and for each size of vector one for consecutive rows and one for any rows of any spans. In the last kind, spare lanes
// repeat a row, so they take no branch and touch no memory that the row does not.
//
// It is exported only because its neighbours import it, and may change in any release.
package amd64

import (
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/lanes"
)

const (
	mostLanes = zmm / wordBytes
	// reach bounds offsets in bytes, so that the sum of two fits an instruction.
	reach = 1 << 30
	// A function that is longer than this gets only the routines for mixed rows, and none for 4 lanes.
	longFunction = 20_000
	// Go cannot stop a goroutine in code that it does not know, so a call returns after about this many instructions, or one vector.
	callCost = 20_000
)

// Kernel is a [trace.Kernel] in machine code, which is freed when the Kernel is unreachable.
type Kernel struct {
	lanes, scratchBytes, vectorsInCall int

	code []byte
	// Where the routines start, by the logarithm of their lanes; 0 for none.
	consecutive, mixed [5]int
}

// lane is a row, as a routine takes it.
type lane struct {
	span *trace.Span
	row  int // from the span's first
}

// Compile makes code for AVX2, or for AVX-512 with F, DQ and VL, which the processor must have. It fails if the function has
// a Float64 or sizes that 32 bits cannot hold, or if the system refuses executable memory.
func Compile(f *trace.Function, avx512 bool) (*Kernel, error) {
	k, err := assemble(f, avx512)
	if err != nil {
		return nil, err
	}
	if k.code, err = executable(k.code); err != nil {
		return nil, fmt.Errorf("the system refuses executable memory: %w", err)
	}
	runtime.AddCleanup(k, free, k.code)
	return k, nil
}

func assemble(f *trace.Function, avx512 bool) (*Kernel, error) {
	if err := check(f); err != nil {
		return nil, err
	}
	k := &Kernel{lanes: ymm / wordBytes, vectorsInCall: max(1, callCost/max(1, f.Cost()))}
	if avx512 {
		k.lanes = mostLanes
	}
	a := &assembler{code: make([]byte, 0, 32*len(f.Code))}
	write := func(p *lanes.Program, entries *[5]int, fewest, most int) {
		for n := fewest; n <= most; n *= 2 {
			entry, scratchBytes := a.writeRoutine(p, max(xmm, n*wordBytes), avx512)
			entries[logarithm(n)], k.scratchBytes = entry, max(k.scratchBytes, scratchBytes)
		}
	}
	if mixed := lanes.Lower(f, lanes.Mixed); len(f.Code) > longFunction {
		write(mixed, &k.mixed, 2*quad, k.lanes)
	} else {
		write(mixed, &k.mixed, quad, k.lanes)
		write(lanes.Lower(f, lanes.Consecutive), &k.consecutive, quad, k.lanes)
		write(lanes.Lower(f, lanes.OneRow), &k.consecutive, 1, 1)
	}
	if k.code = a.code; max(k.scratchBytes, len(k.code)) >= reach {
		return nil, fmt.Errorf("%s is too large for machine code", f.Name)
	}
	return k, nil
}

func check(f *trace.Function) error {
	if f.Uses(trace.Float64) {
		return fmt.Errorf("%s works in float64", f.Name)
	}
	if slices.ContainsFunc(f.Code, func(i trace.Instruction) bool { return i.N > math.MaxInt32 }) {
		return fmt.Errorf("a loop of %s has too many turns for machine code", f.Name)
	}
	for _, a := range f.Arguments {
		if max(a.Row*mostLanes, -a.Row*mostLanes, a.Element)*wordBytes >= reach {
			return fmt.Errorf("the strides of %s are too long for machine code", f.Name)
		}
	}
	return nil
}

// logarithm is to base 2, rounded up.
func logarithm(n int) int { return bits.Len(uint(n - 1)) }

// Lanes is 8 or 16.
func (k *Kernel) Lanes() int { return k.lanes }

// ScratchBytes is the memory that Run needs.
func (k *Kernel) ScratchBytes() int { return k.scratchBytes }

// Run takes whole vectors from each span, and then fills vectors with the rows that are left over.
func (k *Kernel) Run(scratch []byte, spans []trace.Span) {
	memory, widest := unsafe.SliceData(scratch[:k.scratchBytes]), logarithm(k.lanes)
	if len(spans) == 1 { // a rollout of a few environments comes this way at every step
		if n := spans[0].Count; n > 0 && n <= k.lanes && n&(n-1) == 0 && k.consecutive[logarithm(n)] != 0 {
			call(&k.code[k.consecutive[logarithm(n)]], memory, &lane{span: &spans[0]}, 1)
			runtime.KeepAlive(k)
			return
		}
	}
	var waiting [mostLanes]lane
	n := 0
	for s := range spans {
		next := lane{span: &spans[s]}
		for k.consecutive[widest] != 0 && next.span.Count-next.row >= k.lanes {
			vectors := min((next.span.Count-next.row)>>widest, k.vectorsInCall)
			call(&k.code[k.consecutive[widest]], memory, &next, vectors)
			next.row += vectors * k.lanes
		}
		for ; next.row < next.span.Count; next.row++ {
			if waiting[n], n = next, n+1; n == k.lanes {
				k.runVector(memory, &waiting, n)
				n = 0
			}
		}
	}
	if n > 0 {
		k.runVector(memory, &waiting, n)
	}
	runtime.KeepAlive(k)
}

// runVector runs the first n rows in the narrowest routine that holds them.
func (k *Kernel) runVector(scratch *byte, rows *[mostLanes]lane, n int) {
	size := logarithm(n)
	if n == 1<<size && rows[0].span == rows[n-1].span && k.consecutive[size] != 0 {
		call(&k.code[k.consecutive[size]], scratch, &rows[0], 1)
		return
	}
	for k.mixed[size] == 0 {
		size++
	}
	for ; n < 1<<size; n++ {
		rows[n] = rows[0]
	}
	call(&k.code[k.mixed[size]], scratch, &rows[0], 1)
}
