package cuda

import (
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const (
	// thin is the number of rows under which a tile would be mostly padding.
	thin = 16
	// thinWork is how much dearer a multiply-add is outside a tile.
	thinWork = 8
	// readsInFlight is roughly how far along a sum a thread gets each time that it waits for memory.
	readsInFlight = 8
)

func (c *compiler) scratchRows(k abi.Chunks, width int) abi.Rows {
	return abi.Rows{Values: c.scratch(backend.Float32, k.Size*width), Width: width, Scratch: true}
}

// rowChunks cuts rows of the given width into whole blocks that hold at most about so many numbers.
func (c *compiler) rowChunks(total, width, floats int) abi.Chunks {
	return c.chunks(total, floats/width, abi.Threads)
}

// entries is a layer's weights and biases in a tensor that is laid out as the parameters.
func entries(t backend.Tensor, layer backend.Stage) (weights, biases backend.Tensor) {
	t = t.Reshape(1)
	return t.Slice(layer.Weight, layer.In*layer.Out), t.Slice(layer.Bias, layer.Out)
}

// flow is a network's input or a stage's output, with that stage's notes if it has any and they are kept.
type flow struct {
	abi.Rows
	notes abi.Rows
}

// layers takes a chunk from flows[0] through the network. Stage i writes flows[i+1].
func (c *compiler) layers(n backend.Network, k abi.Chunks, flows []flow, only backend.Tensor) {
	for i, layer := range n.Stages() {
		weights, biases := entries(n.Parameters, layer)
		args := abi.LayerArgs{Chunks: k, X: flows[i].Rows, Y: flows[i+1].Rows, Weights: weights, Biases: biases, Only: only, Activation: layer.Activation}
		if layer.Normalizes() {
			args.Activation = backend.Identity
		} else {
			args.Slopes = flows[i+1].notes
		}
		if c.product("layer", n.Precision, c.tiled(k.Size, layer.Out, 1), layer.In, args); layer.Normalizes() {
			finish := finishOf(n, layer, k, flows[i+1])
			finish.Only = only
			c.byTeams("finish", finish)
		}
	}
}

// hidden is all stages but the last.
func hidden(n backend.Network) []backend.Stage { return n.Stages()[:len(n.Stages())-1] }

func rowsOf(op backend.Forward) int { return op.Output.Len / op.Network.Outputs() }

func inputOf(op backend.Forward) flow {
	return flow{Rows: abi.Rows{Values: op.Input, Order: op.Rows, Width: op.Network.Inputs()}}
}

// keptFlows is the input, and each hidden layer's output and notes as they lie in Kept.
func keptFlows(op backend.Forward) []flow {
	flows, used := []flow{inputOf(op)}, 0
	take := func(width int) abi.Rows {
		values := op.Kept.Reshape(1).Slice(used, rowsOf(op)*width)
		used += values.Len
		return abi.Rows{Values: values, Width: width}
	}
	for _, layer := range hidden(op.Network) {
		flows = append(flows, flow{take(layer.Out), take(layer.Notes())})
	}
	return flows
}

func (c *compiler) forward(op backend.Forward) {
	n, widest := op.Network, 0
	for _, layer := range hidden(n) {
		widest = max(widest, layer.Out)
	}
	k := c.rowChunks(rowsOf(op), 2*max(widest, 1), c.forwardFloats/max(c.plan.Seeds, 1))

	flows := []flow{inputOf(op)}
	if op.Kept.Present() {
		flows = keptFlows(op)
	} else { // the hidden layers take turns with two buffers
		buffers := [2]abi.Rows{c.scratchRows(k, widest), c.scratchRows(k, widest)}
		for i, layer := range hidden(n) {
			buffers[i%2].Width = layer.Out
			flows = append(flows, flow{Rows: buffers[i%2]})
		}
	}
	flows = append(flows, flow{Rows: abi.Rows{Values: op.Output, Width: n.Outputs()}})
	c.eachChunk(k, func() { c.layers(n, k, flows, op.Only) })
}

func (c *compiler) backwardChunks(n backend.Network, rows int) abi.Chunks {
	widths := 0
	for _, layer := range n.Stages() {
		widths += layer.Out + layer.Notes()
	}
	return c.rowChunks(rows, widths, c.backwardFloats)
}

func (c *compiler) backward(op backend.Backward) {
	n := op.Of.Network
	k := c.backwardChunks(n, rowsOf(op.Of))
	c.eachChunk(k, func() {
		c.gradients(op, k, append(keptFlows(op.Of), flow{Rows: abi.Rows{Values: op.OutputGradient, Width: n.Outputs()}}))
	})
}

// gradients takes a chunk back through the network. The flows are those of layers, but end with the gradient by the outputs.
// Each hidden layer's output is replaced with its gradient.
func (c *compiler) gradients(op backend.Backward, k abi.Chunks, flows []flow) {
	n, stages := op.Of.Network, op.Of.Network.Stages()
	merge := &merger{compiler: c, MergeArgs: abi.MergeArgs{Chunks: k, Add: op.Add}, scratchStart: c.scratchEnd}
	defer merge.flush()
	for i, layer := range slices.Backward(stages) {
		if layer.Normalizes() {
			c.unfinish(op, finishOf(n, layer, k, flows[i+1]), merge)
		}
		if op.Gradient.Present() {
			dWeights, dBiases := entries(op.Gradient, layer)
			args := abi.WeightGradientArgs{Chunks: k, X: flows[i].Rows, Dy: flows[i+1].Rows, DWeights: dWeights, DBiases: dBiases, Add: op.Add}
			t := c.tiled(layer.In, layer.Out, k.Size/c.shardRows)
			c.product("weight_gradient", n.Precision, t, divideUp(k.Size, t.shards), merge.inShards(args, t.shards))
		}
		weights, _ := entries(n.Parameters, layer)
		args := abi.InputGradientArgs{Chunks: k, X: flows[i].Rows, Dy: flows[i+1].Rows, Weights: weights, Activation: backend.Identity}
		switch {
		case i > 0:
			if args.Activation = stages[i-1].Activation; !stages[i-1].Normalizes() {
				args.Slopes = flows[i].notes
			}
		case op.InputGradient.Present():
			args.X, args.Add = abi.Rows{Values: op.InputGradient, Width: layer.In}, op.Add
		default:
			return
		}
		c.product("input_gradient", n.Precision, c.tiled(k.Size, layer.In, 1), layer.Out, args)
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
