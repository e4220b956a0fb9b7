package cuda

import (
	"slices"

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
	t = t.Reshape(1)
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

// hidden is all stages but the last.
func hidden(n backend.Network) []backend.Stage { return n.Stages()[:len(n.Stages())-1] }

func rowsOf(op backend.Forward) int { return op.Output.Len / op.Network.Outputs() }

func inputOf(op backend.Forward) abi.Rows {
	return abi.Rows{Values: op.Input, Order: op.Rows, Width: op.Network.Inputs()}
}

// keptFlow is the input, and each hidden layer's output as it lies in Kept.
func keptFlow(op backend.Forward) []abi.Rows {
	flow, kept, used := []abi.Rows{inputOf(op)}, op.Kept.Reshape(1), 0
	for _, layer := range hidden(op.Network) {
		flow = append(flow, abi.Rows{Values: kept.Slice(used, rowsOf(op)*layer.Out), Width: layer.Out})
		used += rowsOf(op) * layer.Out
	}
	return flow
}

func (c *compiler) forward(op backend.Forward) {
	n, widest := op.Network, 0
	for _, layer := range hidden(n) {
		widest = max(widest, layer.Out)
	}
	k := c.rowChunks(rowsOf(op), 2*max(widest, 1), c.forwardFloats/max(c.plan.Seeds, 1))

	flow := []abi.Rows{inputOf(op)}
	if op.Kept.Present() {
		flow = keptFlow(op)
	} else { // the hidden layers take turns with two buffers
		buffers := [2]abi.Rows{c.scratchRows(k, widest), c.scratchRows(k, widest)}
		for i, layer := range hidden(n) {
			buffers[i%2].Width = layer.Out
			flow = append(flow, buffers[i%2])
		}
	}
	flow = append(flow, abi.Rows{Values: op.Output, Width: n.Outputs()})
	c.eachChunk(k, func() { c.layers(n, k, flow, op.Only) })
}

func (c *compiler) backwardChunks(n backend.Network, rows int) abi.Chunks {
	widths := 0
	for _, layer := range n.Stages() {
		widths += layer.Out
	}
	return c.rowChunks(rows, widths, c.backwardFloats)
}

func (c *compiler) backward(op backend.Backward) {
	n := op.Of.Network
	k := c.backwardChunks(n, rowsOf(op.Of))
	c.eachChunk(k, func() {
		c.gradients(op, k, append(keptFlow(op.Of), abi.Rows{Values: op.OutputGradient, Width: n.Outputs()}))
	})
}

// gradients takes a chunk back through the network. The flow is that of layers, but ends with the gradient by the outputs.
// Each hidden layer's output is replaced with its gradient.
func (c *compiler) gradients(op backend.Backward, k abi.Chunks, flow []abi.Rows) {
	stages := op.Of.Network.Stages()
	for i, layer := range slices.Backward(stages) {
		if op.Gradient.Present() {
			c.weightGradient(layer, op, k, flow[i], flow[i+1])
		}
		weights, _ := entries(op.Of.Network.Parameters, layer)
		args := abi.InputGradientArgs{Chunks: k, X: flow[i], Dy: flow[i+1], Weights: weights, Activation: backend.Identity}
		switch {
		case i > 0:
			args.Activation = stages[i-1].Activation
		case op.InputGradient.Present():
			args.X, args.Add = abi.Rows{Values: op.InputGradient, Width: layer.In}, op.Add
		default:
			return
		}
		c.product("input_gradient", 1, k.Size, layer.Out, layer.In, args)
	}
}

func (c *compiler) weightGradient(layer backend.Stage, op backend.Backward, k abi.Chunks, x, dy abi.Rows) {
	tiles := divideUp(layer.In, abi.Tile) * divideUp(layer.Out, abi.Tile)
	shards, size := max(min(k.Size/c.shardRows, c.busyBlocks/tiles), 1), (layer.In+1)*layer.Out
	var partials backend.Tensor
	if shards > 1 {
		defer func(end int) { c.scratchEnd = end }(c.scratchEnd) // the next layer reuses the memory
		partials = c.scratch(backend.Float32, shards*size)
	}
	dWeights, dBiases := entries(op.Gradient, layer)
	args := abi.WeightGradientArgs{Chunks: k, X: x, Dy: dy, DWeights: dWeights, DBiases: dBiases, Add: op.Add, Shards: shards, Partials: partials}
	c.product("weight_gradient", shards, layer.In, divideUp(k.Size, shards), layer.Out, args)
	if shards > 1 {
		c.charge(c.threads("merge_shards", size, args), partials.Len, elementWork)
	}
}

func (c *compiler) adam(op backend.Adam) {
	step := c.scratch(backend.Float32, 7) // the kernels' AdamStep
	c.threads("adam_begin", 1, abi.AdamBeginArgs{
		Steps: op.Steps, LearningRate: op.LearningRate, Norm: op.Norm, MaxNorm: op.MaxNorm, Constants: op.Constants, Step: step,
	})
	l := c.blocks("adam", divideUp(op.Parameters.Len, abi.AdamEntries*abi.Threads), abi.AdamArgs{
		Parameters: op.Parameters, Gradient: op.Gradient, Mean: op.Mean, Square: op.Square, Step: step,
	})
	c.charge(l, op.Parameters.Len, elementWork)
}
