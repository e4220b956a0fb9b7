package cpu

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// fewRows is the number of rows under which a panel, whose vectors span samples, would be mostly padding.
const fewRows = 8

// network is a backend.Network bound to the kernels.
type network struct {
	backend.Network
	stages []backend.Stage
	isa    kernels.ISA
	hidden kernels.Activation
	starts []int // where each layer's input lies in scratch.layers, and last the output
	cost   int   // multiply-adds for one row
}

func (c *compiler) network(n backend.Network) *network {
	c.needs.network(n)
	bound := &network{Network: n, stages: n.Stages(), isa: c.isa, hidden: kernels.Tanh, starts: []int{0}}
	if bound.stages[0].Activation == backend.ReLU {
		bound.hidden = kernels.ReLU
	}
	for i, layer := range bound.stages {
		bound.starts = append(bound.starts, bound.starts[i]+layer.In)
		bound.cost += layer.In * layer.Out
	}
	return bound
}

func (n *network) activation(layer int) kernels.Activation {
	if layer == len(n.stages)-1 {
		return kernels.Identity
	}
	return n.hidden
}

func (n *network) input(w *worker, layer int) kernels.Panel {
	return w.layers[n.starts[layer]:n.starts[layer+1]]
}

// entries is a layer's weights and biases in values that are laid out as the parameters.
func entries(values []float32, layer backend.Stage) (weights, biases []float32) {
	return values[layer.Weight:][:layer.In*layer.Out], values[layer.Bias:][:layer.Out]
}

// panel takes the rows in n.input(w, 0) through the network, keeps every layer's output, and returns the last.
func (n *network) panel(w *worker, rows int) (output kernels.Panel) {
	parameters := w.floats(&n.Parameters)
	for i, layer := range n.stages {
		weights, biases := entries(parameters, layer)
		output = w.layers[n.starts[i+1]:][:layer.Out]
		n.isa.Dense(output, n.input(w, i), weights, biases, n.activation(i), rows)
	}
	return output
}

// rows takes a few rows through the network as they lie.
func (n *network) rows(w *worker, output, x []float32, rows int) {
	parameters := w.floats(&n.Parameters)
	for i, layer := range n.stages {
		y := output
		if i < len(n.stages)-1 {
			y = flat(n.input(w, i+1))[:rows*layer.Out]
		}
		weights, biases := entries(parameters, layer)
		n.isa.DenseRows(y, x, weights, biases, n.activation(i), rows, layer.In)
		x = y
	}
}

func (c *compiler) forward(op backend.Forward) step {
	n := c.network(op.Network)
	in, out := n.Inputs(), n.Outputs()
	count := op.Input.Len / in
	run := func(w *worker, from, to int) {
		input, output, only := w.floats(&op.Input), w.floats(&op.Output), w.ints(&op.Only)
		for first := from; first < to; first += kernels.PanelRows {
			start, end := first, min(first+kernels.PanelRows, to)
			if op.Only.Present() {
				start, end = needed(only, start, end)
			}
			x, y := input[start*in:end*in], output[start*out:end*out]
			if rows := end - start; rows >= fewRows {
				n.isa.Load(n.input(w, 0), x, rows)
				n.isa.Store(y, n.panel(w, rows), rows)
			} else if rows > 0 {
				n.rows(w, y, x, rows)
			}
		}
	}
	whole := byRows(count, n.cost, run)
	if count != kernels.PanelRows || count*n.cost < partCost {
		return whole
	}
	halves := byParts(count, count/2, run) // of one panel, as a rollout's step often is
	return func(w *worker) {
		if len(w.crew) > 0 {
			halves(w)
		} else {
			whole(w)
		}
	}
}

// needed trims the rows that are not marked from both ends of a range.
func needed(marks []int32, start, end int) (int, int) {
	first := slices.IndexFunc(marks[start:end], func(mark int32) bool { return mark != 0 })
	if first < 0 {
		return start, start
	}
	for marks[end-1] == 0 {
		end--
	}
	return start + first, end
}
