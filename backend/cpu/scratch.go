package cpu

import (
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// scratch is a worker's own memory. It holds one panel of samples at a time, and so stays in cache.
type scratch struct {
	layers    kernels.Panel // a network's input, then each stage's output, which the gradient by it replaces, and their notes
	dOutput   kernels.Panel
	terms     kernels.Panel // of a loss
	transpose kernels.Panel
	rounding  rounding

	partials []partial // of the backward passes in progress
	totals   []float64 // of a loss's terms
	tallies  []tally   // of the Reduce in progress

	kernel []byte       // what a traced function works in
	spans  []trace.Span // one for each seed of a group
}

// needs is the most scratch that any of a plan's operations takes.
type needs struct {
	layers, outputs, terms int // in features
	// For networks in bfloat16: the features of a product's rounded operands, and the length of the rounded weights.
	operands, weights int
	// The partial results of backward passes: how many when each shard has its own, and when a lone worker reuses one;
	// and the lengths of their gradients and of their terms.
	shared, alone, gradient, totals int

	tallies                       int // of a Reduce
	kernel, arguments, parameters int // of a traced function; the first in bytes
}

func (n *needs) features() int {
	return n.layers + n.outputs + n.terms + n.operands + kernels.ScratchFeatures
}

func (n *needs) partials(mayLead bool) int {
	if mayLead {
		return n.shared
	}
	return n.alone
}

func (n *needs) bytes(mayLead bool) int64 {
	return 4*(int64(n.features())*kernels.PanelRows+int64(n.partials(mayLead))*int64(n.gradient)+2*int64(n.weights)) +
		int64(n.tallies)*int64(unsafe.Sizeof(tally{})) + int64(n.kernel)
}

func (n *needs) allocate(isa kernels.ISA, mayLead bool) scratch {
	rest := kernels.NewPanel(n.features())
	take := func(features int) (panel kernels.Panel) {
		panel, rest = rest[:features:features], rest[features:]
		return panel
	}
	s := scratch{
		layers: take(n.layers), dOutput: take(n.outputs), terms: take(n.terms), transpose: take(kernels.ScratchFeatures),
		partials: make([]partial, n.partials(mayLead)), totals: private[float64](n.totals), tallies: private[tally](n.tallies),
		kernel: aligned(n.kernel), spans: private[trace.Span](maxGroup),
	}
	s.rounding.BFloat16 = isa.BFloat16(take(n.operands))
	s.rounding.forward.values, s.rounding.back.values = backend.Values[float32](aligned(4*n.weights)), backend.Values[float32](aligned(4*n.weights))
	for i := range s.spans {
		s.spans[i] = trace.Span{Arguments: private[unsafe.Pointer](n.arguments), Parameters: private[int32](n.parameters)}
	}
	for i := range s.partials {
		s.partials[i] = partial{backend.Values[float32](aligned(4 * n.gradient)), private[float64](n.totals)}
	}
	return s
}

// aligned allocates memory that starts on a cache line.
func aligned(size int) []byte {
	memory := make([]byte, size+backend.Alignment)
	return memory[-uintptr(unsafe.Pointer(&memory[0]))%backend.Alignment:][:size]
}

// private allocates with room to spare, which keeps what two workers write off one cache line.
func private[T any](n int) []T { return make([]T, n, n+backend.Alignment/4) }

// flat views a panel as plain numbers.
func flat(panel kernels.Panel) []float32 { return backend.Values[float32](backend.Bytes(panel)) }

// asPanel is the reverse of flat.
func asPanel(values []float32) kernels.Panel {
	return unsafe.Slice((*kernels.Lanes)(values), len(values)/kernels.PanelRows)
}
