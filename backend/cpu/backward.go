package cpu

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// A minibatch is cut into shards by its size alone. Each shard's gradient is summed apart, and they are then added in
// order, so the result is the same whether one worker did them all or each had its own.
const (
	minShardRows = 256
	maxShards    = 16
)

// partial is one shard's share of a Backward operation's results.
type partial struct {
	// gradient is laid out as the parameters, followed by Head.LogStd.
	gradient []float32
	sums     lossSums
}

// backward is one Backward operation.
type backward struct {
	backend.OldBackward
	*network
	loss              loss
	shardRows, shards int
	slot              int // the first of its partials, when every shard has its own
}

// backward compiles neighbouring operations as one job, so that the actor and the critic can take a core each.
func (c *compiler) backward(ops []backend.OldBackward) step {
	var group, owners []*backward
	cost := 0
	for _, op := range ops {
		rows := op.Rows.Len
		b := &backward{OldBackward: op, network: c.network(op.Network), loss: c.loss(op), slot: len(owners)}
		b.shardRows = max(minShardRows, panels((rows+maxShards-1)/maxShards)*kernels.PanelRows)
		b.shards = (rows + b.shardRows - 1) / b.shardRows
		group, owners = append(group, b), append(owners, slices.Repeat([]*backward{b}, b.shards)...)
		cost += 3 * rows * b.cost
		c.needs.gradient = max(c.needs.gradient, op.Gradient.Len+b.Outputs())
	}
	c.needs.alone, c.needs.shared = 1, max(c.needs.shared, len(owners))

	part := func(w *worker, slot int) {
		b := owners[slot]
		b.shard(w, slot-b.slot, &w.leader.partials[slot])
	}
	gatherShards := func(w *worker, i int) {
		b, sums := group[i], lossSums{}
		for shard := range b.shards {
			b.merge(w, shard, &w.leader.partials[b.slot+shard], &sums)
		}
		b.loss.report(w, sums)
	}
	return func(w *worker) {
		if len(w.crew) == 0 || len(owners) == 1 || cost < 2*partCost {
			for _, b := range group {
				b.alone(w)
			}
			return
		}
		w.split(len(owners), part)
		if len(owners) > len(group) {
			w.split(len(group), gatherShards)
			return
		}
		for i := range group { // there is next to nothing to add
			gatherShards(w, i)
		}
	}
}

func (b *backward) alone(w *worker) {
	var sums lossSums
	for shard := range b.shards {
		b.shard(w, shard, &w.partials[0])
		b.merge(w, shard, &w.partials[0], &sums)
	}
	b.loss.report(w, sums)
}

func (c *compiler) loss(op backend.OldBackward) loss {
	switch l := op.Loss.(type) {
	case backend.PolicyLoss:
		return &policyLoss{PolicyLoss: l, head: c.head(l.Head), rows: op.Rows.Len}
	case backend.ValueLoss:
		return &valueLoss{ValueLoss: l, isa: c.isa, rows: op.Rows.Len}
	default:
		c.err = fmt.Errorf("cpu: unknown loss %T", l)
		return nil
	}
}

// shard takes its rows forward and back a panel at a time. The first writes the layers' gradient in its final place.
func (b *backward) shard(w *worker, shard int, p *partial) {
	gradient, dLogStd := p.gradient, p.gradient[b.Gradient.Len:][:b.Outputs()]
	if shard == 0 {
		gradient = w.floats(&b.Gradient)
	}
	clear(dLogStd)
	p.sums = lossSums{}

	order := w.ints(&b.Rows)
	order = order[shard*b.shardRows : min((shard+1)*b.shardRows, len(order))]
	parameters := w.floats(&b.Parameters)
	for first := 0; first < len(order) && !w.cancelled(); first += kernels.PanelRows {
		rows := order[first:min(first+kernels.PanelRows, len(order))]
		b.isa.Gather(b.input(w, 0), w.floats(&b.Input), rows)
		output := b.panel(w, kernels.Padded(len(rows))) // pad lanes too, since they must be finite

		dy := w.dOutput[:len(output)]
		b.loss.differentiate(w, dy, output, rows, dLogStd, &p.sums)
		for i := len(b.stages) - 1; i >= 0; i-- {
			layer, x := b.stages[i], b.input(w, i)
			dWeights, dBiases := entries(gradient, layer)
			b.isa.DenseWeightGrad(dWeights, dBiases, x, dy, w.transpose, first > 0, len(rows))
			if i > 0 {
				weights, _ := entries(parameters, layer)
				b.isa.DenseInputGrad(x, dy, weights, b.hidden, len(rows))
				dy = x
			}
		}
	}
}

// merge adds a shard's results to those of the shards before it.
func (b *backward) merge(w *worker, shard int, p *partial, sums *lossSums) {
	sums.add(p.sums)
	dLogStd := b.loss.logStdGradient(w)
	share := p.gradient[b.Gradient.Len:][:len(dLogStd)]
	if shard == 0 {
		copy(dLogStd, share)
		return
	}
	b.isa.Add(dLogStd, share)
	gradient := w.floats(&b.Gradient)
	for _, layer := range b.stages {
		weights, biases := entries(gradient, layer)
		moreWeights, moreBiases := entries(p.gradient, layer)
		b.isa.Add(weights, moreWeights)
		b.isa.Add(biases, moreBiases)
	}
}
