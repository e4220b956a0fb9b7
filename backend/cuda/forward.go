package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// forwardTiles is the most tiles that a block of a fused Forward takes, for each time that it loads the network.
const forwardTiles = 8

// wholeForward takes rows through all layers in one launch, and reports whether the network fits. How it is cut
// affects no result.
func (c *compiler) wholeForward(op backend.Forward) bool {
	rows := rowsOf(op)
	network, fits := c.forwardOnly(op.Network, rows)
	if c.unfused || op.Kept.Present() || !fits {
		return false
	}
	k := c.chunks(rows, int(c.forwardWork)/network.entries/max(c.plan.Seeds, 1), abi.TileRows)
	blockRows := abi.TileRows * min(max(c.plan.Seeds*divideUp(k.Size, abi.TileRows)/c.busyBlocks, 1), forwardTiles)
	c.eachChunk(k, func() {
		l := c.blocks("forward", divideUp(k.Size, blockRows), abi.ForwardArgs{
			Chunks: k, BlockRows: blockRows, Pitch: network.pitch, Network: network.args(),
			Input: op.Input, Order: op.Rows, Output: op.Output, Only: op.Only,
		})
		l.grid.Threads, l.grid.SharedBytes = c.crew(network), network.bytes()
		c.charge(l, k.Size, network.entries)
	})
	return true
}
