package cuda

import "github.com/rltrain/rltrain/backend"

// forwardTiles is the most tiles that a block of a fused Forward takes, for each time that it loads the network.
const forwardTiles = 8

// wholeForward takes rows through all layers in one launch, and reports whether the network fits. How it is cut
// affects no result.
func (c *compiler) wholeForward(op backend.Forward) bool {
	rows := op.Input.Len / op.Network.Inputs()
	network := newResident(op.Network, min(rows, tileRows))
	if !c.fits(network) {
		return false
	}
	k := c.chunks(rows, max(int(c.forwardWork)/network.entries/max(c.plan.Seeds, 1), tileRows))
	blockRows := tileRows * min(max(c.plan.Seeds*divideUp(k.size, tileRows)/c.busyBlocks, 1), forwardTiles)
	c.eachChunk(k, func() {
		l := c.blocks("forward", divideUp(k.size, blockRows),
			k.fields(), blockRows, network.pitch, network.fields(), op.Input, op.Output, op.Only)
		l.grid.SharedBytes = network.bytes()
		c.charge(l, k.size, network.entries)
	})
	return true
}
