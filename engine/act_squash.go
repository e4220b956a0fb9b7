package engine

import (
	"sync"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// squashKernel is the traced tanh that learners squash with, which rounds otherwise than a layer's. Every instruction set
// gives it the same bytes, so one compilation serves all actors.
var squashKernel = sync.OnceValue(func() trace.Kernel {
	b := trace.New("squash")
	x := b.Argument(trace.Float32, 1, trace.Layout{Row: 1, Element: 1})
	x.Set(0, x.At(0).Tanh())
	return kernels.Portable.Compile(b.Finish())
})

// squasher takes the tanh of numbers where they lie, and allocates nothing.
type squasher struct {
	scratch  []byte
	argument [1]unsafe.Pointer
	span     [1]trace.Span
}

func newSquasher() *squasher {
	features := squashKernel().ScratchBytes()/int(unsafe.Sizeof(kernels.Lanes{})) + 1
	return &squasher{scratch: backend.Bytes(kernels.NewPanel(features))}
}

func (s *squasher) apply(x []float32) {
	s.argument[0] = unsafe.Pointer(&x[0])
	s.span[0] = trace.Span{Count: len(x), Arguments: s.argument[:]}
	squashKernel().Run(s.scratch, s.span[:])
}
