package cuda

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
)

const (
	// tile is the kernels' kTile.
	tile = 64
	// thin is the size of a product's side under which a tile would be mostly padding.
	thin = 16
	// thinWork is how much dearer a multiply-add is outside a tile.
	thinWork = 8
	// readsInFlight is roughly how far along a product's depth a thread gets each time that it waits for memory.
	readsInFlight = 8
	// identity is the kernels' activation for a network's last layer.
	identity = -1
)

// rows is the kernels' Rows.
type rows struct {
	values, order backend.Tensor
	width         int
	scratch       bool
}

func (r rows) fields() fields { return fields{r.values, r.order, r.width, r.scratch} }

func (c *compiler) scratchRows(k chunks, width int) rows {
	return rows{values: c.scratch(backend.Float32, k.size*width), width: width, scratch: true}
}

// rowChunks cuts rows of the given width into whole blocks that hold about so many numbers.
func (c *compiler) rowChunks(total, width, floats int) chunks {
	return c.chunks(total, max(floats/width/blockThreads, 1)*blockThreads)
}

// product launches shards of a matrix product, each [height][depth] by [depth][width].
func (c *compiler) product(kernel string, shards, height, depth, width int, args ...any) {
	var l *launch
	if min(height, depth, width) < thin {
		results := shards * height * width
		l = c.threads(kernel+"_thin", results, args...)
		c.charge(l, results, depth*thinWork)
	} else {
		tiles := shards * divideUp(height, tile) * divideUp(width, tile)
		l = c.blocks(kernel+"_tiled", tiles, args...)
		c.charge(l, tiles, depth*tile*tile)
	}
	l.work += float64(depth/readsInFlight) * latencyWork
}

// entries is a layer's weights and biases in a tensor that is laid out as the parameters.
func entries(t backend.Tensor, layer backend.Layer) (weights, biases backend.Tensor) {
	return t.Slice(layer.Weight, layer.In*layer.Out), t.Slice(layer.Bias, layer.Out)
}

// layers takes a chunk from flow[0] through the network. Layer i writes flow[i+1].
func (c *compiler) layers(n backend.Network, k chunks, flow []rows, only backend.Tensor) {
	for i, layer := range n.Layers {
		activation := int(n.Activation)
		if i == len(n.Layers)-1 {
			activation = identity
		}
		weights, biases := entries(n.Parameters, layer)
		c.product("layer", 1, k.size, layer.In, layer.Out,
			k.fields(), flow[i].fields(), flow[i+1].fields(), weights, biases, only, activation)
	}
}

func (c *compiler) forward(op backend.Forward) {
	n := op.Network
	hidden, widest := n.Layers[:len(n.Layers)-1], 0
	for _, layer := range hidden {
		widest = max(widest, layer.Out)
	}
	k := c.rowChunks(op.Input.Len/n.Inputs(), 2*max(widest, 1), c.forwardFloats/max(c.plan.Seeds, 1))

	// The hidden layers take turns with two buffers.
	buffers := [2]rows{c.scratchRows(k, widest), c.scratchRows(k, widest)}
	flow := []rows{{values: op.Input, width: n.Inputs()}}
	for i, layer := range hidden {
		buffers[i%2].width = layer.Out
		flow = append(flow, buffers[i%2])
	}
	flow = append(flow, rows{values: op.Output, width: n.Outputs()})
	c.eachChunk(k, func() { c.layers(n, k, flow, op.Only) })
}

// backward keeps every layer's output on the way forward, and replaces each with its gradient on the way back.
func (c *compiler) backward(op backend.Backward) {
	n, widths := op.Network, 0
	for _, layer := range n.Layers {
		widths += layer.Out
	}
	k := c.rowChunks(op.Rows.Len, widths, c.backwardFloats)
	flow := []rows{{values: op.Input, order: op.Rows, width: n.Inputs()}}
	for _, layer := range n.Layers {
		flow = append(flow, c.scratchRows(k, layer.Out))
	}

	loss := c.loss(op.Loss)
	columns := loss.means.Len + loss.logStdGradient.Len
	sums := c.scratch(backend.Float64, divideUp(op.Rows.Len, blockThreads)*columns)
	minibatch := fields{k.fields(), op.Rows, flow[len(n.Layers)].values, loss.weight, columns, sums}

	c.eachChunk(k, func() {
		c.layers(n, k, flow, backend.Tensor{})
		c.blocks(loss.kernel, divideUp(k.size, blockThreads), minibatch, loss.args)
		for i := len(n.Layers) - 1; i >= 0; i-- {
			layer, x, dy := n.Layers[i], flow[i].fields(), flow[i+1].fields()
			c.weightGradient(layer, op.Gradient, k, x, dy)
			if i > 0 {
				weights, _ := entries(n.Parameters, layer)
				c.product("input_gradient", 1, k.size, layer.Out, layer.In, k.fields(), x, dy, weights, int(n.Activation))
			}
		}
	})
	c.threads("report_loss", columns, minibatch, loss.means, loss.logStdGradient)
}

func (c *compiler) weightGradient(layer backend.Layer, gradient backend.Tensor, k chunks, x, dy fields) {
	tiles := divideUp(layer.In, tile) * divideUp(layer.Out, tile)
	shards, size := max(min(k.size/c.shardRows, c.busyBlocks/tiles), 1), (layer.In+1)*layer.Out
	var partials backend.Tensor
	if shards > 1 {
		defer func(end int) { c.scratchEnd = end }(c.scratchEnd) // the next layer reuses the memory
		partials = c.scratch(backend.Float32, shards*size)
	}
	dWeights, dBiases := entries(gradient, layer)
	args := fields{k.fields(), x, dy, dWeights, dBiases, shards, partials}
	c.product("weight_gradient", shards, layer.In, divideUp(k.size, shards), layer.Out, args)
	if shards > 1 {
		c.charge(c.threads("merge_shards", size, args), partials.Len, elementWork)
	}
}

// loss is a backend.Loss as its kernel takes it. The args follow the kernels' Minibatch.
type loss struct {
	kernel                        string
	args                          fields
	weight, means, logStdGradient backend.Tensor
}

func (c *compiler) loss(l backend.Loss) loss {
	switch l := l.(type) {
	case backend.PolicyLoss:
		return loss{
			kernel: "policy_loss",
			args:   fields{c.head(l.Head), l.Action, l.OldLogProb, l.Advantage, l.Moments, l.ClipRange, l.EntropyWeight},
			weight: l.Weight, means: l.Stats, logStdGradient: l.LogStdGradient,
		}
	case backend.ValueLoss:
		return loss{
			kernel: "value_loss",
			args:   fields{l.Target, l.OldValue, l.ClipRange, l.Coefficient, l.Pessimistic, l.Tolerance},
			weight: l.Weight, means: l.Loss,
		}
	default:
		c.err = fmt.Errorf("cuda: unknown loss %T", l)
		return loss{}
	}
}

// head adds the kernels' Segments to the table, and returns their Head.
func (c *compiler) head(h backend.Head) fields {
	start := len(c.table)
	var output, action, logStd int
	for _, s := range h.Segments {
		gaussian := s.Distribution == backend.Gaussian
		c.table = fields{gaussian, s.Size, output, action, logStd}.appendTo(c.table)
		output += s.Size
		if gaussian {
			action, logStd = action+s.Size, logStd+s.Size
		} else {
			action++
		}
	}
	return fields{start, len(h.Segments), output, action, h.LogStd, h.Mask}
}
