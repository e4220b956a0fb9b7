package cpu

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
)

type machine struct {
	plan     *backend.Plan
	programs []program
	memory   []byte
	workers  []*worker // the first is whichever goroutine calls Run
	serving  sync.WaitGroup

	// Of the current Run.
	program  program
	flocks   int
	active   []int
	seeds    job
	runFlock task
}

func newMachine(plan *backend.Plan, programs []program, workers []*worker) *machine {
	size := plan.Seeds * plan.SeedBytes
	memory := make([]byte, size+backend.Alignment)
	skip := -uintptr(unsafe.Pointer(&memory[0])) % backend.Alignment
	m := &machine{plan: plan, programs: programs, memory: memory[skip:][:size], workers: workers, active: make([]int, 0, plan.Seeds)}
	m.runFlock = m.runActive
	for _, w := range workers[1:] {
		m.serving.Go(w.serve)
	}
	return m
}

func (m *machine) slab(seed int) []byte {
	return m.memory[seed*m.plan.SeedBytes:][:m.plan.SeedBytes]
}

func (m *machine) Run(ctx context.Context, program backend.Program) error {
	m.program, m.active = m.programs[program], m.active[:0]
	for seed := range m.plan.Seeds {
		if backend.Values[int32](m.slab(seed)[m.plan.Active.Offset:])[0] != 0 {
			m.active = append(m.active, seed)
		}
	}
	if len(m.active) == 0 {
		return ctx.Err()
	}

	// A leader takes whole flocks, and has an equal share of the other workers as its crew.
	workers := m.workers
	if slices.Contains(m.plan.Solo, program) {
		workers = workers[:1]
	}
	leaders := workers[:min(len(m.active), len(workers))]
	rounds := (len(m.active)-1)/(len(leaders)*m.program.flockSize) + 1
	m.flocks = min(rounds*len(leaders), len(m.active))
	spare := workers[len(leaders):]
	size := len(spare) / len(leaders)
	for i, leader := range leaders {
		leader.ctx, leader.crew = ctx, spare[i*size:][:size]
	}

	m.seeds.run(leaders[0], leaders[1:], m.flocks, m.runFlock)
	return ctx.Err()
}

func (m *machine) runActive(w *worker, index int) {
	w.leader, w.flock = w, w.flock[:0]
	for _, seed := range m.active[index*len(m.active)/m.flocks : (index+1)*len(m.active)/m.flocks] {
		w.flock = append(w.flock, m.slab(seed))
	}
	if w.slab = w.flock[0]; len(w.flock) > 1 {
		m.program.together(w)
	} else {
		m.program.alone(w)
	}
}

func (m *machine) Read(t backend.Tensor, first int, data []byte) error {
	seeds, err := m.plan.CheckTransfer(t, first, len(data))
	for i := range seeds {
		copy(data[i*t.Bytes():], m.slab(first + i)[t.Offset:][:t.Bytes()])
	}
	return err
}

func (m *machine) Write(t backend.Tensor, first int, data []byte) error {
	seeds, err := m.plan.CheckTransfer(t, first, len(data))
	for i := range seeds {
		copy(m.slab(first + i)[t.Offset:][:t.Bytes()], data[i*t.Bytes():])
	}
	return err
}

func (m *machine) Close() error {
	if m.workers == nil {
		return nil
	}
	for _, w := range m.workers[1:] {
		w.dismiss()
	}
	m.serving.Wait()
	m.workers, m.memory = nil, nil
	return nil
}

func (m *machine) Paths() backend.Paths { return backend.Paths{} }
