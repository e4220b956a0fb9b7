package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/kernels/trace"
)

// residentPass is a pass laid out in shared memory. Its loss has all its operands.
type residentPass struct {
	backend.Pass
	resident *resident
	lines    [backend.LossArguments]int // of the loss's first arguments
}

// residentPass lays a pass out from the given quad on, without padding if it must, and reports whether it fits.
func (l *limits) residentPass(p backend.Pass, first int) (residentPass, bool) {
	r := newResidentPass(p, first, true)
	if !l.fits(r.resident) {
		r = newResidentPass(p, first, false)
	}
	return r, l.fits(r.resident)
}

func newResidentPass(p backend.Pass, first int, padding bool) residentPass {
	r := residentPass{Pass: p, resident: newResident(p.Network, abi.TileRows, first, padding)}
	r.resident.keepNotes()
	r.Loss.Operands = slices.Clone(p.Loss.Operands)
	for i, argument := range p.Loss.Function.Arguments[:backend.LossArguments] {
		if r.lines[i] = r.resident.output; i != backend.LossOutput {
			r.lines[i] = r.resident.reserve(argument.Len * r.resident.pitch)
		}
		// The kernel gives the hook the row's own place in a line.
		r.Loss.Function = r.Loss.Function.WithLayout(i, trace.Layout{Element: r.resident.pitch * abi.Quad})
		r.Loss.Operands[i] = backend.Tensor{Offset: r.lines[i] * quadBytes}
	}
	return r
}

// minibatch fuses the passes that fit, two to a launch where they have as many rows. It reports whether all fit.
func (c *compiler) minibatch(op backend.Minibatch) (fused bool) {
	var fitting []residentPass
	for _, p := range op.Passes {
		if r, fits := c.residentPass(p, 0); !c.unfused && fits {
			fitting = append(fitting, r)
		} else {
			c.unfusedPass(p)
		}
	}
	for rest := fitting; len(rest) > 0; {
		n := 1
		if len(rest) > 1 && rest[0].Rows.Len == rest[1].Rows.Len {
			n = 2
		}
		c.fusedPasses(rest[:n])
		rest = rest[n:]
	}
	return len(fitting) == len(op.Passes)
}

// report reserves so many lines for the sums of a loss's terms.
func (c *compiler) report(p backend.Pass, lines int) abi.Report {
	return abi.Report{Means: p.Means, Sums: p.Sums, Samples: p.Rows.Len, Lines: c.scratch(backend.Float64, lines*columns(p))}
}

func columns(p backend.Pass) int { return p.Means.Len + p.Sums.Len }

// passArgs adds a pass's loss to a hook, and reserves so many lines for its report.
func (c *compiler) passArgs(p residentPass, losses *hook, lines int) abi.Pass {
	return abi.Pass{
		Network: p.resident.args(), Input: p.Input, Rows: p.Rows, Gradient: p.Gradient, Entries: p.resident.entries, Held: p.resident.heldLayer(),
		Loss: c.call(losses, p.Loss), Report: c.report(p.Pass, lines), OutputGradient: p.lines[backend.LossOutputGradient],
		Terms: p.lines[backend.LossSumTerms] - p.Means.Len*p.resident.pitch, // the means' lines, if they are wanted, come just before
	}
}

func (c *compiler) fusedPasses(passes []residentPass) {
	c.freeScratch()
	k := c.chunks(passes[0].Rows.Len, c.minibatchRows, abi.TileRows)
	shards := min(divideUp(k.Size, roundUp(c.shardRows, abi.TileRows)), c.minibatchShards)

	args := abi.MinibatchArgs{Chunks: k, Shards: shards}
	losses := &hook{name: tracedHook, shared: backend.LossArguments}
	var threads, sharedBytes, entries int
	for i, p := range passes {
		args.Passes[i] = c.passArgs(p, losses, shards)
		if shards > 1 {
			args.Passes[i].Partials = c.scratch(backend.Float32, shards*p.resident.entries)
		}
		threads, sharedBytes = max(threads, c.crew(p.resident)), max(sharedBytes, p.resident.bytes())
		entries += p.resident.entries
	}

	c.eachChunk(k, func() {
		const products = 3 // a layer, and its two gradients
		l := c.blocks("minibatch", len(passes)*shards, args)
		l.stitching, l.grid.Threads, l.grid.SharedBytes = stitching{losses}, threads, sharedBytes
		c.charge(l, k.Size, products*entries)
	})
	if shards > 1 {
		for _, p := range args.Passes[:len(passes)] {
			c.mergeShards(p, shards)
		}
	}
}

// mergeShards emits what can only be a chain's head.
func (c *compiler) mergeShards(p abi.Pass, shards int) {
	args := abi.ShardsArgs{Partials: p.Partials, Gradient: p.Gradient, Report: p.Report, Entries: p.Entries, Lanes: 1, Runs: len(c.table)}
	if shards > c.serialShards {
		args.Lanes = abi.MergeLanes
	}
	end := 0
	for _, l := range p.Network.Layers[:p.Network.Depth] {
		for _, run := range []struct{ place, len int }{{l.Weight, l.In * l.Out}, {l.Bias, l.Out}, {l.Norm.Gain, l.Norm.Width}, {l.Norm.Bias, l.Norm.Width}} {
			if run.len > 0 {
				c.table, end = append(c.table, int64(end+run.len), int64(run.place-end)), end+run.len
			}
		}
	}
	results := p.Entries + p.Report.Means.Len + p.Report.Sums.Len
	c.charge(c.blocks("minibatch_merge", divideUp(results*args.Lanes, abi.Threads), args), shards*results, elementWork)
}

// unfusedPass is what Pass.Unfused says, but a chunk of rows at a time, which bounds its scratch memory.
func (c *compiler) unfusedPass(p backend.Pass) {
	c.freeScratch()
	n, k := p.Network, c.backwardChunks(p.Network, p.Rows.Len)
	loss := p.Loss
	loss.Operands = slices.Clone(loss.Operands)
	var provided [backend.LossArguments]abi.Rows
	for i, argument := range loss.Function.Arguments[:backend.LossArguments] {
		provided[i] = c.scratchRows(k, argument.Len)
		// Rows are numbered through the whole minibatch, so each chunk finds its scratch by a step back.
		t := provided[i].Values
		t.Counter, t.Step = k.Counter, -t.Bytes()
		loss.Operands[i] = t
	}
	flows := []flow{{Rows: abi.Rows{Values: p.Input, Order: p.Rows, Width: n.Inputs()}}}
	for _, layer := range hidden(n) {
		flows = append(flows, flow{c.scratchRows(k, layer.Out), c.scratchRows(k, layer.Notes())})
	}

	h := &hook{name: tracedHook}
	args := abi.LossArgs{
		Chunks: k, Loss: c.call(h, loss), Report: c.report(p, divideUp(p.Rows.Len, abi.Threads)),
		MeanTerms: provided[backend.LossMeanTerms].Values, SumTerms: provided[backend.LossSumTerms].Values,
	}
	c.eachChunk(k, func() {
		c.layers(n, k, append(flows, flow{Rows: provided[backend.LossOutput]}), backend.Tensor{})
		l := c.blocks("loss", divideUp(k.Size, abi.Threads), args)
		l.stitching = stitching{h}
		c.chargeTraced(l, loss, k.Size)
		c.gradients(backend.Backward{Of: backend.Forward{Network: n}, Gradient: p.Gradient}, k, append(flows, flow{Rows: provided[backend.LossOutputGradient]}))
	})
	c.blocks("report_loss", columns(p), args.Report)
}
