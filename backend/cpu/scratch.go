package cpu

import (
	"unsafe"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// scratch is a worker's own memory. It holds one panel of samples at a time, and so stays in cache.
type scratch struct {
	layers    kernels.Panel // a network's input, and then each layer's output, which the gradient by it replaces
	dOutput   kernels.Panel
	transpose kernels.Panel

	logP, p, allowed, entropy, action kernels.Panel // of a policy's head
	lanes                             *sampleLanes

	partials []partial // of the Backward operations in progress
}

// sampleLanes is one number for each sample of a panel.
type sampleLanes struct{ logProb, dLogProb, old, goal, weight, uniform kernels.Lanes }

// needs is the most scratch that any of a plan's operations takes.
type needs struct {
	layers, outputs                     int // in features
	logits, allowed, entropies, actions int // likewise, of a head
	// The partial results of neighbouring Backward operations: how many when each shard has its own, and when a lone
	// worker reuses one; and the length of their gradients.
	shared, alone, gradient int
}

func (n *needs) network(network backend.Network) {
	features := network.Inputs()
	for _, layer := range network.Stages() {
		features += layer.Out
	}
	n.layers, n.outputs = max(n.layers, features), max(n.outputs, network.Outputs())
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
	return n.layers + n.outputs + kernels.ScratchFeatures + head + int(unsafe.Sizeof(sampleLanes{})/unsafe.Sizeof(kernels.Lanes{}))
}

func (n *needs) partials(mayLead bool) int {
	if mayLead {
		return n.shared
	}
	return n.alone
}

func (n *needs) bytes(mayLead bool) int64 {
	return 4 * (int64(n.features())*kernels.PanelRows + int64(n.partials(mayLead))*int64(n.gradient))
}

func (n *needs) allocate(mayLead bool) scratch {
	rest := kernels.NewPanel(n.features())
	take := func(features int) (panel kernels.Panel) {
		panel, rest = rest[:features:features], rest[features:]
		return panel
	}
	s := scratch{
		layers: take(n.layers), dOutput: take(n.outputs), transpose: take(kernels.ScratchFeatures),
		logP: take(n.logits), p: take(n.logits), allowed: take(n.allowed), entropy: take(n.entropies), action: take(n.actions),
		partials: make([]partial, n.partials(mayLead)),
	}
	s.lanes = (*sampleLanes)(unsafe.Pointer(&rest[0]))
	for i := range s.partials {
		s.partials[i].gradient = flat(kernels.NewPanel(panels(n.gradient)))
	}
	return s
}

// panels is how many panels the rows fill.
func panels(rows int) int { return (rows + kernels.PanelRows - 1) / kernels.PanelRows }

// flat views a panel as plain numbers.
func flat(panel kernels.Panel) []float32 { return backend.Values[float32](backend.Bytes(panel)) }

// single views lanes as a panel of one feature.
func single(lanes *kernels.Lanes) kernels.Panel { return unsafe.Slice(lanes, 1) }
