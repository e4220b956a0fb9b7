package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// updateMemory is the shared memory of an update's block. Offsets are in quads.
type updateMemory struct {
	loop  *updateLoop
	quads int // all that has been reserved

	networks   [2]abi.ResidentNetwork
	lines      [2]int // where each network's tile starts
	sideBySide bool   // whether those lie apart

	// These are abi.ResidentOptimizer's, and the entry of each parameter.
	indices, places []uint16
	entries         []int
	state           int
	held            [3]int
}

// layOutUpdate reports whether the weights and a tile fit. What room is left goes first to a second tile, so that both
// networks run at once, then to the gradient, and then to each moment. None of that affects a result.
func (l *limits) layOutUpdate(loop *updateLoop) (*updateMemory, bool) {
	m := &updateMemory{loop: loop, entries: slices.Repeat([]int{-1}, loop.adam.Parameters.Len)}
	fits := func(more int) bool { return (m.quads+more)*quadBytes <= l.sharedBytes }
	var residents [2]*resident
	var tiles [2]int
	for _, p := range loop.passes {
		r, n := newResidentPass(p, 0, true).resident, loop.networkOf(p)
		if !l.fits(r) {
			return nil, false
		}
		residents[n], tiles[n] = r, max(tiles[n], r.quads-r.weightQuads+totalsQuads(p))
	}
	for n := range loop.networks {
		m.addNetwork(n, residents[n])
	}
	var rest []int
	for index, entry := range m.entries {
		if entry < 0 {
			rest = append(rest, index)
		}
	}
	m.addLoose(rest)
	m.state = m.reserve(abi.OptimizerStateQuads)

	sharesWeights := len(slices.DeleteFunc(slices.Clone(m.indices), func(i uint16) bool { return i == abi.NoParameter })) > len(m.entries)
	if sharesWeights || !fits(max(tiles[0], tiles[1])) {
		return nil, false
	}
	if m.sideBySide = len(loop.networks) == 2 && meetSameBarriers(loop.networks[0], loop.networks[1]) && fits(tiles[0]+tiles[1]); m.sideBySide {
		m.lines = [2]int{m.reserve(tiles[0]), m.reserve(tiles[1])}
	} else {
		both := m.reserve(max(tiles[0], tiles[1]))
		m.lines = [2]int{both, both}
	}
	for _, p := range loop.passes {
		r, _ := m.pass(p)
		for i, layer := range r.resident.layers {
			own := &m.networks[loop.networkOf(p)].Layers[i]
			own.X, own.Y, own.Notes = layer.X, layer.Y, layer.Notes
		}
	}
	for i := range m.held {
		if fits(len(m.places)) {
			m.held[i] = m.reserve(len(m.places))
		}
	}
	return m, true
}

func meetSameBarriers(a, b backend.Network) bool {
	return slices.EqualFunc(a.Stages(), b.Stages(), func(a, b backend.Stage) bool { return (a.Notes() > 0) == (b.Notes() > 0) })
}

func totalsQuads(p backend.Pass) int { return divideUp(columns(p)*backend.Float64.Size(), quadBytes) }

func (m *updateMemory) reserve(quads int) (offset int) {
	m.quads += quads
	return m.quads - quads
}

// addNetwork makes room for the weights of a network that was laid out from 0.
func (m *updateMemory) addNetwork(n int, r *resident) {
	first := m.reserve(r.weightQuads)
	m.networks[n] = r.args()
	for i := range r.layers {
		l := &m.networks[n].Layers[i]
		l.Weights, l.Biases, l.Entry = l.Weights+first, l.Biases+first, len(m.indices)
		for input := range l.In {
			m.addEntries(run(l.Weight+input*l.Out, l.Out), l.Weights+input*l.Stride)
		}
		m.addEntries(run(l.Bias, l.Out), l.Biases)
		m.addLoose(run(l.Norm.Gain, l.Norm.Width))
		m.addLoose(run(l.Norm.Bias, l.Norm.Width))
	}
}

func run(first, n int) (indices []int) {
	for i := range n {
		indices = append(indices, first+i)
	}
	return indices
}

// addEntries gives parameters the optimizer's next quads, and those the places from the given one on.
func (m *updateMemory) addEntries(indices []int, place int) {
	for _, index := range indices {
		m.entries[index], m.indices = len(m.indices), append(m.indices, uint16(index))
	}
	for len(m.indices)%abi.Quad != 0 {
		m.indices = append(m.indices, abi.NoParameter)
	}
	for ; len(m.places) < len(m.indices)/abi.Quad; place++ {
		m.places = append(m.places, uint16(place))
	}
}

func (m *updateMemory) addLoose(indices []int) {
	m.addEntries(indices, abi.Loose+m.reserve(divideUp(len(indices), abi.Quad)))
}

// isLoose is whether a tensor is part of one that is laid out as the parameters, and its entries are a run of loose ones.
func (m *updateMemory) isLoose(part, whole backend.Tensor) bool {
	if !within(part, whole) {
		return false
	}
	entries := m.entries[indexIn(part, whole):][:part.Bytes()/wordBytes]
	for i, entry := range entries {
		if entry != entries[0]+i || m.places[entry/abi.Quad] < abi.Loose {
			return false
		}
	}
	return true
}

// pass lays out a pass's lines in its network's tile, and after them the totals of its terms.
func (m *updateMemory) pass(p backend.Pass) (r residentPass, totals int) {
	weights := newResidentPass(p, 0, true).resident.weightQuads
	r = newResidentPass(p, m.lines[m.loop.networkOf(p)]-weights, true)
	return r, r.resident.quads
}

// crews is how many of a Minibatch's passes run at once.
func (m *updateMemory) crews(op backend.Minibatch) int {
	if m.sideBySide && len(op.Passes) == 2 && op.Passes[0].Rows.Len == op.Passes[1].Rows.Len {
		return 2
	}
	return 1
}

// residentOptimizer puts the optimizer's lists in the table, and what shared memory has no room for in scratch memory.
func (c *compiler) residentOptimizer(m *updateMemory) abi.ResidentOptimizer {
	list := func(numbers []uint16) int {
		words := make([]int64, divideUp(len(numbers), 4))
		copy(backend.Bytes(words), backend.Bytes(numbers))
		c.table = append(c.table, words...)
		return len(c.table) - len(words)
	}
	o := abi.ResidentOptimizer{Adam: m.loop.adam, Quads: len(m.places), Indices: list(m.indices), Places: list(m.places), Held: m.held, State: m.state}
	if slices.Contains(m.held[:], 0) {
		o.Spilt = c.scratch(backend.Float32, len(m.held)*len(m.indices))
	}
	return o
}
