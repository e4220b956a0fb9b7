package kernels

import (
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/kernels/trace/interpret"
)

// Compile makes a traced function ready to run.
func (isa ISA) Compile(f *trace.Function) trace.Kernel { return interpret.Compile(f) }
