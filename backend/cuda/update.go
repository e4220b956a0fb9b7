package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// loneWork is how many times longer work takes on one multiprocessor than its measure says.
	loneWork = 16
	// adamWork is a step of one parameter that is in shared memory.
	adamWork = 16
)

// wholeUpdate runs a loop of minibatches in the kernel update, and reports whether it could. Only the loop's shape and the
// card decide that. The number of seeds decides how it is cut into launches, which affects no result.
func (c *compiler) wholeUpdate(op backend.Repeat) bool {
	loop, ok := updateLoopOf(op, c.updateRows)
	if c.unfused || !ok {
		return false
	}
	memory, ok := c.layOutUpdate(loop)
	if !ok || !loop.keepsOffOptimizer(memory) {
		return false
	}

	u := updateCompiler{
		compiler: c, loop: loop, memory: memory,
		maps: &hook{name: beforeHook, loop: loop.inner.Counter}, losses: &hook{name: tracedHook, loop: loop.inner.Counter, shared: backend.LossArguments},
	}
	args, table := abi.UpdateArgs{Outer: loop.outer.Counter, Inner: loop.inner.Counter, InnerTimes: loop.inner.Times}, len(c.table)
	u.add(loop.before, loop.inner.Times)
	args.Body = len(u.words)
	u.add(loop.inner.Body, 1)
	args.After = len(u.words)
	u.add(loop.after, loop.inner.Times)
	if args.End = copy(args.Words[:], u.words); args.End < len(u.words) {
		c.table = c.table[:table]
		return false
	}
	args.Networks, args.Optimizer = memory.networks, c.residentOptimizer(memory)

	args.Turns = c.chunks(loop.outer.Times*loop.inner.Times, int(c.updateWork/u.turnWork), 1)
	c.eachChunk(args.Turns, func() {
		l := c.blocks("update", 1, args)
		l.stitching, l.grid.SharedBytes = stitching{u.maps, u.losses}, memory.quads*quadBytes
		l.work += float64(args.Turns.Size) * u.turnWork
	})
	c.minibatches.add(true)
	c.wholeUpdates++
	return true
}

// updateCompiler writes a loop's operations as the kernel's words.
type updateCompiler struct {
	*compiler
	loop         *updateLoop
	memory       *updateMemory
	maps, losses *hook
	words        []int64
	turnWork     float64 // of a turn of the inner loop, on average
}

// add takes operations that run once in so many turns.
func (u *updateCompiler) add(ops []backend.Op, every int) {
	link := func(kind, share, work int, args ...any) {
		var words []int64
		for _, part := range args {
			words = abi.Append(words, part)
		}
		u.words = append(append(u.words, int64(kind|len(words)<<8|share<<16)), words...)
		u.turnWork += (latencyWork + float64(u.plan.Seeds+loneWork)*float64(work)) / float64(every)
	}
	for _, op := range ops {
		switch op := op.(type) {
		case backend.Copy:
			words := min(op.From.Bytes(), op.To.Bytes()) / wordBytes
			link(abi.CopyLink, words, words*elementWork, op)
		case backend.Clear:
			link(abi.ClearLink, op.Tensor.Bytes()/wordBytes, op.Tensor.Len*elementWork, op)
		case backend.Shuffle:
			link(abi.ShuffleLink, op.Order.Len, op.Order.Len*elementWork, op)
		case backend.Map:
			link(u.mapLink(op), op.Rows, divideUp(op.Rows, abi.Warp)*abi.Threads*op.Function.Cost(), u.call(u.maps, op))
		case backend.Reduce:
			if args := reduceArgs(op, 1); u.loop.isNorm(op) {
				link(abi.NormLink, 0, op.Values.Len)
			} else {
				link(abi.ReduceLink, args.Width, args.Rows*args.Width*elementWork, args)
			}
		case backend.Minibatch:
			for passes := range slices.Chunk(op.Passes, u.memory.crews(op)) {
				args, work := u.passes(passes)
				link(abi.PassLink, len(passes), work, args...)
			}
		case backend.Adam:
			link(abi.AdamLink, 0, op.Parameters.Len*adamWork)
		}
	}
}

// mapLink spares the kernel from reading the gates after a Map that cannot close one.
func (u *updateCompiler) mapLink(op backend.Map) int {
	_, written := operandsOf(op)
	if anyOverlap(written, append(u.gates.Flags[:], u.plan.Active)...) {
		return abi.GateLink
	}
	return abi.MapLink
}

func (u *updateCompiler) passes(passes []backend.Pass) (all []any, work int) {
	for _, p := range passes {
		r, totals := u.memory.pass(p)
		args := abi.UpdatePass{
			Network: u.loop.networkOf(p), Input: p.Input, Rows: p.Rows, Means: p.Means, Sums: p.Sums, SumsEntry: -1, Loss: u.call(u.losses, r.Loss),
			OutputGradient: r.lines[backend.LossOutputGradient], Terms: r.lines[backend.LossSumTerms] - p.Means.Len*r.resident.pitch, Totals: totals,
		}
		if within(p.Sums, p.Gradient) {
			args.SumsEntry = u.memory.entries[indexIn(p.Sums, p.Gradient)]
		}
		const products = 3 // a layer, and its two gradients
		all, work = append(all, args), work+roundUp(p.Rows.Len, abi.TileRows)*(products*r.resident.entries+abi.Quad*p.Loss.Function.Cost())
	}
	return all, work
}
