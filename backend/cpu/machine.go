package cpu

import (
	"context"
	"sync"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
)

type machine struct {
	plan     *backend.Plan
	programs []step
	memory   []byte
	workers  []*worker // the first is whichever goroutine calls Run
	serving  sync.WaitGroup

	// Of the current Run.
	program step
	active  []int
	seeds   job
	runSeed task
}

func newMachine(plan *backend.Plan, programs []step, workers []*worker) *machine {
	size := plan.Seeds * plan.SeedBytes
	memory := make([]byte, size+backend.Alignment)
	skip := -uintptr(unsafe.Pointer(&memory[0])) % backend.Alignment
	m := &machine{plan: plan, programs: programs, memory: memory[skip:][:size], workers: workers, active: make([]int, 0, plan.Seeds)}
	m.runSeed = m.runActive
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

	// A leader takes whole seeds, and has an equal share of the other workers as its crew.
	leaders := m.workers[:min(len(m.active), len(m.workers))]
	spare := m.workers[len(leaders):]
	size := len(spare) / len(leaders)
	for i, leader := range leaders {
		leader.ctx, leader.crew = ctx, spare[i*size:][:size]
	}

	m.seeds.run(leaders[0], leaders[1:], len(m.active), m.runSeed)
	return ctx.Err()
}

func (m *machine) runActive(w *worker, index int) {
	if w.ctx.Err() == nil {
		w.leader, w.slab = w, m.slab(m.active[index])
		m.program(w)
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
