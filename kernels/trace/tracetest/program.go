package tracetest

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
)

// Program is a function with inputs. Nothing that package trace calls arbitrary reaches its outputs.
type Program struct {
	Function *trace.Function
	Rows     int // that each buffer has room for
	Spans    []Span

	description *description
}

// Span is some rows, with memory of their own.
type Span struct {
	First, Count int
	Parameters   []int32
	Buffers      []Buffer // one for each argument
}

// Margin is the bytes of sentinels at each end of a Buffer.
const Margin = 256

// Buffer is an argument's memory. Element 0 of row 0 lies Margin bytes in.
type Buffer struct {
	Type  trace.Type
	Bytes []byte
}

func (b Buffer) size() int {
	if b.Type == trace.Float64 {
		return 8
	}
	return 4
}

func (b Buffer) number(offset int) float64 {
	switch at := b.Bytes[offset:]; b.Type {
	case trace.Float64:
		return math.Float64frombits(binary.LittleEndian.Uint64(at))
	case trace.Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(at)))
	default:
		return float64(int32(binary.LittleEndian.Uint32(at)))
	}
}

func (b Buffer) setNumber(offset int, x float64) {
	switch at := b.Bytes[offset:]; b.Type {
	case trace.Float64:
		binary.LittleEndian.PutUint64(at, math.Float64bits(x))
	case trace.Float32:
		binary.LittleEndian.PutUint32(at, math.Float32bits(float32(x)))
	default:
		binary.LittleEndian.PutUint32(at, uint32(int32(x)))
	}
}

// Inputs is a copy of the spans, for one run to change.
func (p *Program) Inputs() []Span {
	spans := slices.Clone(p.Spans)
	for s := range spans {
		spans[s].Buffers = slices.Clone(spans[s].Buffers)
		for n, buffer := range spans[s].Buffers {
			spans[s].Buffers[n].Bytes = slices.Clone(buffer.Bytes)
		}
	}
	return spans
}

// Run is what a kernel makes of the inputs, in one call.
func (p *Program) Run(kernel trace.Kernel) []Span {
	spans := p.Inputs()
	calls := make([]trace.Span, len(spans))
	for s, span := range spans {
		calls[s] = trace.Span{First: span.First, Count: span.Count, Parameters: span.Parameters}
		for n, buffer := range span.Buffers {
			var first unsafe.Pointer
			if argument := p.Function.Arguments[n]; argument.Read || argument.Written {
				first = unsafe.Pointer(&buffer.Bytes[Margin+span.First*argument.Row*buffer.size()])
			}
			calls[s].Arguments = append(calls[s].Arguments, first)
		}
	}
	kernel.Run(Scratch(kernel), calls)
	return spans
}

// Want is what the interpreter makes of the inputs.
func (p *Program) Want() []Span { return p.Run(interpret.Compile(p.Function)) }

// Check runs a kernel of the function, and compares its results with the interpreter's.
func (p *Program) Check(kernel trace.Kernel) error { return Compare(p.Run(kernel), p.Want()) }

// Compare describes the first difference between two runs of a program, sentinels included.
func Compare(got, want []Span) error {
	for s, span := range want {
		for n, buffer := range span.Buffers {
			for offset := 0; offset < len(buffer.Bytes); offset += buffer.size() {
				if g, w := got[s].Buffers[n].number(offset), buffer.number(offset); !Same(g, w) {
					return fmt.Errorf("span %d (%d rows from %d), argument %d (%v), number %d: got %v, want %v",
						s, span.Count, span.First, n, buffer.Type, (offset-Margin)/buffer.size(), g, w)
				}
			}
		}
	}
	return nil
}

// Same is whether two numbers have the same bits, or are both NaN.
func Same[T float32 | float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}
