package cpu

import (
	"context"
	"slices"
	"sync"

	"github.com/rltrain/rltrain/backend"
)

type machine struct {
	plan     *backend.Plan
	programs []program
	paths    backend.Paths
	memory   []byte
	workers  []*worker // the first is whichever goroutine calls Run
	serving  sync.WaitGroup

	// Of the current Run.
	program  program
	groups   int
	active   []int
	seeds    job
	runGroup task
}

func newMachine(plan *backend.Plan, programs []program, paths backend.Paths, workers []*worker) *machine {
	m := &machine{
		plan: plan, programs: programs, paths: paths, workers: workers,
		memory: aligned(plan.Seeds * plan.SeedBytes), active: make([]int, 0, plan.Seeds),
	}
	m.runGroup = m.runActive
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

	// A leader takes whole groups of seeds, and has an equal share of the other workers as its helpers.
	workers := m.workers
	if slices.Contains(m.plan.Solo, program) {
		workers = workers[:1]
	}
	leaders := workers[:min(len(m.active), len(workers))]
	rounds := (len(m.active)-1)/(len(leaders)*m.program.groupSize) + 1
	m.groups = min(rounds*len(leaders), len(m.active))
	spare := workers[len(leaders):]
	size := len(spare) / len(leaders)
	for i, leader := range leaders {
		leader.ctx, leader.helpers = ctx, spare[i*size:][:size]
	}

	m.seeds.run(leaders[0], leaders[1:], m.groups, m.runGroup)
	return ctx.Err()
}

func (m *machine) runActive(w *worker, index int) {
	w.leader, w.group = w, w.group[:0]
	for _, seed := range m.active[index*len(m.active)/m.groups : (index+1)*len(m.active)/m.groups] {
		w.group = append(w.group, m.slab(seed))
	}
	for _, run := range m.program.sections {
		run(w)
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

func (m *machine) Paths() backend.Paths { return m.paths }
