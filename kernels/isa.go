// Package kernels is the arithmetic under the CPU backend: layers and the optimizer, in portable Go and in
// AVX2 and AVX-512 assembly. All else is traced, and [ISA.Compile] makes it ready to run.
//
// Kernels are methods of [ISA]. They never allocate, stay inside their operands, need no alignment, and panic if the
// lengths of their operands disagree. Outputs overlap no input unless that is allowed. Within one instruction set the
// same operands give the same bytes; across instruction sets results differ by rounding, and in that
// the assembly of layers and of the optimizer takes denormal numbers for zero.
//
// A method's comment gives the scalar loop that it equals, and its body has that loop for [Portable]. The files named
// vector_* are written by internal/gen.
//
// It is exported only because its neighbours import it, and may change in any release.
package kernels

//go:generate go run -C internal/gen . -dir ../..

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// ISA is an instruction set. Call kernels only on those that [Supported] lists.
type ISA int

// The instruction sets, slowest first.
const (
	Portable ISA = iota
	AVX2         // with FMA
	AVX512       // F, DQ and VL
)

var isaNames = [...]string{"portable", "avx2", "avx512"}

// String is the name that RLTRAIN_ISA takes.
func (isa ISA) String() string {
	if isa < 0 || int(isa) >= len(isaNames) {
		return fmt.Sprintf("ISA(%d)", int(isa))
	}
	return isaNames[isa]
}

// Supported lists the instruction sets that this machine can run, slowest first.
func Supported() []ISA {
	switch {
	case runtime.GOARCH != "amd64" || !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3):
		return []ISA{Portable}
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL):
		return []ISA{Portable, AVX2}
	}
	return []ISA{Portable, AVX2, AVX512}
}

// Detect returns the instruction set that RLTRAIN_ISA names, in any letter case, or else the fastest supported one.
func Detect() (ISA, error) { return selectISA(os.Getenv("RLTRAIN_ISA"), Supported()) }

func selectISA(setting string, supported []ISA) (ISA, error) {
	name := strings.ToLower(strings.TrimSpace(setting))
	if name == "" {
		return supported[len(supported)-1], nil
	}
	for i, known := range isaNames {
		if name != known {
			continue
		}
		if i >= len(supported) {
			return Portable, fmt.Errorf("RLTRAIN_ISA=%s: this processor supports only %s",
				name, strings.Join(isaNames[:len(supported)], ", "))
		}
		return ISA(i), nil
	}
	return Portable, fmt.Errorf("RLTRAIN_ISA=%q: unknown instruction set; use one of %s",
		setting, strings.Join(isaNames[:], ", "))
}

// wide is the first argument of the assembly routines, each of which holds code for both widths.
func (isa ISA) wide() bool { return isa == AVX512 }

// Lanes is how many float32s a vector holds.
func (isa ISA) Lanes() int { return [...]int{Portable: 1, AVX2: 8, AVX512: 16}[isa] }

// require guards the assembly, which checks no bounds. A failure is a bug in the caller.
func require(ok bool, kernel string) {
	if !ok {
		panic("kernels: the operands of " + kernel + " do not fit together")
	}
}
