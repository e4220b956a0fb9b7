package cpu

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// step is an operation bound to its operands. It runs for the worker's seed.
type step func(w *worker)

// maxGroup is the most seeds that a worker takes side by side: the lanes of the widest vector.
const maxGroup = 16

// program is a compiled one. Seeds with few environments cannot fill a vector alone, so a worker takes a group of up to
// groupSize seeds, and plays their rollouts together.
type program struct {
	sections  []func(w *worker) // each runs for the worker's whole group
	groupSize int
}

type compiler struct {
	isa       kernels.ISA
	translate func(*trace.Function) trace.Kernel
	functions []translated
	programs  []program
	needs     needs
	paths     backend.Paths
	err       error
}

func compile(isa kernels.ISA, plan *backend.Plan, translate func(*trace.Function) trace.Kernel) (*compiler, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	c := &compiler{isa: isa, translate: translate}
	for _, ops := range plan.Programs {
		c.programs = append(c.programs, c.program(ops, gates{plan.Active}))
	}
	return c, c.err
}

func (c *compiler) program(ops []backend.Op, active gates) program {
	p := program{groupSize: 1}
	eachSeed := func(ops []backend.Op) {
		run := c.sequence(ops, active)
		p.sections = append(p.sections, func(w *worker) {
			for _, w.slab = range w.group {
				run(w)
			}
		})
	}
	for i, op := range ops {
		if op, ok := op.(backend.Rollout); ok {
			if r := c.rollout(op); r.seedsPerVector() > 1 {
				eachSeed(ops[:i])
				p.sections, p.groupSize = append(p.sections, r.runGroup), r.seedsPerVector()
				eachSeed(ops[i+1:])
				return p
			}
		}
	}
	eachSeed(ops)
	return p
}

// gates is the flags that an operation depends on: the plan's Active, and those of the When operations around it.
type gates []backend.Tensor

// open is whether to go on.
func (g gates) open(w *worker) bool {
	for i := range g {
		if *at[int32](w, &g[i]) == 0 {
			return false
		}
	}
	return !w.cancelled()
}

func (c *compiler) sequence(ops []backend.Op, g gates) step {
	steps := make([]step, len(ops))
	for i, op := range ops {
		steps[i] = c.operation(op, g)
	}
	return func(w *worker) {
		for _, run := range steps {
			if !g.open(w) {
				return
			}
			run(w)
		}
	}
}

func (c *compiler) repeat(op backend.Repeat, g gates) step {
	body := c.sequence(op.Body, g)
	return func(w *worker) {
		for turn := 0; turn < op.Times && g.open(w); turn++ {
			w.counters[op.Counter] = w.counters[op.Within]*op.Times + turn
			body(w)
		}
		w.counters[op.Counter] = 0
	}
}

func (c *compiler) operation(op backend.Op, g gates) step {
	switch op := op.(type) {
	case backend.Repeat:
		return c.repeat(op, g)
	case backend.When:
		return c.sequence(op.Body, append(slices.Clone(g), op.Flag))
	case backend.Copy:
		return func(w *worker) { copy(w.bytes(&op.To), w.bytes(&op.From)) }
	case backend.Clear:
		return func(w *worker) { clear(w.bytes(&op.Tensor)) }
	case backend.Shuffle:
		return shuffle(op)
	case backend.Map:
		m := c.mapping(op)
		return byGroups(op.Rows, m.cost, max(m.kernel.Lanes(), lineFloats), m.run)
	case backend.Reduce:
		return c.reduce(op)
	case backend.Episodes:
		return func(w *worker) { episodes(w, &op) }
	case backend.Forward:
		return c.forward(op).step()
	case backend.Backward:
		return c.backward(op)
	case backend.Adam:
		return c.adam(op)
	case backend.Minibatch:
		return c.minibatch(op)
	case backend.Rollout:
		return c.rollout(op).run
	default:
		c.err = fmt.Errorf("cpu: unknown operation %T", op)
		return nil
	}
}
