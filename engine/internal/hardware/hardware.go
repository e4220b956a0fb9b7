// Package hardware opens the backend that a config names, and chooses one for "auto".
package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

// Preference is the backend that auto takes for a piece of work, if it can.
type Preference struct {
	GPU    bool
	Reason string // in a few plain words
	// Binding makes it an error if the GPU cannot be had. Otherwise the CPU stands in.
	Binding bool
	// Fits, unless it is nil, says why a backend cannot take the work, as for want of memory.
	Fits func(backend.Backend) error
}

// Keep prefers the backend on which something was saved. The subject starts the reason, as in "the run was".
func Keep(subject, name string) Preference {
	if name == "cuda" {
		return Preference{GPU: true, Reason: subject + " saved on a GPU"}
	}
	return Preference{Reason: subject + " saved on the CPU"}
}

// NameOf is the backend that has a device, which is all that a checkpoint records of it.
func NameOf(device string) string {
	if slices.Contains([]string{kernels.Portable.String(), kernels.AVX2.String(), kernels.AVX512.String()}, device) {
		return "cpu"
	}
	return "cuda"
}

// Open opens "cpu", "cuda", or for "auto" the preferred one. It also returns a line that tells the user what was opened,
// and why auto chose it. The driver is loaded only if the GPU is wanted. A wait that lies ahead is told to info at once.
func Open(name string, threads int, auto Preference, info func(string)) (b backend.Backend, description string, err error) {
	isa, err := ISA()
	if err != nil {
		return nil, "", err
	}
	openCPU := func() backend.Backend { return cpu.New(isa, Threads(threads)) }
	var chose, why string
	switch name {
	case "cpu":
		b = openCPU()
	case "cuda":
		b, err = OpenGPU(info)
	default:
		b, why, err = auto.open(openCPU, info)
		chose, why = "auto chose ", ": "+why
	}
	if err != nil {
		return nil, "", err
	}
	return b, "backend: " + chose + describe(b.Info()) + why, nil
}

var toldOfCompiling sync.Once

// OpenGPU tells info, once in a process, if loading a plan will make the driver compile every kernel.
func OpenGPU(info func(string)) (backend.Backend, error) {
	b, err := cuda.Open()
	if err == nil && b.Info().Compiles {
		toldOfCompiling.Do(func() {
			info("rltrain has no machine code for " + b.Info().Device + ", so the driver is compiling its kernels. That can take a minute, " +
				"unless they are in its cache: ~/.nv/ComputeCache, or CUDA_CACHE_PATH")
		})
	}
	return b, err
}

func describe(info backend.Info) string {
	if info.Name == "cpu" {
		return fmt.Sprintf("cpu (%s, %s)", info.Device, english.Plural(info.Threads, "thread", ""))
	}
	return fmt.Sprintf("cuda (%s)", info.Device)
}

func (p Preference) open(openCPU func() backend.Backend, info func(string)) (b backend.Backend, why string, err error) {
	err = CheckGranted()
	switch {
	case !p.GPU && err != nil:
		return openCPU(), fmt.Sprintf("%s, and %v", p.Reason, err), nil
	case !p.GPU:
		return openCPU(), p.Reason + "; --backend=cuda overrides", nil
	case err == nil:
		b, err = OpenGPU(info)
	}
	switch {
	case err != nil && p.Binding:
		return nil, "", fmt.Errorf("%s, so the rest needs one too, unless --backend=cpu mixes the two: %w", p.Reason, err)
	case errors.Is(err, errNotGranted):
		return openCPU(), fmt.Sprintf("%s, but %v; ask for one, as with --gpus=1", p.Reason, err), nil
	case err != nil:
		return openCPU(), p.Reason + `, but none is usable; "rltrain doctor" says why`, nil
	}

	var unfit error
	if p.Fits != nil {
		unfit = p.Fits(b)
	}
	if unfit == nil {
		return b, p.Reason + "; --backend=cpu overrides", nil
	}
	if err := b.Close(); err != nil {
		return nil, "", err
	}
	if b = openCPU(); p.Fits(b) != nil {
		return nil, "", errors.Join(unfit, b.Close())
	}
	return b, fmt.Sprintf("%s, but %v", p.Reason, unfit), nil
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
