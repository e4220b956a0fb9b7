package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// pass is a Backward whose network fits in shared memory.
type pass struct {
	backend.OldBackward
	resident       *resident
	policy         bool
	weight         backend.Tensor
	report         abi.Report
	outputs, terms int // in shared memory
}

func (c *compiler) pass(op backend.Op) (p pass, ok bool) {
	if p.OldBackward, ok = op.(backend.OldBackward); !ok {
		return p, false
	}
	switch p.Loss.(type) {
	case backend.PolicyLoss:
		p.policy = true
	case backend.ValueLoss:
	default:
		return p, false
	}
	p.weight, p.report = weightAndReport(p.Loss)
	p.resident = newResident(p.Network, abi.TileRows)
	p.outputs, p.terms = p.resident.reserve(abi.TileRows/abi.Quad*(p.Network.Outputs()|1)), p.resident.lines(p.report.Columns())
	return p, p.Rows.Present() && c.fits(p.resident)
}

// minibatch fuses a Backward at the start of ops, and with a policy's the value's after it. It returns how many it took.
func (c *compiler) minibatch(ops []backend.Op) int {
	first, ok := c.pass(ops[0])
	if !ok {
		return 0
	}
	passes := []pass{first}
	if first.policy && len(ops) > 1 {
		if second, ok := c.pass(ops[1]); ok && !second.policy && second.Rows.Len == first.Rows.Len {
			passes = append(passes, second)
		}
	}
	c.launchPasses(passes)
	return len(passes)
}

func (c *compiler) launchPasses(passes []pass) {
	k := c.chunks(passes[0].Rows.Len, c.minibatchRows, abi.TileRows)
	shardRows := roundUp(max(c.shardRows, divideUp(k.Size, c.minibatchShards)), abi.TileRows)
	shards := divideUp(k.Size, shardRows)

	args := abi.MinibatchArgs{Chunks: k, Shards: shards, ShardRows: shardRows, PolicyFirst: passes[0].policy}
	var sharedBytes, entries, results int
	for i, p := range passes {
		switch loss := p.Loss.(type) {
		case backend.PolicyLoss:
			args.Policy = c.policyLoss(loss)
		case backend.ValueLoss:
			args.Value = loss
		}
		args.Passes[i] = abi.Pass{
			Network: p.resident.args(), Input: p.Input, Rows: p.Rows, Weight: p.weight, Gradient: p.Gradient, Report: p.report,
			Outputs: p.outputs, Terms: p.terms, Entries: p.resident.entries, Sums: c.scratch(backend.Float64, shards*p.report.Columns()),
		}
		if shards > 1 {
			args.Passes[i].Partials = c.scratch(backend.Float32, shards*p.resident.entries)
		}
		sharedBytes = max(sharedBytes, p.resident.bytes())
		entries += p.resident.entries
		results += p.resident.entries + p.report.Columns()
	}

	c.eachChunk(k, func() {
		const products = 3 // a layer, and its two gradients
		l := c.blocks("minibatch", len(passes)*shards, args)
		l.grid.SharedBytes = sharedBytes
		c.charge(l, k.Size, products*entries)
	})
	if shards > 1 {
		c.charge(c.threads("minibatch_merge", results, args), shards*results, elementWork)
	}
}
