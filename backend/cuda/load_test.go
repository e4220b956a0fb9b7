package cuda_test

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
)

func TestWhichCardsStartFromMachineCode(t *testing.T) {
	for compiles, capabilities := range map[bool][]int{false: {70, 75, 80, 86, 89, 90, 100, 103, 120, 121}, true: {110, 130}} {
		for _, capability := range capabilities {
			b, err := cuda.OpenWith(&paper{capability: capability})
			must(t, err)
			if got := b.Info().Compiles; got != compiles {
				t.Errorf("sm_%d: Compiles is %t", capability, got)
			}
			must(t, b.Close())
		}
	}
}

type loadCounter struct {
	driver.Driver
	loads *int
}

func (c loadCounter) LoadModule(fatbin []byte) (driver.Module, error) {
	*c.loads++
	return c.Driver.LoadModule(fatbin)
}

func TestAFatbinIsLoadedOnceForAllMachines(t *testing.T) {
	loads := 0
	var first backend.Machine
	large := counting{Plan: critic(64, 64)}
	for i := range 2 {
		b := testbackends.CUDA(t)
		cuda.Wrap(b, func(d driver.Driver) driver.Driver { return loadCounter{d, &loads} })
		if i == 0 {
			first = large.load(t, b)
		}
		counting{Plan: critic(8)}.load(t, b)
	}
	if loads != 1 {
		t.Errorf("three machines on two backends loaded %d modules", loads)
	}
	// The small networks have left the kernel the shared memory of the large one.
	must(t, first.Run(t.Context(), large.program))
}

func TestTheMemoryCheckCountsThreadStacks(t *testing.T) {
	const stack, threads = 2640, 132 * 2048
	b, plan := emulator(t), newCounting(1, 1)
	needed := func() int64 {
		memory, err := b.Memory(plan.Plan)
		must(t, err)
		return memory.Needed
	}
	bare := needed()
	t.Setenv("RLTRAIN_EMULATOR_STACK", fmt.Sprint(stack))
	if got := needed() - bare; got != stack*threads {
		t.Errorf("the stacks add %d bytes, want %d", got, stack*threads)
	}

	t.Setenv("RLTRAIN_EMULATOR_MEMORY", fmt.Sprint(2*bare))
	_, err := b.Load(plan.Plan)
	mentions(t, err, "out of memory", "the run needs")

	t.Setenv("RLTRAIN_EMULATOR_MEMORY", fmt.Sprint(bare+stack*threads))
	must(t, plan.load(t, b).Run(t.Context(), plan.program))
	if got := needed(); got != bare {
		t.Errorf("with the stacks in place, another machine needs %d bytes, want %d", got, bare)
	}
}
