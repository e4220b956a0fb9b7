package cuda

import "github.com/rltrain/rltrain/backend"

// The sizes of the kernels' Pass, PolicyLoss and ValueLoss.
const passWords, policyLossWords, valueLossWords = 105, 36, 24

// pass is a Backward whose network fits in shared memory.
type pass struct {
	backend.Backward
	resident       *resident
	policy         bool
	columns        int // that its loss adds up
	outputs, terms int // in shared memory
}

func (c *compiler) pass(op backend.Op) (p pass, ok bool) {
	if p.Backward, ok = op.(backend.Backward); !ok {
		return p, false
	}
	switch loss := p.Loss.(type) {
	case backend.PolicyLoss:
		p.policy, p.columns = true, loss.Stats.Len+loss.LogStdGradient.Len
	case backend.ValueLoss:
		p.columns = loss.Loss.Len
	default:
		return p, false
	}
	p.resident = newResident(p.Network, tileRows)
	p.outputs, p.terms = p.resident.reserve(tileRows/quad*(p.Network.Outputs()|1)), p.resident.lines(p.columns)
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
	k := c.chunks(passes[0].Rows.Len, c.minibatchRows)
	shardRows := divideUp(max(c.shardRows, divideUp(k.size, c.minibatchShards)), tileRows) * tileRows
	shards := divideUp(k.size, shardRows)

	var all, policy, value fields
	var sharedBytes, entries, results int
	for _, p := range passes {
		loss := c.loss(p.Loss)
		if p.policy {
			policy = loss.args
		} else {
			value = loss.args
		}
		var partials backend.Tensor
		if shards > 1 {
			partials = c.scratch(backend.Float32, shards*p.resident.entries)
		}
		all = append(all, p.resident.fields(), p.Input, p.Rows, loss.weight, p.Gradient, loss.means, loss.logStdGradient,
			p.outputs, p.terms, p.resident.entries, partials, c.scratch(backend.Float64, shards*p.columns))
		sharedBytes = max(sharedBytes, p.resident.bytes())
		entries += p.resident.entries
		results += p.resident.entries + p.columns
	}
	args := fields{
		k.fields(), shards, shardRows, passes[0].policy,
		all.padded(2 * passWords), policy.padded(policyLossWords), value.padded(valueLossWords),
	}

	c.eachChunk(k, func() {
		const products = 3 // a layer, and its two gradients
		l := c.blocks("minibatch", len(passes)*shards, args)
		l.grid.SharedBytes = sharedBytes
		c.charge(l, k.size, products*entries)
	})
	if shards > 1 {
		c.charge(c.threads("minibatch_merge", results, args), shards*results, elementWork)
	}
}
