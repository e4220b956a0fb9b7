package backend

// Activation is the function after every layer of a network but the last.
type Activation int32

// The activations.
const (
	Tanh Activation = iota
	ReLU
)

// Layer is a dense layer, y = x W + b. Weight and Bias are the indices in the network's parameters at which
// W [In][Out] and b [Out] start.
type Layer struct{ In, Out, Weight, Bias int }

// Network is a multi-layer perceptron of one layer or more.
type Network struct {
	Layers     []Layer
	Activation Activation
	Parameters Tensor
}

// Inputs is the width of the network's input.
func (n Network) Inputs() int { return n.Layers[0].In }

// Outputs is the width of the network's output.
func (n Network) Outputs() int { return n.Layers[len(n.Layers)-1].Out }

// Forward applies a network to rows. A row's result has the same bytes whatever rows are around it, and equals what
// Backward computes for it.
type Forward struct {
	Network Network
	Input   Tensor // [rows][inputs]
	Output  Tensor // [rows][outputs]
	Only    Tensor // optional, Int32 [rows]: where it is 0 the output is not needed, and may hold anything
}

// Backward computes the gradient of a loss over a minibatch: the network's forward pass, the loss, and the backward
// pass. They are one operation because the activations between them belong in a backend's fastest memory, in the
// layout that suits it. Neighbouring Backward operations must not depend on each other: they may run at once.
type Backward struct {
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

// Adam's constants. Epsilon is Stable-Baselines3's.
const (
	AdamBeta1   = 0.9
	AdamBeta2   = 0.999
	AdamEpsilon = 1e-5
)

// Adam clips the gradient and takes a step, as PyTorch does. Moments under 1e-30 in size may be flushed to zero.
//
//	g = Gradient * min(1, MaxNorm / (Norm + 1e-6)); Steps += 1
//	Mean = beta1 Mean + (1 - beta1) g; Square = beta2 Square + (1 - beta2) g²
//	Parameters -= LearningRate / (1 - beta1^Steps) * Mean / (sqrt(Square / (1 - beta2^Steps)) + epsilon)
type Adam struct {
	Parameters, Gradient, Mean, Square Tensor // [n]
	Steps                              Tensor // Float64
	LearningRate, Norm, MaxNorm        Tensor
}

func (Forward) isOp()      {}
func (Backward) isOp()     {}
func (GradientNorm) isOp() {}
func (Adam) isOp()         {}
