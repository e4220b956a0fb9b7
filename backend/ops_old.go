package backend

// Accumulate adds each of Values to its sum, and 1 to the count.
type Accumulate struct {
	Values Tensor // [n]
	Totals Tensor // Float64 [n+1]: the sums, then the count
}

// StopAbove makes the seed inactive if Limit > 0 and Value > Limit.
type StopAbove struct{ Value, Limit Tensor }

// CheckFinite makes the seed inactive if any of Values is NaN or infinite, and then writes Fault.
type CheckFinite struct {
	Values Tensor // [n]
	Code   int32
	Fault  Tensor // Int32 [2]: Code, and the index of the first such value
}

func (Accumulate) declare(*declaration)  {}
func (StopAbove) declare(*declaration)   {}
func (CheckFinite) declare(*declaration) {}

// OldBackward computes the gradient of a loss over a minibatch: the network's forward pass, the loss, and the backward
// pass. They are one operation because the activations between them belong in a backend's fastest memory, in the
// layout that suits it. Neighbouring Backward operations must not depend on each other: they may run at once.
type OldBackward struct {
	Network  Network
	Input    Tensor // [samples][inputs]
	Rows     Tensor // Int32 [n]: the minibatch, as indices of samples
	Loss     Loss
	Gradient Tensor // laid out as the parameters; the layers' entries are overwritten, and others keep their value
}

// GradientNorm writes the Euclidean norm of Gradient.
type GradientNorm struct {
	Gradient Tensor // [n]
	Norm     Tensor
}

// The constants of an Adam that is given none.
const (
	AdamBeta1   = 0.9
	AdamBeta2   = 0.999
	AdamEpsilon = 1e-5
)

func (OldBackward) declare(*declaration)  {}
func (GradientNorm) declare(*declaration) {}

// The kinds of reward corruption, as CorruptionSettings.Kind holds them.
const (
	CorruptUniform  = iota // adds Scale * (2u - 1)
	CorruptGaussian        // adds Scale * n
	CorruptFlip            // negates
	CorruptDrop            // zeroes
	CorruptSpike           // gives -Scale if u < 0.5, and otherwise Scale
)

// CorruptionSettings is the layout of Corrupt.Settings.
type CorruptionSettings struct {
	Kind               float32
	Probability, Slope float32 // at step t the probability is Probability + Slope * t, the product rounded first
	Scale              float32
	From, To           float32 // it acts at the steps in [From, To)
}

// Corrupt copies rewards and spoils some. Sample i is spoilt if key.Uniform(i, 0) is under its step's probability,
// with u = key.Uniform(i, 1) or n = key.Normal(i, 1).
type Corrupt struct {
	Envs            int
	Stream          Stream
	Settings        Tensor // a CorruptionSettings
	Clean, Reported Tensor // [steps][envs]
}

// Discount writes the discounted return so far, which reward normalisation tracks. At each step,
// Running = Running * Gamma + Reward is written to Returns, and is then zeroed if the episode ends.
type Discount struct {
	Rollout         EpisodeEnds
	Gamma           Tensor
	Reward, Returns Tensor // [steps][envs]
	Running         Tensor // state, [envs]
}

// Advantages is generalised advantage estimation. The value after a step is 0 if it terminated, FinalValue if it was
// truncated, and otherwise the next row of Value. The trace ends with the episode.
type Advantages struct {
	Rollout       EpisodeEnds
	Gamma, Lambda Tensor
	Reward        Tensor // [steps][envs]
	Value         Tensor // [steps+1][envs]
	FinalValue    Tensor // [steps][envs], read only where truncated
	Delta         Tensor // output [steps][envs]: the TD error, Reward + Gamma * (the value after) - Value
	Advantage     Tensor // output [steps][envs]
	Target        Tensor // output [steps][envs]: Advantage + Value
}

func (Corrupt) declare(*declaration)    {}
func (Discount) declare(*declaration)   {}
func (Advantages) declare(*declaration) {}
