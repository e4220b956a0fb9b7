package kernels

import "math"

// Activation is the function that follows a layer. A NaN stays NaN in each.
type Activation int

// The activations.
const (
	Identity Activation = iota
	Tanh
	ReLU
	ELU
	SiLU
)

func (isa ISA) activate(y []float32, activation Activation) {
	for i, v := range y {
		switch {
		case activation == Tanh:
			y[i] = tanh(v)
		case activation == ReLU && v < 0:
			y[i] = 0
		case activation == ELU && v < 0:
			y[i] = float32(math.Expm1(float64(v)))
		case activation == SiLU:
			y[i] = v / float32(1+math.Exp(float64(-v)))
		}
	}
}
