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
)

// driverBytes allows for what the driver keeps on the card for a machine: graphs and rounding.
const driverBytes = 64 << 20

// Memory has the driver compile nothing, since a study sizes many plans that it never loads.
func (g *gpu) Memory(plan *backend.Plan) (backend.Memory, error) {
	c, err := compile(plan, g.limits)
	if err != nil {
		return backend.Memory{}, err
	}
	onCard.Lock()
	defer onCard.Unlock()
	var s size
	err = g.bound(func() (err error) {
		s, err = g.measure(c, c.stackBytes())
		return err
	})
	return s.Memory, err
}

func (c *compiler) stackBytes() (stack int) {
	for _, l := range launches(slices.Concat(c.programs...)) {
		stack = max(stack, l.stitching.stackBytes())
	}
	return stack
}

// size is what a plan takes of the card.
type size struct {
	backend.Memory
	stack int // the bytes to which each thread's stack must grow, or 0 if it is large enough
}

// measure sizes a plan whose threads need so large a stack.
func (g *gpu) measure(c *compiler, stack int) (s size, err error) {
	limit, err := g.driver.StackLimit()
	if err != nil {
		return s, err
	}
	if stack > limit {
		s.stack = stack
	}
	s.Available, err = g.driver.FreeBytes()
	// The driver sets a stack aside for every thread that the card can hold, however few a launch has.
	fixed := driverBytes + int64(c.constants.bytes) + int64(s.stack)*int64(g.card.threads)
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
	m := &machine{gpu: g, plan: plan, table: backend.Bytes(c.table)}
	m.paths = backend.Paths{FusedRollout: c.rollouts.allFused(), FusedUpdate: c.minibatches.allFused(), WholeUpdate: c.wholeUpdates > 0}
	err = g.bound(func() error {
		for _, step := range []func(*compiler) error{m.prepare, m.allocate, m.initialize, m.capture} {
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

// prepare finds the kernels and makes room for their stacks. It refuses a plan that is too large, before the driver compiles
// if that can be told.
func (m *machine) prepare(c *compiler) error {
	if _, err := m.fit(c, 0); err != nil {
		return err
	}
	m.download, m.upload, m.wipe = launch{kernel: "download"}, launch{kernel: "upload"}, launch{kernel: "wipe"}
	stack, err := m.link(append(launches(slices.Concat(c.programs...)), &m.download, &m.upload, &m.wipe))
	if err != nil {
		return err
	}
	s, err := m.fit(c, stack)
	if err != nil || s.stack == 0 {
		return err
	}
	// A launch would grow the stacks too, but by then another process may have taken the memory.
	return m.driver.SetStackLimit(s.stack)
}

func (g *gpu) fit(c *compiler, stack int) (size, error) {
	s, err := g.measure(c, stack)
	if err == nil && s.Needed > s.Available {
		err = fmt.Errorf("%s: the run needs %s, and %s is free", advice[driver.OutOfMemory],
			humanize.IBytes(uint64(s.Needed)), humanize.IBytes(uint64(s.Available)))
	}
	return s, err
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
	m.frame.Table, err = d.Alloc(int64(c.constants.bytes + len(m.table)))
	if own(m, m.frame.Table, err, d.Free) != nil {
		return err
	}
	m.frame.Table += driver.Pointer(c.constants.bytes)
	m.staging, m.stagingAddress, err = d.AllocHost(m.stagingBytes)
	return own(m, m.staging, err, d.FreeHost)
}

// initialize zeroes the plan's tensors and uploads the constants and the table.
func (m *machine) initialize(c *compiler) error {
	tensors := backend.Tensor{Len: zeroedBytes(m.plan) / wordBytes}
	if err := m.move(m.wipe.function, m.frame, tensors, 0, m.plan.Seeds*tensors.Bytes()); err != nil {
		return err
	}
	if err := m.writeConstants(c.constants); err != nil {
		return err
	}
	return m.writeTable()
}

func (m *machine) capture(c *compiler) error {
	queue := func(l *launch) error {
		frame := m.frame
		frame.Share, frame.Gates = l.share, l.gates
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
