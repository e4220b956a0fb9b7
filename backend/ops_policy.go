package backend

// Distribution is the kind of a segment.
type Distribution int32

// The distributions.
const (
	Categorical Distribution = iota // Size logits give one action column, the index as a float
	Gaussian                        // Size means give Size action columns
)

// Segment is a run of a policy network's outputs that describes one distribution.
type Segment struct {
	Distribution Distribution
	Size         int
}

// Head reads a network's outputs as independent distributions. Their log-probabilities and entropies add up.
type Head struct {
	Segments []Segment
	LogStd   Tensor // one for each Gaussian column, in order; absent if there is none
	// Mask is optional, and has a row of the outputs' width for each row of a Sample, or each sample of a PolicyLoss. A
	// class at 0 has probability 0, whatever its logit: it is never taken, adds no entropy and gets no gradient. Each
	// categorical segment must allow a class, and if it allows only one, that one is certain whatever its logit. A
	// Gaussian's entries are not read.
	Mask Tensor
}

// Outputs is the width of the network's output.
func (h Head) Outputs() int {
	n := 0
	for _, s := range h.Segments {
		n += s.Size
	}
	return n
}

// Actions is the number of action columns.
func (h Head) Actions() int {
	n := 0
	for _, s := range h.Segments {
		if s.Distribution == Gaussian {
			n += s.Size
		} else {
			n++
		}
	}
	return n
}

// Sample draws actions. Row r and action column c use the stream's position (Step * rows + r, c): a Gaussian is
// mean + exp(LogStd) * key.Normal, and a categorical is the first class whose cumulative probability exceeds
// key.Uniform, or else the last that is allowed. Whatever the outputs hold, a categorical action is an allowed class.
type Sample struct {
	Head      Head
	Output    Tensor // [rows][outputs], from the policy network
	Greedy    bool   // take the mean, and the first of the likeliest classes, instead
	Stream    Stream
	Step      Counter
	Low, High Tensor // [actions]
	Action    Tensor // [rows][actions], as drawn
	LogProb   Tensor // [rows], of Action
	Control   Tensor // [rows][actions]: Action clipped to [Low, High], for the environment
}

// Loss is what Backward differentiates. Its per-sample operands are indexed as Backward's Input is.
type Loss interface{ isLoss() }

// PolicyLoss is PPO's clipped surrogate with an entropy bonus. With r = exp(log p(Action) - OldLogProb):
//
//	mean(-Weight * min(A r, A clip(r, 1 - ClipRange, 1 + ClipRange))) - EntropyWeight * mean(entropy)
type PolicyLoss struct {
	Head       Head
	Action     Tensor // [samples][actions]
	OldLogProb Tensor // [samples]
	Advantage  Tensor // [samples]
	// Moments is optional, Float64 [2]: the minibatch's advantages' Moments. With it and n > 1 rows,
	// A = (Advantage - mean) / (sqrt(variance * n / (n - 1)) + 1e-8).
	Moments                  Tensor
	Weight                   Tensor // optional, [samples]
	ClipRange, EntropyWeight Tensor
	LogStdGradient           Tensor // output, as Head.LogStd
	Stats                    Tensor // output, a PolicyStats
}

// PolicyStats is the layout of PolicyLoss.Stats: means over the minibatch.
type PolicyStats struct {
	Loss         float32 // the first term alone
	Entropy      float32
	KL           float32 // r - 1 - log r
	ClipFraction float32 // |r - 1| > ClipRange
}

// ValueLoss is Coefficient * mean(Weight * e) for a network with the one output v. The clipped value is
// c = OldValue + clip(v - OldValue, -ClipRange, ClipRange), or v where ClipRange is 0. Where Pessimistic is 0,
// e = (c - Target)²; otherwise e = max((v - Target)², (c - Target)²) / 2.
type ValueLoss struct {
	Target, OldValue       Tensor // [samples]
	Weight                 Tensor // optional, [samples]
	ClipRange, Coefficient Tensor
	Pessimistic            Tensor // Int32
	// Tolerance is optional. Unless it is 0, Weight is divided by 1 + ((v - Target) / Tolerance)², which the gradient takes
	// for a constant. That is the gradient of Cauchy's loss, in which outliers count for little.
	Tolerance Tensor
	Loss      Tensor // output: mean(Weight * e)
}

func (Sample) declare(*declaration) {}
func (PolicyLoss) isLoss()          {}
func (ValueLoss) isLoss()           {}
