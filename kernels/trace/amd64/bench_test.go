package amd64_test

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/tracetest"
)

func fastest() kernels.ISA { return kernels.Supported()[len(kernels.Supported())-1] }

func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{500, 5000, 50_000} {
		f := tracetest.Random(1, tracetest.Options{Size: size}).Function
		b.Run(fmt.Sprint("instructions=", len(f.Code)), func(b *testing.B) {
			for b.Loop() {
				fastest().Compile(f)
			}
		})
	}
}

// BenchmarkMoves is the cost of a call that does little but read and write 15 arguments.
func BenchmarkMoves(b *testing.B) {
	builder := trace.New("moves")
	var arguments [][]int32
	for n := range 15 {
		width := 1 + n/12*3
		numbers := builder.Argument(trace.Int32, width, trace.Layout{Row: width, Element: 1})
		builder.Each(width, func(i trace.Value) { numbers.Store(i, numbers.Load(i).Plus(1)) })
		arguments = append(arguments, make([]int32, 64*width))
	}
	kernel := fastest().Compile(builder.Finish())
	for _, rows := range []int{1, 2, 4, 7, 8, 64} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			scratch, spans := tracetest.Scratch(kernel), spanOf(rows, arguments...)
			for b.Loop() {
				kernel.Run(scratch, spans)
			}
		})
	}
}
