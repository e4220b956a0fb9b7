package cpu

import (
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/kernels/trace"
)

// scratch is a worker's own memory. It holds one panel of samples at a time, and so stays in cache.
type scratch struct {
	layers    kernels.Panel // a network's input, and then each layer's output, which the gradient by it replaces
	dOutput   kernels.Panel
	terms     kernels.Panel // of a loss
	transpose kernels.Panel

	logP, p, allowed, entropy, action kernels.Panel // of a policy's head
	lanes                             *sampleLanes

	partials []partial // of the backward passes in progress
	totals   []float64 // of a loss's terms
	tallies  []tally   // of the Reduce in progress

	kernel []byte       // what a traced function works in
	spans  []trace.Span // one for each seed of a group
}

// sampleLanes is one number for each sample of a panel.
type sampleLanes struct{ logProb, dLogProb, old, goal, weight, uniform kernels.Lanes }

// needs is the most scratch that any of a plan's operations takes.
type needs struct {
	layers, outputs, terms              int // in features
	logits, allowed, entropies, actions int // likewise, of a head
	// The partial results of backward passes: how many when each shard has its own, and when a lone
	// worker reuses one; and the length of their gradients.
	shared, alone, gradient, totals int

	tallies                       int
	kernel, arguments, parameters int
}

func (n *needs) head(h *head) {
	n.layers, n.logits = max(n.layers, h.outputs), max(n.logits, h.outputs)
	n.entropies, n.actions = max(n.entropies, len(h.categoricals)), max(n.actions, h.actions)
	if h.mask.Present() {
		n.allowed = max(n.allowed, h.outputs)
	}
}

func (n *needs) features() int {
	head := 2*n.logits + n.allowed + n.entropies + n.actions
	return n.layers + n.outputs + n.terms + kernels.ScratchFeatures + head + int(unsafe.Sizeof(sampleLanes{})/unsafe.Sizeof(kernels.Lanes{}))
}

func (n *needs) partials(mayLead bool) int {
	if mayLead {
		return n.shared
	}
	return n.alone
}

func (n *needs) bytes(mayLead bool) int64 {
	return 4*(int64(n.features())*kernels.PanelRows+int64(n.partials(mayLead))*int64(n.gradient)) +
		int64(n.tallies)*int64(unsafe.Sizeof(tally{})) + int64(n.kernel)
}

func (n *needs) allocate(mayLead bool) scratch {
	rest := kernels.NewPanel(n.features())
	take := func(features int) (panel kernels.Panel) {
		panel, rest = rest[:features:features], rest[features:]
		return panel
	}
	s := scratch{
		layers: take(n.layers), dOutput: take(n.outputs), terms: take(n.terms), transpose: take(kernels.ScratchFeatures),
		logP: take(n.logits), p: take(n.logits), allowed: take(n.allowed), entropy: take(n.entropies), action: take(n.actions),
		partials: make([]partial, n.partials(mayLead)), totals: private[float64](n.totals), tallies: private[tally](n.tallies),
		kernel: aligned(n.kernel), spans: private[trace.Span](maxGroup),
	}
	for i := range s.spans {
		s.spans[i] = trace.Span{Arguments: private[unsafe.Pointer](n.arguments), Parameters: private[int32](n.parameters)}
	}
	s.lanes = (*sampleLanes)(unsafe.Pointer(&rest[0]))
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

// single views lanes as a panel of one feature.
func single(lanes *kernels.Lanes) kernels.Panel { return unsafe.Slice(lanes, 1) }

// asPanel is the reverse of flat.
func asPanel(values []float32) kernels.Panel {
	return unsafe.Slice((*kernels.Lanes)(values), len(values)/kernels.PanelRows)
}
