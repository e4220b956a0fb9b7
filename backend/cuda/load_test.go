package cuda_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/trace"
)

// The oldest driver refuses a newer version of PTX, and any driver a target newer than its card.
func TestEveryCardGetsPTXThatItsDriverTakes(t *testing.T) {
	for capability, target := range map[int]string{70: "sm_70", 75: "sm_70", 80: "sm_80", 89: "sm_80", 110: "sm_80", 121: "sm_80"} {
		d := &paper{capability: capability, note: func(string, driver.Grid, []int64, []byte) {}}
		b, err := cuda.OpenWith(d)
		must(t, err)
		m, err := b.Load(critic(8))
		must(t, err)
		if want := ".version 8.0\n.target " + target + "\n"; len(d.texts) != 1 || !strings.Contains(d.texts[0], want) {
			t.Errorf("sm_%d compiled %d modules, want one with %q", capability, len(d.texts), want)
		}
		if got := b.Info().Compiles; got != (capability == 110) {
			t.Errorf("sm_%d compiles the fatbin too: %t", capability, got)
		}
		must(t, errors.Join(m.Close(), b.Close()))
	}
}

func TestAConstantIsHeldOnce(t *testing.T) {
	b, table := testbackends.CUDA(t), make([]float32, 1<<20)
	needed := func(seeds int, tables ...[]float32) int64 {
		plan := backend.NewPlan(seeds)
		out := plan.Tensor(backend.Float32, 1)
		for _, values := range tables {
			plan.Program(plan.Map("read", 1, func(r *backend.Row) { r.Own(out).Set(0, r.Constant(values).At(0)) }))
		}
		memory, err := b.Memory(plan)
		must(t, err)
		return memory.Needed
	}
	if more := needed(1000, table, table) - needed(1000); more != 4<<20 {
		t.Errorf("4 MiB that two programs of 1000 seeds read take %d bytes", more)
	}
}

type moduleCounter struct {
	driver.Driver
	loads, unloads int
}

func countModules(b backend.Backend) *moduleCounter {
	c := &moduleCounter{}
	cuda.Wrap(b, func(d driver.Driver) driver.Driver {
		c.Driver = d
		return c
	})
	return c
}

func (c *moduleCounter) LoadModule(image []byte) (driver.Module, error) {
	c.loads++
	return c.Driver.LoadModule(image)
}

func (c *moduleCounter) UnloadModule(m driver.Module) error {
	c.unloads++
	return c.Driver.UnloadModule(m)
}

func TestMachinesWithTheSameFunctionsShareTheirModules(t *testing.T) {
	one, other := testbackends.CUDA(t), testbackends.CUDA(t)
	ones, others := countModules(one), countModules(other)
	large, small := counting{Plan: critic(64, 64)}, counting{Plan: critic(8)}
	small.Seeds = 3
	_, err := one.Memory(large.Plan)
	if must(t, err); ones.loads != 0 {
		t.Errorf("sizing a plan loaded %d modules", ones.loads)
	}
	first := large.load(t, one)
	small.load(t, one)
	small.load(t, other)
	if ones.loads != 2 || others.loads != 0 {
		t.Errorf("two backends loaded %d and %d modules, want the fatbin and one minibatch in all", ones.loads, others.loads)
	}
	// The small networks have left the kernel the shared memory of the large one.
	must(t, first.Run(t.Context(), large.program))
}

func TestOnlyIdleModulesAreUnloaded(t *testing.T) {
	const extra = 5
	b := emulator(t)
	modules, kept := countModules(b), newCounting(1, 3)
	m := kept.load(t, b)
	for i := range cuda.IdleModules + extra + 1 {
		plan := backend.NewPlan(1)
		plan.Program(plan.Map("another", 1, func(r *backend.Row) { r.Own(plan.Key).Set(0, trace.Integer(i)) }))
		another, err := b.Load(plan)
		must(t, err)
		must(t, another.Close())
	}
	if modules.unloads != extra {
		t.Errorf("%d of %d modules were unloaded, want %d", modules.unloads, modules.loads, extra)
	}
	must(t, m.Run(t.Context(), kept.program))
}

func TestTheMemoryCheckCountsThreadStacks(t *testing.T) {
	const arrayBytes, stack, threads = 2640, 2640 + 1024, 132 * 2048
	b, plan, hungry := emulator(t), newCounting(1, 1), newCounting(1, 1)
	hungry.Program(hungry.Map("with an array", 1, func(r *backend.Row) {
		key, array := r.Own(hungry.Key), r.Local(trace.Int32, arrayBytes/4)
		array.Store(key.At(0), key.At(1))
		key.Set(0, array.Load(key.At(1)))
	}))
	needed := func(plan counting) int64 {
		memory, err := b.Memory(plan.Plan)
		must(t, err)
		return memory.Needed
	}
	bare := needed(plan)
	if got := needed(hungry) - bare; got < arrayBytes*threads || got > stack*threads {
		t.Errorf("the stacks add %d bytes, want a little over %d", got, arrayBytes*threads)
	}

	// Loading goes by what the driver's compiler has made of the kernels.
	t.Setenv("RLTRAIN_EMULATOR_STACK", fmt.Sprint(stack))
	t.Setenv("RLTRAIN_EMULATOR_MEMORY", fmt.Sprint(2*bare))
	_, err := b.Load(plan.Plan)
	mentions(t, err, "out of memory", "the run needs")

	t.Setenv("RLTRAIN_EMULATOR_MEMORY", fmt.Sprint(bare+stack*threads))
	must(t, plan.load(t, b).Run(t.Context(), plan.program))
	if got := needed(hungry); got != bare {
		t.Errorf("with the stacks in place, another machine needs %d bytes, want %d", got, bare)
	}
}
