package cuda

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// driverBytes allows for what the driver keeps on the card for a machine: code, graphs and rounding.
const driverBytes = 64 << 20

func (g *gpu) Memory(plan *backend.Plan) (backend.Memory, error) {
	c, err := compile(plan, g.limits)
	if err != nil {
		return backend.Memory{}, err
	}
	return g.memory(c)
}

func (g *gpu) memory(c *compiler) (backend.Memory, error) {
	memory := backend.Memory{Needed: math.MaxInt64}
	if c.slabBytes <= (math.MaxInt64-driverBytes)/max(c.plan.Seeds, 1) {
		memory.Needed = int64(c.plan.Seeds)*int64(c.slabBytes) + driverBytes
	}
	err := g.bound(func() (err error) {
		memory.Available, err = g.driver.FreeBytes()
		return err
	})
	return memory, err
}

func (g *gpu) Load(plan *backend.Plan) (backend.Machine, error) {
	c, err := compile(plan, g.limits)
	if err != nil {
		return nil, err
	}
	memory, err := g.memory(c)
	if err != nil {
		return nil, err
	}
	if memory.Needed > memory.Available {
		return nil, fmt.Errorf("cuda: %s: the run needs %s, and %s is free", advice[driver.OutOfMemory],
			humanize.IBytes(uint64(memory.Needed)), humanize.IBytes(uint64(memory.Available)))
	}

	m := &machine{gpu: g, plan: plan, table: backend.Bytes(c.table), modules: map[*byte]driver.Module{}}
	err = g.bound(func() error {
		for _, step := range []func(*compiler) error{m.allocate, m.link, m.initialize, m.capture} {
			if err := step(c); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// own has Close release a resource, if err says that it was made.
func own[T any](m *machine, resource T, err error, release func(T) error) error {
	if err == nil {
		m.releases = append(m.releases, func() error { return release(resource) })
	}
	return err
}

func (m *machine) allocate(c *compiler) (err error) {
	d := m.driver
	m.frame = frame{
		slabBytes: c.slabBytes, keyOffset: m.plan.Key.Offset, activeOffset: m.plan.Active.Offset, seeds: m.plan.Seeds,
	}

	m.stream, err = d.NewStream()
	if own(m, m.stream, err, d.DestroyStream) != nil {
		return err
	}
	for i := range m.fences {
		m.fences[i], err = d.NewEvent()
		if own(m, m.fences[i], err, d.DestroyEvent) != nil {
			return err
		}
	}
	m.frame.slabs, err = d.Alloc(int64(m.plan.Seeds) * int64(c.slabBytes))
	if own(m, m.frame.slabs, err, d.Free) != nil {
		return err
	}
	m.frame.table, err = d.Alloc(int64(len(m.table)))
	if own(m, m.frame.table, err, d.Free) != nil {
		return err
	}
	m.staging, m.stagingAddress, err = d.AllocHost(m.stagingBytes)
	return own(m, m.staging, err, d.FreeHost)
}

// function finds a kernel, and loads its fatbin if need be.
func (m *machine) function(fatbin []byte, kernel string) (driver.Function, error) {
	module, loaded := m.modules[&fatbin[0]]
	if !loaded {
		var err error
		module, err = m.driver.LoadModule(fatbin)
		if own(m, module, err, m.driver.UnloadModule) != nil {
			return 0, err
		}
		m.modules[&fatbin[0]] = module
	}
	function, err := m.driver.Function(module, kernel)
	if err != nil {
		return 0, fmt.Errorf("kernel %s: %w", kernel, err)
	}
	return function, nil
}

// link gives every launch its kernel, its frame and its shared memory.
func (m *machine) link(c *compiler) (err error) {
	allowed := map[driver.Function]int{}
	for _, l := range launches(slices.Concat(c.programs...)) {
		m.frame.fill(l.parameters, l.share)
		if l.function, err = m.function(l.fatbin, l.kernel); err != nil {
			return err
		}
		if bytes := l.grid.SharedBytes; bytes > allowed[l.function] {
			if err := m.driver.AllowShared(l.function, bytes); err != nil {
				return fmt.Errorf("kernel %s: %w", l.kernel, err)
			}
			allowed[l.function] = bytes
		}
	}
	if m.download, err = m.function(kernels.Fatbin, "download"); err != nil {
		return err
	}
	m.upload, err = m.function(kernels.Fatbin, "upload")
	return err
}

// initialize zeroes the plan's tensors and uploads the table.
func (m *machine) initialize(*compiler) error {
	wipe, err := m.function(kernels.Fatbin, "wipe")
	if err != nil {
		return err
	}
	tensors := backend.Tensor{Len: m.plan.SeedBytes / wordBytes}
	if err := m.move(wipe, m.frame, tensors, 0, m.plan.Seeds*m.plan.SeedBytes); err != nil {
		return err
	}
	return m.writeTable()
}

func (m *machine) capture(c *compiler) error {
	queue := func(l *launch) error {
		return m.driver.Launch(m.stream, l.function, l.grid, l.parameters)
	}
	for _, nodes := range c.programs {
		stages := cut(nodes, m.graphWork)
		err := eachGraph(stages, func(s *stage) (err error) {
			s.graph, err = m.driver.Capture(m.stream, func() error { return eachLaunch(s.nodes, queue) })
			return own(m, s.graph, err, m.driver.DestroyGraph)
		})
		if err != nil {
			return err
		}
		m.programs = append(m.programs, stages)
	}
	return nil
}
