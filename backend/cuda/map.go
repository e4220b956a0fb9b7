package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// mapRows launches a thread for each row.
func (c *compiler) mapRows(op backend.Map) {
	h := &hook{name: tracedHook}
	l := c.threads("map", op.Rows, c.call(h, op))
	l.stitching = stitching{h}
	c.chargeTraced(l, op, op.Rows)
	if op.Function.Cost() > linkCost {
		c.spread(l)
	}
}

// chargeTraced adds the work of so many rows of a Map for each seed.
func (c *compiler) chargeTraced(l *launch, op backend.Map, rows int) {
	cost := op.Function.Cost()
	l.work += float64(cost) * serialWork
	c.charge(l, rows, cost)
}

// spread gives a launch of few threads, each with a long way to go, a block for each warp.
func (c *compiler) spread(l *launch) {
	if l.grid.Blocks < c.walkBlocks {
		l.grid.Blocks, l.grid.Threads = divideUp(c.plan.Seeds*l.share, abi.Warp), abi.Warp
	}
}
