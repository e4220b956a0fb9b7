package nn

import "github.com/rltrain/rltrain/backend"

// Adam is the optimizer's tensors. All start at zero.
type Adam struct {
	Parameters, Gradient, Mean, Square, Steps backend.Tensor
}

// NewAdam adds an optimizer of the parameters to the plan.
func NewAdam(plan *backend.Plan, parameters backend.Tensor) Adam {
	return Adam{
		Parameters: parameters,
		Gradient:   plan.Tensor(backend.Float32, parameters.Len),
		Mean:       plan.Tensor(backend.Float32, parameters.Len),
		Square:     plan.Tensor(backend.Float32, parameters.Len),
		Steps:      plan.Tensor(backend.Float64, 1),
	}
}

// Step clips the gradient, whose norm is given, to maxNorm and moves the parameters.
func (a Adam) Step(learningRate, norm, maxNorm backend.Tensor) backend.Op {
	return backend.Adam{
		Parameters: a.Parameters, Gradient: a.Gradient, Mean: a.Mean, Square: a.Square, Steps: a.Steps,
		LearningRate: learningRate, Norm: norm, MaxNorm: maxNorm,
	}
}
