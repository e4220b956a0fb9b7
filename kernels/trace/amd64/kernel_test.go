package amd64_test

import (
	"flag"
	"testing"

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
