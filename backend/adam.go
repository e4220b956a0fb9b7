package backend

// AdamConstants is the layout of Adam.Constants.
type AdamConstants struct{ Beta1, Beta2, Epsilon float64 }

// Adam clips the gradient and takes a step, as PyTorch does. Moments under 1e-30 in size may be flushed to zero.
// A MaxNorm of infinity clips nothing.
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

func (op Adam) declare(d *declaration) {
	n := max(op.Parameters.Len, 1)
	d.writes("Parameters", op.Parameters, Float32, n)
	d.reads("Gradient", op.Gradient, Float32, n)
	d.writes("Mean", op.Mean, Float32, n)
	d.writes("Square", op.Square, Float32, n)
	d.writes("Steps", op.Steps, Float64, 1)
	d.reads("LearningRate", op.LearningRate, Float32, 1)
	d.reads("Norm", op.Norm, Float32, 1)
	d.reads("MaxNorm", op.MaxNorm, Float32, 1)
	d.reads("Constants", op.Constants, Float64, float64sIn[AdamConstants]())
}
