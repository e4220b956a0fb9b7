package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// network is a backend.Network bound to the kernels. It works on layers: one panel that holds the input, then each
// stage's output, and then their notes.
type network struct {
	isa                       kernels.ISA
	precision                 backend.Precision
	parameters                backend.Tensor
	stages                    []stage
	inputs, outputs, features int
	cost                      int // multiply-adds for one row
}

func (c *compiler) network(from backend.Network) *network {
	n := &network{isa: c.isa, parameters: from.Parameters, inputs: from.Inputs(), outputs: from.Outputs(), features: from.Inputs()}
	for _, s := range from.Stages() {
		bound := newStage(s)
		bound.start = n.features - s.In
		n.stages = append(n.stages, bound)
		n.features += s.Out
		n.cost += s.In * s.Out
	}
	for i := range n.stages {
		n.stages[i].notesStart = n.features
		n.features += n.stages[i].Notes()
	}
	if n.precision = from.Precision; n.precision == backend.BFloat16 {
		weights := 0
		for i, s := range n.stages {
			n.stages[i].roundedStart = weights
			weights += kernels.RoundedLen(s.In, s.Out)
			c.needs.operands = max(c.needs.operands, kernels.BFloat16Features(s.In, s.Out))
		}
		c.needs.weights = max(c.needs.weights, weights)
	}
	c.needs.layers, c.needs.outputs = max(c.needs.layers, n.features), max(c.needs.outputs, n.outputs)
	return n
}

// kept is the layers of the panel that starts at a row, in a Forward's Kept.
func (n *network) kept(w *worker, t *backend.Tensor, first int) kernels.Panel {
	return asPanel(w.floats(t)[first*n.features:][:kernels.PanelRows*n.features])
}

// panel takes the input at the start of layers through the network, and returns the output.
func (n *network) panel(w *worker, layers kernels.Panel, rows int, noting bool) kernels.Panel {
	parameters, p := w.floats(&n.parameters), n.forwardProducts(w)
	for i := range n.stages {
		n.stages[i].panel(p, layers, parameters, rows, noting)
	}
	return n.stages[len(n.stages)-1].output(layers)
}

// rows takes a few rows through the network as they lie.
func (n *network) rows(w *worker, output, x []float32, rows int) {
	parameters, p := w.floats(&n.parameters), n.forwardProducts(w)
	for i := range n.stages {
		s, y := &n.stages[i], output
		if i < len(n.stages)-1 {
			y = flat(s.output(w.layers))[:rows*s.Out]
		}
		s.rows(p, y, x, parameters, rows)
		x = y
	}
}
