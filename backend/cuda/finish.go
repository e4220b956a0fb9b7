package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// finishOf describes what follows a stage's product. Only a stage that normalises needs it.
func finishOf(n backend.Network, layer backend.Stage, k abi.Chunks, y flow) abi.FinishArgs {
	return abi.FinishArgs{Chunks: k, Stage: layer, Parameters: n.Parameters, Y: y.Rows, Notes: y.notes}
}

// byTeams launches a kernel that has a team of threads for each row of a chunk.
func (c *compiler) byTeams(kernel string, args abi.FinishArgs) {
	l := c.blocks(kernel, divideUp(args.Chunks.Size*abi.Team, abi.Threads), args)
	c.charge(l, args.Chunks.Size, args.Stage.Notes()*elementWork)
}

// unfinish turns the gradient by a stage's output into that by its product, and finds those of its normalisation on the way.
func (c *compiler) unfinish(op backend.Backward, of abi.FinishArgs, merge *merger) {
	if norm := of.Stage.Norm; op.Gradient.Present() {
		gradient := op.Gradient.Reshape(1)
		sums := abi.WeightGradientArgs{
			Chunks: of.Chunks, DWeights: gradient.Slice(norm.Gain, norm.Width), DBiases: gradient.Slice(norm.Bias, norm.Width), Add: op.Add,
		}
		shards := max(min(of.Chunks.Size/c.shardRows, c.busyBlocks/divideUp(norm.Width, abi.Threads)), 1)
		l := c.threads("norm_gradient", shards*norm.Width, abi.NormGradientArgs{WeightGradientArgs: merge.inShards(sums, shards), Of: of})
		c.charge(l, of.Chunks.Size, norm.Width*elementWork)
	}
	c.byTeams("unfinish", of)
}
