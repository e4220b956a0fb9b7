package cuda

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// driverBytes allows for what the driver keeps on the card for a machine: graphs and rounding.
const driverBytes = 64 << 20

func (g *gpu) Memory(plan *backend.Plan) (backend.Memory, error) {
	c, err := compile(plan, g.limits)
	if err != nil {
		return backend.Memory{}, err
	}
	onCard.Lock()
	defer onCard.Unlock()
	size, err := g.link(c)
	return size.Memory, err
}

// size is what a plan takes of the card.
type size struct {
	backend.Memory
	stack int // the bytes to which each thread's stack must grow, or 0 if it is large enough
}

// link finds the plan's kernels, since only they can tell its size.
func (g *gpu) link(c *compiler) (s size, err error) {
	err = g.bound(func() error {
		stack, err := onCard.link(g.driver, launches(slices.Concat(c.programs...)))
		if err != nil {
			return err
		}
		limit, err := g.driver.StackLimit()
		if err != nil {
			return err
		}
		if stack > limit {
			s.stack = stack
		}
		s.Available, err = g.driver.FreeBytes()
		return err
	})
	// The driver sets a stack aside for every thread that the card can hold, however few a launch has.
	fixed := driverBytes + int64(s.stack)*int64(g.card.threads)
	s.Needed = math.MaxInt64
	if int64(c.slabBytes) <= (math.MaxInt64-fixed)/int64(max(c.plan.Seeds, 1)) {
		s.Needed = int64(c.plan.Seeds)*int64(c.slabBytes) + fixed
	}
	return s, err
}

func (g *gpu) Load(plan *backend.Plan) (backend.Machine, error) {
	c, err := compile(plan, g.limits)
	if err != nil {
		return nil, err
	}
	onCard.Lock()
	defer onCard.Unlock()
	size, err := g.link(c)
	if err != nil {
		return nil, err
	}
	if size.Needed > size.Available {
		return nil, fmt.Errorf("cuda: %s: the run needs %s, and %s is free", advice[driver.OutOfMemory],
			humanize.IBytes(uint64(size.Needed)), humanize.IBytes(uint64(size.Available)))
	}

	m := &machine{gpu: g, plan: plan, table: backend.Bytes(c.table)}
	err = g.bound(func() error {
		// A launch would grow the stacks too, but by then another process may have taken the memory.
		if size.stack > 0 {
			if err := g.driver.SetStackLimit(size.stack); err != nil {
				return err
			}
		}
		for _, step := range []func(*compiler) error{m.allocate, m.initialize, m.capture} {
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
	m.frame = abi.Frame{SlabBytes: c.slabBytes, KeyOffset: m.plan.Key.Offset, ActiveOffset: m.plan.Active.Offset, Seeds: m.plan.Seeds}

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
	m.frame.Slabs, err = d.Alloc(int64(m.plan.Seeds) * int64(c.slabBytes))
	if own(m, m.frame.Slabs, err, d.Free) != nil {
		return err
	}
	m.frame.Table, err = d.Alloc(int64(len(m.table)))
	if own(m, m.frame.Table, err, d.Free) != nil {
		return err
	}
	m.staging, m.stagingAddress, err = d.AllocHost(m.stagingBytes)
	return own(m, m.staging, err, d.FreeHost)
}

// initialize zeroes the plan's tensors and uploads the table.
func (m *machine) initialize(*compiler) (err error) {
	var wipe driver.Function
	for kernel, f := range map[string]*driver.Function{"download": &m.download, "upload": &m.upload, "wipe": &wipe} {
		if *f, err = onCard.function(m.driver, kernels.Fatbin, kernel); err != nil {
			return err
		}
	}
	tensors := backend.Tensor{Len: m.plan.SeedBytes / wordBytes}
	if err := m.move(wipe, m.frame, tensors, 0, m.plan.Seeds*m.plan.SeedBytes); err != nil {
		return err
	}
	return m.writeTable()
}

func (m *machine) capture(c *compiler) error {
	queue := func(l *launch) error {
		frame := m.frame
		frame.Share = l.share
		return m.launch(l.function, l.grid, &frame, l.args)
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
