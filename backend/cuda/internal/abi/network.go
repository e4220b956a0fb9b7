package abi

import "github.com/rltrain/rltrain/backend"

// Rows says where a chunk's rows lie: in scratch memory that holds that chunk alone, or in a tensor of all the rows,
// which may be taken in a given order.
type Rows struct {
	Values, Order backend.Tensor
	Width         int
	Scratch       bool
}

// LayerArgs is Y = Activation(X Weights + Biases).
type LayerArgs struct {
	Chunks                Chunks
	X, Y                  Rows
	Weights, Biases, Only backend.Tensor
	Activation            backend.Activation
}

// InputGradientArgs takes Dy back through a layer, and through the activation that made X. The result replaces X.
type InputGradientArgs struct {
	Chunks     Chunks
	X, Dy      Rows
	Weights    backend.Tensor
	Activation backend.Activation
}

// WeightGradientArgs cuts a chunk's rows into shards, so that a small layer still fills the card.
type WeightGradientArgs struct {
	Chunks            Chunks
	X, Dy             Rows
	DWeights, DBiases backend.Tensor
	Shards            int
	Partials          backend.Tensor // [shards][the weights, then the biases]; absent if there is one shard
}

// Minibatch is what both unfused losses take.
type Minibatch struct {
	Chunks                Chunks // a whole number of blocks, unless there is only one chunk
	Rows, Outputs, Weight backend.Tensor
	Columns               int
	Sums                  backend.Tensor // Float64 [blocks][columns]
}

// Report is where a loss's columns go: first the statistics, then the gradient by Head.LogStd.
type Report struct{ Means, LogStdGradient backend.Tensor }

// Columns is how many sums the loss has.
func (r Report) Columns() int { return r.Means.Len + r.LogStdGradient.Len }

// PolicyLoss is the inputs of a backend.PolicyLoss.
type PolicyLoss struct {
	Head                                                             Head
	Action, OldLogProb, Advantage, Moments, ClipRange, EntropyWeight backend.Tensor
}

// PolicyLossArgs is the unfused policy loss.
type PolicyLossArgs struct {
	Minibatch Minibatch
	Loss      PolicyLoss
}

// ValueLossArgs is the unfused value loss.
type ValueLossArgs struct {
	Minibatch Minibatch
	Loss      backend.ValueLoss
}

// ReportLossArgs adds up the sums that a loss's blocks have left.
type ReportLossArgs struct {
	Minibatch Minibatch
	Report    Report
}

// ResidentLayer adds the offsets in shared memory, in quads, of a layer's weights, its biases, its input and its output.
// There, both sides of the weights are padded with zeros to whole quads.
type ResidentLayer struct {
	backend.Dense
	Weights, Biases, X, Y int
}

// ResidentNetwork is a network that stays in a block's shared memory.
type ResidentNetwork struct {
	Parameters backend.Tensor
	Activation backend.Activation
	Depth      int
	Layers     [MaxLayers]ResidentLayer
}

// ForwardArgs is a fused backend.Forward.
type ForwardArgs struct {
	Chunks              Chunks
	BlockRows, Pitch    int
	Network             ResidentNetwork
	Input, Output, Only backend.Tensor
}

// Pass is one fused backend.OldBackward.
type Pass struct {
	Network                       ResidentNetwork
	Input, Rows, Weight, Gradient backend.Tensor
	Report                        Report
	Outputs, Terms                int            // in shared memory: the outputs row by row, and the loss's columns
	Entries                       int            // the network's weights and biases
	Partials                      backend.Tensor // [shards][each layer's weights, then its biases]; absent if there is one shard
	Sums                          backend.Tensor // Float64 [shards][columns]
}

// MinibatchArgs is the passes of an actor, a critic or both.
type MinibatchArgs struct {
	Chunks            Chunks
	Shards, ShardRows int  // of a chunk. No shard of the first chunk is empty
	PolicyFirst       bool // whether the first pass has the policy's loss. Any other has the value's
	Passes            [2]Pass
	Policy            PolicyLoss
	Value             backend.ValueLoss
}

// AdamBeginArgs works out what all parameters share in a step, and leaves it in Step as the kernels' AdamStep.
type AdamBeginArgs struct{ Steps, LearningRate, Norm, MaxNorm, Step backend.Tensor }

// AdamArgs takes that step.
type AdamArgs struct{ Parameters, Gradient, Mean, Square, Step backend.Tensor }
