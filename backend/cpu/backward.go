package cpu

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// A pass's rows are cut into shards by their number alone. Each shard's gradient is summed apart, and they are then added
// in order, so the result is the same whether one worker did them all or each had its own.
const (
	minShardRows = 256
	maxShards    = 16
)

// pass takes rows back through a network, a panel at a time.
type pass struct {
	*network
	rows                    int
	gradient, inputGradient backend.Tensor
	add                     bool

	// begin gives the layers of n rows, with finite pad lanes, and the gradient by their output, with zero ones. It may add
	// to so many terms, whose totals report then gets.
	begin  func(w *worker, first, n int, terms []float64) (layers, dOutput kernels.Panel)
	report func(w *worker, totals []float64)
	terms  int

	shardRows, shards int
	slot              int // the first of its partials, when every shard has its own
}

// partial is one shard's share of a pass's results.
type partial struct {
	gradient []float32 // laid out as the parameters
	terms    []float64
}

func (c *compiler) backward(op backend.Backward) step {
	n := c.network(op.Of.Network)
	return c.passes(&pass{
		network: n, rows: op.OutputGradient.Len / n.outputs, gradient: op.Gradient, inputGradient: op.InputGradient, add: op.Add,
		begin: func(w *worker, first, count int, _ []float64) (layers, dOutput kernels.Panel) {
			dOutput = w.dOutput[:n.outputs]
			n.isa.Load(dOutput, w.floats(&op.OutputGradient)[first*n.outputs:], count)
			return n.kept(w, &op.Of.Kept, first), dOutput
		},
		report: func(*worker, []float64) {},
	})
}

// passes makes one job of them, so that the actor and the critic can take a core each.
func (c *compiler) passes(passes ...*pass) step {
	var owners []*pass // of each slot
	cost := 0
	for _, p := range passes {
		least := minShardRows
		switch {
		case p.gradient.Len == 0: // there is nothing to add up
			least = kernels.PanelRows
		case len(passes) == 1 && p.terms == 0 && p.cost*minShardRows >= 16*partCost: // no other pass keeps a second core busy
			least = minShardRows / 2
		}
		p.shardRows = max(least, roundUp(divideUp(p.rows, maxShards), kernels.PanelRows))
		p.shards, p.slot = divideUp(p.rows, p.shardRows), len(owners)
		owners = append(owners, slices.Repeat([]*pass{p}, p.shards)...)
		cost += 3 * p.rows * p.cost
		if c.needs.totals = max(c.needs.totals, p.terms); p.shards > 1 {
			c.needs.gradient = max(c.needs.gradient, p.gradient.Len)
		}
	}
	c.needs.alone, c.needs.shared = 1, max(c.needs.shared, len(owners))

	part := func(w *worker, slot int) {
		p := owners[slot]
		p.shard(w, slot-p.slot, &w.leader.partials[slot])
	}
	gatherShards := func(w *worker, i int) {
		p := passes[i]
		for shard := range p.shards {
			p.merge(w, shard, &w.leader.partials[p.slot+shard])
		}
		p.report(w, w.totals)
	}
	return func(w *worker) {
		w.rounding.forget()
		if len(w.helpers) == 0 || len(owners) == 1 || cost < 2*partCost {
			for _, p := range passes {
				p.alone(w)
			}
			return
		}
		w.split(len(owners), part)
		if len(owners) > len(passes) {
			w.split(len(passes), gatherShards)
			return
		}
		for i := range passes { // there is next to nothing to add
			gatherShards(w, i)
		}
	}
}

func (p *pass) alone(w *worker) {
	for shard := range p.shards {
		p.shard(w, shard, &w.partials[0])
		p.merge(w, shard, &w.partials[0])
	}
	p.report(w, w.totals)
}

// shard does one shard's rows. The first writes the gradient in its final place.
func (p *pass) shard(w *worker, shard int, to *partial) {
	gradient, accumulate := to.gradient, false
	if shard == 0 || p.gradient.Len == 0 {
		gradient, accumulate = w.floats(&p.gradient), p.add
	}
	clear(to.terms[:p.terms])
	parameters, end := w.floats(&p.parameters), min((shard+1)*p.shardRows, p.rows)
	products := p.backProducts(w, 1-min(p.inputGradient.Len, 1))
	for first := shard * p.shardRows; first < end && !w.cancelled(); first += kernels.PanelRows {
		n := min(kernels.PanelRows, end-first)
		layers, dy := p.begin(w, first, n, to.terms)
		for i := len(p.stages) - 1; i >= 0; i-- {
			s := &p.stages[i]
			s.toProduct(p.isa, dy, layers, parameters, gradient, accumulate, n)
			x := s.input(layers)
			if p.gradient.Len > 0 {
				products.weightGrad(s, gradient, x, dy, w.transpose, accumulate, n)
			}
			if i > 0 {
				products.inputGrad(s, x, dy, parameters, p.stages[i-1].activation, n)
			} else if p.inputGradient.Len > 0 {
				products.inputGrad(s, x, dy, parameters, kernels.Identity, n)
				p.storeInputGradient(w, x, first, n)
			}
			dy = x
		}
		accumulate = true
	}
}

func (p *pass) storeInputGradient(w *worker, dInput kernels.Panel, first, n int) {
	rows := w.floats(&p.inputGradient)[first*p.inputs:][:n*p.inputs]
	if !p.add {
		p.isa.Store(rows, dInput, n)
		return
	}
	more := flat(w.layers)[:len(rows)] // free, since this pass's layers were kept elsewhere
	p.isa.Store(more, dInput, n)
	p.isa.Add(rows, more)
}

// merge adds a shard's results to those of the shards before it.
func (p *pass) merge(w *worker, shard int, from *partial) {
	if shard == 0 {
		copy(w.totals, from.terms[:p.terms])
		return
	}
	for i, term := range from.terms[:p.terms] {
		w.totals[i] += term
	}
	if gradient := w.floats(&p.gradient); len(gradient) > 0 {
		for i := range p.stages {
			p.stages[i].addEntries(p.isa, gradient, from.gradient)
		}
	}
}
