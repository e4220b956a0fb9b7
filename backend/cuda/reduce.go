package cuda

import (
	"cmp"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

func reduceArgs(op backend.Reduce, parts int) abi.ReduceArgs {
	rows := cmp.Or(op.Rows.Len, op.Values.Rows())
	return abi.ReduceArgs{
		Kind: op.Kind, Values: op.Values, Order: op.Rows, Out: op.Out, Doubles: op.Out.Type == backend.Float64,
		Rows: rows, Width: op.Values.Width(), Parts: parts, PartRows: divideUp(rows, parts),
	}
}

func (c *compiler) reduce(op backend.Reduce) {
	parts := c.parts(op.Values.Rows())
	if op.Rows.Present() {
		parts = c.gatheredParts(op.Rows.Len)
	}
	args := reduceArgs(op, parts)
	rows, width := args.Rows, args.Width
	if rows <= c.thinRows || width > c.wideColumns {
		l := c.threads("reduce_thin", width, args)
		l.work += float64(2*rows/readsInFlight) * latencyWork
		c.charge(l, rows*width, elementWork)
		return
	}
	if parts > 1 {
		args.Partials = c.scratch(backend.Float64, 2*parts*width)
	}
	c.charge(c.blocks("reduce", parts*width, args), rows*width, elementWork)
	if parts > 1 {
		c.blocks("reduce_merge", width, args)
	}
}
