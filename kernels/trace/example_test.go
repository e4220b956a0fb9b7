package trace_test

import (
	"fmt"
	"unsafe"

	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
)

// The Huber loss is written once, for one row, and its derivative not at all.
func Example() {
	b := trace.New("huber")
	errors := b.Argument(trace.Float32, 1, trace.Layout{Row: 1, Element: 1})
	results := b.Argument(trace.Float32, 2, trace.Layout{Row: 2, Element: 1})

	size := errors.At(0).Abs()
	loss := trace.Select(size.Below(1), size.Square().Times(0.5), size.Plus(-0.5))
	results.Set(0, loss)
	b.Differentiate(loss, trace.Gradient{By: errors, Into: results.Slice(1, 1)})
	kernel := interpret.Compile(b.Finish())

	in, out := [3]float32{-3, 0.5, 2}, [3][2]float32{}
	span := trace.Span{Count: len(in), Arguments: []unsafe.Pointer{unsafe.Pointer(&in), unsafe.Pointer(&out)}}
	kernel.Run(make([]byte, kernel.ScratchBytes()), []trace.Span{span})
	fmt.Println(out)
	// Output: [[2.5 -1] [0.125 0.5] [1.5 1]]
}
