// Package tracetest helps to test what describes or runs a traced function. [Run] runs a description on Go slices, and
// [Random] makes programs for an emitter to prove itself on.
//
// It is exported only because its neighbours' tests import it, and may change in any release.
package tracetest

import (
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
)

// Shared marks a slice that every row of [Run] sees whole.
type Shared struct{ Slice any }

// Run interprets a description for so many rows, with an array for each slice. A slice is a []float32, []float64 or []int32
// of the shape [rows][n], or is [Shared].
func Run(rows int, describe func(b *trace.Builder, arrays []trace.Array), slices ...any) {
	types := map[reflect.Kind]trace.Type{reflect.Float32: trace.Float32, reflect.Float64: trace.Float64, reflect.Int32: trace.Int32}
	b, span := trace.New("test"), trace.Span{Count: rows}
	var arrays []trace.Array
	for _, slice := range slices {
		shared, isShared := slice.(Shared)
		if isShared {
			slice = shared.Slice
		}
		v := reflect.ValueOf(slice)
		n, layout := v.Len()/rows, trace.Layout{Row: v.Len() / rows, Element: 1}
		if isShared {
			n, layout.Row = v.Len(), 0
		}
		arrays, span.Arguments = append(arrays, b.Argument(types[v.Type().Elem().Kind()], n, layout)), append(span.Arguments, v.UnsafePointer())
	}
	describe(b, arrays)
	kernel := interpret.Compile(b.Finish())
	kernel.Run(Scratch(kernel), []trace.Span{span})
}

// Scratch is the memory that a kernel asks for, full of noise.
func Scratch(kernel trace.Kernel) []byte {
	const boundary = 64
	memory := make([]byte, kernel.ScratchBytes()+boundary)
	_, _ = rand.NewChaCha8([32]byte{}).Read(memory) // it never fails
	start := int(-uintptr(unsafe.Pointer(&memory[0])) % boundary)
	return memory[start : start+kernel.ScratchBytes()]
}
