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
	Slopes                Rows // optional: gets those of ELU or SiLU
	Weights, Biases, Only backend.Tensor
	Activation            backend.Activation
}

// InputGradientArgs takes Dy back through a layer, and through the activation that made X. The result replaces X.
type InputGradientArgs struct {
	Chunks     Chunks
	X, Dy      Rows
	Slopes     Rows // the activation's, if they were noted
	Weights    backend.Tensor
	Activation backend.Activation
	Add        bool // to X instead, which then holds a gradient too
}

// WeightGradientArgs cuts a chunk's rows into shards, so that a small layer still fills the card.
type WeightGradientArgs struct {
	Chunks            Chunks
	X, Dy             Rows
	DWeights, DBiases backend.Tensor
	Add               bool // to what they hold
	Shards            int
	Partials          backend.Tensor // [shards][the weights, then the biases]; absent if there is one shard
}

// PartialSums is a gradient that was cut into shards.
type PartialSums struct {
	DWeights, DBiases, Partials backend.Tensor
	Shards                      int
}

// MergeArgs adds up the shards of several gradients, with a thread for each of their entries.
type MergeArgs struct {
	Chunks Chunks
	Add    bool
	Sums   [MaxSums]PartialSums
}

// FinishArgs is what follows a stage's product in Y, in place: its normalisation and its activation, or the way back through them.
type FinishArgs struct {
	Chunks           Chunks
	Stage            backend.Stage
	Parameters, Only backend.Tensor
	Y, Notes         Rows // a forward pass may do without the notes
}

// NormGradientArgs has the gains' gradient in the place of the weights', and takes its rows from Of.
type NormGradientArgs struct {
	WeightGradientArgs
	Of FinishArgs
}

// Report is where the sums of a loss's terms go. Its columns are first those of the Means, and then those of the Sums.
type Report struct {
	Means, Sums backend.Tensor
	Samples     int
	Lines       backend.Tensor // Float64 [blocks][columns]: what each block has added up
}

// LossArgs is a loss that is not fused.
type LossArgs struct {
	Chunks              Chunks // a whole number of blocks, unless there is only one chunk
	Loss                Call
	MeanTerms, SumTerms backend.Tensor // of the chunk's rows
	Report              Report
}

// ResidentLayer adds the offsets in shared memory, in quads, of a layer's weights, its biases, its input, its output and its notes.
// There, both sides of the weights are padded with zeros to whole quads.
type ResidentLayer struct {
	backend.Stage
	Weights, Biases, X, Y int
	Notes                 int // 0 if there are none
	Stride                int // the quads from one input's weights to the next's
	Entry                 int // where its parameters start in a partial gradient
}

// ResidentNetwork is a network that stays in a block's shared memory.
type ResidentNetwork struct {
	Parameters backend.Tensor
	Depth      int
	Layers     [MaxLayers]ResidentLayer
}

// ForwardArgs is a fused backend.Forward.
type ForwardArgs struct {
	Chunks                     Chunks
	BlockRows, Pitch           int
	Network                    ResidentNetwork
	Input, Order, Output, Only backend.Tensor
}

// Pass is a fused backend.Pass.
type Pass struct {
	Network               ResidentNetwork
	Input, Rows, Gradient backend.Tensor
	Loss                  Call
	Report                Report
	OutputGradient, Terms int            // the lines in shared memory that the loss writes
	Entries               int            // the network's parameters
	Held                  int            // the layer whose weights' gradient stays in registers from tile to tile
	Partials              backend.Tensor // [shards][each layer's weights, its biases, and any norm's gains and biases]; absent if there is one shard
}

// MinibatchArgs is one or two passes over as many rows.
type MinibatchArgs struct {
	Chunks Chunks
	Shards int // of a chunk. No shard of the first chunk is empty
	Passes [2]Pass
}

// ShardsArgs adds up what the shards of a Pass have left.
type ShardsArgs struct {
	Partials, Gradient backend.Tensor
	Report             Report
	Entries            int
	Lanes              int // 1 or MergeLanes
	// Runs is a place in Frame.Table. It has two words for each run of entries that lie together in the gradient too: where
	// the run ends, and how much further on it lies there.
	Runs int
}

// AdamBeginArgs works out what all parameters share in a step, and leaves it in Step as the kernels' AdamStep.
type AdamBeginArgs struct{ Steps, LearningRate, Norm, MaxNorm, Constants, Step backend.Tensor }

// AdamArgs takes that step.
type AdamArgs struct {
	Parameters, Gradient, Mean, Square, Step backend.Tensor
	Advance                                  AdvanceArgs // if the launch ends a turn of a loop
}
