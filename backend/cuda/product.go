package cuda

import (
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// tensorCores is the first capability that multiplies bfloat16.
const tensorCores = 80

// tiling is how a matrix product is spread over blocks. It depends on the product's shape alone.
type tiling struct {
	size                      string // in the kernel's name
	side, ring, tiles, shards int
}

// tiled lays out [height][width] results, whose sums may be cut into at most so many shards. A large tile reads half as much
// for each result, but would be mostly padding in a thin matrix, and leave the card idle with a small one.
func (l *limits) tiled(height, width, shards int) tiling {
	count := func(side int) int { return divideUp(height, side) * divideUp(width, side) }
	t := tiling{size: "small", side: abi.SmallTile, ring: abi.SmallRing}
	if min(height, width) > abi.SmallTile && count(abi.LargeTile)*max(shards, 1) >= l.largeTiles {
		t = tiling{size: "large", side: abi.LargeTile, ring: abi.LargeRing}
	}
	t.tiles = count(t.side)
	t.shards = max(min(shards, l.busyBlocks*abi.SmallTile/t.side/t.tiles), 1)
	return t
}

// product launches a matrix product whose sums have so many terms in each shard.
func (c *compiler) product(name string, precision backend.Precision, t tiling, depth int, args any) {
	kernel := name + "_" + t.size
	if precision == backend.BFloat16 {
		kernel += "_bf16"
		if c.capability < tensorCores {
			c.err = fmt.Errorf(`cuda: %w: network.precision = "bf16" needs a card of compute capability 8.0 or later, and this one has %d.%d: `+
				`use "float32", or --backend=cpu`, errors.ErrUnsupported, c.capability/10, c.capability%10)
		}
	}
	l := c.blocks(kernel, t.shards*t.tiles, args)
	l.grid.Threads, l.grid.SharedBytes = 2*t.side, t.ring*t.side*abi.SliceLineBytes
	c.charge(l, t.shards*t.tiles, depth*t.side*t.side)
	l.work += float64(depth/abi.Slice) * latencyWork
}

// merger gathers the gradients of a backward pass that are cut into shards, so that one launch adds up many.
type merger struct {
	*compiler
	abi.MergeArgs
	scratchStart, count int
}

// inShards gives a gradient room for its shards' sums. Its kernel must be launched before the merger is used again.
func (m *merger) inShards(args abi.WeightGradientArgs, shards int) abi.WeightGradientArgs {
	if args.Shards = shards; shards == 1 {
		return args
	}
	if m.count == len(m.Sums) {
		m.flush()
	}
	args.Partials = m.scratch(backend.Float32, shards*(args.DWeights.Len+args.DBiases.Len))
	m.Sums[m.count] = abi.PartialSums{DWeights: args.DWeights, DBiases: args.DBiases, Partials: args.Partials, Shards: shards}
	m.count++
	return args
}

// flush adds up what has been gathered, and frees its memory.
func (m *merger) flush() {
	var entries, terms int
	for _, s := range m.Sums {
		entries, terms = entries+s.DWeights.Len+s.DBiases.Len, terms+s.Partials.Len
	}
	m.charge(m.threads("merge_shards", entries, m.MergeArgs), terms, elementWork)
	m.Sums, m.count, m.scratchEnd = [abi.MaxSums]abi.PartialSums{}, 0, m.scratchStart
}
