package cpu

import (
	"slices"
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// instructionCost is roughly what a traced instruction costs, in a dense layer's multiply-adds.
const instructionCost = 4

// mapping is a backend.Map bound to its kernel.
type mapping struct {
	kernel    trace.Kernel
	operands  []operand
	counters  []backend.Counter
	constants []constant
	cost      int // of a row
}

// operand says where a row's part of an argument lies in a slab, in bytes.
type operand struct {
	offset, step, row int
	counter           backend.Counter
}

// constant is an argument that lies outside the slabs.
type constant struct {
	argument int
	values   unsafe.Pointer
}

func (c *compiler) mapping(op backend.Map) *mapping {
	m := &mapping{kernel: c.kernel(op.Function), counters: op.Counters, cost: instructionCost * op.Function.Cost()}
	for i, t := range op.Operands {
		var place operand
		if t.Present() {
			place = operand{offset: t.Offset, step: t.Step, row: op.Function.Arguments[i].Row * t.Type.Size(), counter: t.Counter}
		}
		m.operands = append(m.operands, place)
		if values := op.Constants[i]; values != nil {
			m.constants = append(m.constants, constant{i, unsafe.Pointer(&values[0])})
		}
	}
	c.needs.kernel = max(c.needs.kernel, m.kernel.ScratchBytes())
	c.needs.arguments, c.needs.parameters = max(c.needs.arguments, len(op.Operands)), max(c.needs.parameters, len(op.Counters))
	return m
}

// bind points one of the worker's spans at some rows of a seed.
func (m *mapping) bind(w *worker, span *trace.Span, slab []byte, from, to int) {
	span.First, span.Count = from, to-from
	span.Arguments, span.Parameters = span.Arguments[:len(m.operands)], span.Parameters[:len(m.counters)]
	base, operands, arguments, counters := unsafe.Pointer(&slab[0]), m.operands, span.Arguments, w.counters
	for i := range operands {
		o := &operands[i]
		arguments[i] = unsafe.Add(base, o.offset+o.step*counters[o.counter]+o.row*from)
	}
	for _, c := range m.constants {
		arguments[c.argument] = c.values
	}
	for i, counter := range m.counters {
		span.Parameters[i] = int32(counters[counter])
	}
}

func (m *mapping) run(w *worker, from, to int) {
	m.bind(w, &w.spans[0], w.slab, from, to)
	m.kernel.Run(w.kernel, w.spans[:1])
}

// runSeeds runs the same rows of several seeds, which may share a vector.
func (m *mapping) runSeeds(w *worker, seeds [][]byte, from, to int) {
	for i, slab := range seeds {
		m.bind(w, &w.spans[i], slab, from, to)
	}
	m.kernel.Run(w.kernel, w.spans[:len(seeds)])
}

type translated struct {
	*trace.Function
	kernel trace.Kernel
}

// kernel translates a function, unless the plan has had one like it.
func (c *compiler) kernel(f *trace.Function) trace.Kernel {
	for _, known := range c.functions {
		if known.Parameters == f.Parameters && slices.Equal(known.Code, f.Code) &&
			slices.Equal(known.Arguments, f.Arguments) && slices.Equal(known.Variables, f.Variables) {
			return known.kernel
		}
	}
	kernel := c.translate(f)
	if !kernels.IsMachineCode(kernel) && !f.Uses(trace.Float64) { // which is only for a few rows of statistics
		c.paths.Interpreted = true
	}
	c.functions = append(c.functions, translated{f, kernel})
	return kernel
}

// estimate stands in for a kernel where only its size is wanted. It cannot run.
type estimate struct {
	trace.Kernel
	function *trace.Function
}

func standIn(f *trace.Function) trace.Kernel { return estimate{function: f} }

func (estimate) Lanes() int { return 1 }

// ScratchBytes allows a vector for each value, and for each element of a variable about what the interpreter takes, which has
// the most lanes.
func (e estimate) ScratchBytes() int {
	const elementBytes = 1100
	size := len(e.function.Code) * backend.Alignment
	for _, v := range e.function.Variables {
		size += v.Len * elementBytes
	}
	return size
}
