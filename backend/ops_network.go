package backend

// Forward applies a network to rows. A row's result has the same bytes whatever rows are around it, and equals what a
// Minibatch computes for it.
type Forward struct {
	Network Network
	Input   Tensor // [samples][inputs]
	Rows    Tensor // optional, Int32 [rows]: the samples to take, instead of all
	Output  Tensor // [rows][outputs]
	Only    Tensor // optional, Int32 [rows]: where it is 0 the output is not needed, and may hold anything
	// Kept is optional, [Network.Kept(rows)], and does not go with Only. It gets what Backward needs, in the backend's own layout.
	Kept Tensor
}

// Backward takes a gradient back through the pass that Of last made, whose operands must still be as they were. It uses up
// Of.Kept. Either of its results may be left out.
type Backward struct {
	Of             Forward
	OutputGradient Tensor // [rows][outputs]
	Gradient       Tensor // laid out as the parameters; entries that belong to no layer keep their value
	InputGradient  Tensor // [rows][inputs]
	Add            bool   // to what the results hold, instead of replacing that
}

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

// AdamConstants is the layout of Adam.Constants.
type AdamConstants struct{ Beta1, Beta2, Epsilon float64 }

// The constants of an Adam that is given none.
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
	Constants                          Tensor // an AdamConstants
}

func (Forward) isOp()      {}
func (OldBackward) isOp()  {}
func (Backward) isOp()     {}
func (GradientNorm) isOp() {}
func (Adam) isOp()         {}
