// Package hardware opens the backend that a config names.
package hardware

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

// Open opens "cpu", "cuda" or "auto", which is the GPU where there is a usable one. It also returns a line that tells
// the user what was opened, and why auto chose it.
func Open(name string, threads int) (b backend.Backend, description string, err error) {
	isa, err := ISA()
	if err != nil {
		return nil, "", err
	}
	var noGPU error
	if name != "cpu" {
		b, noGPU = cuda.Open()
	}
	switch {
	case name == "cuda" && noGPU != nil:
		return nil, "", noGPU
	case name == "cpu" || noGPU != nil:
		b = cpu.New(isa, Threads(threads))
		description = fmt.Sprintf("cpu (%s, %s)", b.Info().Device, english.Plural(b.Info().Threads, "thread", ""))
	default:
		description = fmt.Sprintf("cuda (%s)", b.Info().Device)
	}
	if name == "auto" {
		description = "auto chose " + description
	}
	if noGPU != nil {
		description += `; "rltrain doctor" says why no GPU is usable`
	}
	return b, "backend: " + description, nil
}

// ISA is the instruction set that the CPU backend uses.
func ISA() (kernels.ISA, error) {
	isa, err := kernels.Detect()
	if err != nil {
		return isa, &settings.Error{Problem: err.Error()}
	}
	return isa, nil
}

// Threads resolves the threads setting. GOMAXPROCS honours the affinity mask and a container's CPU limit.
func Threads(setting int) int { return cmp.Or(setting, runtime.GOMAXPROCS(0)) }
