package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// thin is the size of a product's side under which a tile would be mostly padding.
	thin = 16
	// thinWork is how much dearer a multiply-add is outside a tile.
	thinWork = 8
	// readsInFlight is roughly how far along a product's depth a thread gets each time that it waits for memory.
	readsInFlight = 8
)

func (c *compiler) scratchRows(k abi.Chunks, width int) abi.Rows {
	return abi.Rows{Values: c.scratch(backend.Float32, k.Size*width), Width: width, Scratch: true}
}

// rowChunks cuts rows of the given width into whole blocks that hold at most about so many numbers.
func (c *compiler) rowChunks(total, width, floats int) abi.Chunks {
	return c.chunks(total, floats/width, abi.Threads)
}

// product launches shards of a matrix product, each [height][depth] by [depth][width].
func (c *compiler) product(kernel string, shards, height, depth, width int, args any) {
	var l *launch
	if min(height, depth, width) < thin {
		results := shards * height * width
		l = c.threads(kernel+"_thin", results, args)
		c.charge(l, results, depth*thinWork)
	} else {
		tiles := shards * divideUp(height, abi.Tile) * divideUp(width, abi.Tile)
		l = c.blocks(kernel+"_tiled", tiles, args)
		c.charge(l, tiles, depth*abi.Tile*abi.Tile)
	}
	l.work += float64(depth/readsInFlight) * latencyWork
}

// entries is a layer's weights and biases in a tensor that is laid out as the parameters.
func entries(t backend.Tensor, layer backend.Stage) (weights, biases backend.Tensor) {
	return t.Slice(layer.Weight, layer.In*layer.Out), t.Slice(layer.Bias, layer.Out)
}

// layers takes a chunk from flow[0] through the network. Layer i writes flow[i+1].
func (c *compiler) layers(n backend.Network, k abi.Chunks, flow []abi.Rows, only backend.Tensor) {
	for i, layer := range n.Stages() {
		weights, biases := entries(n.Parameters, layer)
		c.product("layer", 1, k.Size, layer.In, layer.Out, abi.LayerArgs{
			Chunks: k, X: flow[i], Y: flow[i+1], Weights: weights, Biases: biases, Only: only, Activation: layer.Activation,
		})
	}
}

func (c *compiler) forward(op backend.Forward) {
	n := op.Network
	hidden, widest := n.Stages()[:len(n.Stages())-1], 0
	for _, layer := range hidden {
		widest = max(widest, layer.Out)
	}
	k := c.rowChunks(op.Input.Len/n.Inputs(), 2*max(widest, 1), c.forwardFloats/max(c.plan.Seeds, 1))

	// The hidden layers take turns with two buffers.
	buffers := [2]abi.Rows{c.scratchRows(k, widest), c.scratchRows(k, widest)}
	flow := []abi.Rows{{Values: op.Input, Width: n.Inputs()}}
	for i, layer := range hidden {
		buffers[i%2].Width = layer.Out
		flow = append(flow, buffers[i%2])
	}
	flow = append(flow, abi.Rows{Values: op.Output, Width: n.Outputs()})
	c.eachChunk(k, func() { c.layers(n, k, flow, op.Only) })
}

// backward keeps every layer's output on the way forward, and replaces each with its gradient on the way back.
func (c *compiler) backward(op backend.OldBackward) {
	n, widths := op.Network, 0
	for _, layer := range n.Stages() {
		widths += layer.Out
	}
	k := c.rowChunks(op.Rows.Len, widths, c.backwardFloats)
	flow := []abi.Rows{{Values: op.Input, Order: op.Rows, Width: n.Inputs()}}
	for _, layer := range n.Stages() {
		flow = append(flow, c.scratchRows(k, layer.Out))
	}

	weight, report := weightAndReport(op.Loss)
	columns := report.Columns()
	minibatch := abi.Minibatch{
		Chunks: k, Rows: op.Rows, Outputs: flow[len(n.Stages())].Values, Weight: weight, Columns: columns,
		Sums: c.scratch(backend.Float64, divideUp(op.Rows.Len, abi.Threads)*columns),
	}

	c.eachChunk(k, func() {
		c.layers(n, k, flow, backend.Tensor{})
		c.loss(op.Loss, minibatch)
		for i := len(n.Stages()) - 1; i >= 0; i-- {
			layer, x, dy := n.Stages()[i], flow[i], flow[i+1]
			c.weightGradient(layer, op.Gradient, k, x, dy)
			if i > 0 {
				weights, _ := entries(n.Parameters, layer)
				c.product("input_gradient", 1, k.Size, layer.Out, layer.In,
					abi.InputGradientArgs{Chunks: k, X: x, Dy: dy, Weights: weights, Activation: n.Stages()[i-1].Activation})
			}
		}
	})
	c.threads("report_loss", columns, abi.ReportLossArgs{Minibatch: minibatch, Report: report})
}

func (c *compiler) weightGradient(layer backend.Stage, gradient backend.Tensor, k abi.Chunks, x, dy abi.Rows) {
	tiles := divideUp(layer.In, abi.Tile) * divideUp(layer.Out, abi.Tile)
	shards, size := max(min(k.Size/c.shardRows, c.busyBlocks/tiles), 1), (layer.In+1)*layer.Out
	var partials backend.Tensor
	if shards > 1 {
		defer func(end int) { c.scratchEnd = end }(c.scratchEnd) // the next layer reuses the memory
		partials = c.scratch(backend.Float32, shards*size)
	}
	dWeights, dBiases := entries(gradient, layer)
	args := abi.WeightGradientArgs{Chunks: k, X: x, Dy: dy, DWeights: dWeights, DBiases: dBiases, Shards: shards, Partials: partials}
	c.product("weight_gradient", shards, layer.In, divideUp(k.Size, shards), layer.Out, args)
	if shards > 1 {
		c.charge(c.threads("merge_shards", size, args), partials.Len, elementWork)
	}
}

func (c *compiler) adam(op backend.Adam) {
	step := c.scratch(backend.Float32, 3) // the kernels' AdamStep
	c.threads("adam_begin", 1, abi.AdamBeginArgs{
		Steps: op.Steps, LearningRate: op.LearningRate, Norm: op.Norm, MaxNorm: op.MaxNorm, Step: step,
	})
	l := c.blocks("adam", divideUp(op.Parameters.Len, abi.AdamEntries*abi.Threads), abi.AdamArgs{
		Parameters: op.Parameters, Gradient: op.Gradient, Mean: op.Mean, Square: op.Square, Step: step,
	})
	c.charge(l, op.Parameters.Len, elementWork)
}
