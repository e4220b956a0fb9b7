package kernels

import (
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/amd64"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
)

// Compile makes a traced function ready to run: as machine code where it can, and otherwise on the interpreter, which gives
// the same bytes. It cannot for [Portable], for a function with a Float64, or where the system refuses executable memory.
func (isa ISA) Compile(f *trace.Function) trace.Kernel {
	if isa != Portable {
		if kernel, err := amd64.Compile(f, isa == AVX512); err == nil {
			return kernel
		}
	}
	return interpret.Compile(f)
}

// IsMachineCode is whether [ISA.Compile] did without the interpreter.
func IsMachineCode(kernel trace.Kernel) bool {
	_, is := kernel.(*amd64.Kernel)
	return is
}
