package nn

import "github.com/rltrain/rltrain/backend"

// Adam is the optimizer's tensors. All start at zero.
type Adam struct {
	Parameters, Gradient, Mean, Square, Steps, Norm backend.Tensor
}

// NewAdam adds an optimizer of the parameters to the plan.
func NewAdam(plan *backend.Plan, parameters backend.Tensor) Adam {
	return Adam{
		Parameters: parameters,
		Gradient:   plan.Tensor(backend.Float32, parameters.Len),
		Mean:       plan.Tensor(backend.Float32, parameters.Len),
		Square:     plan.Tensor(backend.Float32, parameters.Len),
		Steps:      plan.Tensor(backend.Float64, 1),
		Norm:       plan.Tensor(backend.Float32, 1),
	}
}

// Over is an optimizer of one part of the parameters, which counts its own steps. The other tensors are parts of a's.
func (a Adam) Over(plan *backend.Plan, partOf func(backend.Tensor) backend.Tensor) Adam {
	return Adam{
		Parameters: partOf(a.Parameters), Gradient: partOf(a.Gradient), Mean: partOf(a.Mean), Square: partOf(a.Square),
		Steps: plan.Tensor(backend.Float64, 1), Norm: plan.Tensor(backend.Float32, 1),
	}
}

// AdamDials is what the host sets of a seed's optimizer.
type AdamDials struct {
	backend.AdamConstants
	LearningRate, MaxNorm float32
}

// NewAdamDials has PyTorch's betas. The gradient is clipped to maxNorm.
func NewAdamDials(learningRate, epsilon, maxNorm float64) AdamDials {
	return AdamDials{backend.AdamConstants{Beta1: 0.9, Beta2: 0.999, Epsilon: epsilon}, float32(learningRate), float32(maxNorm)}
}

// Measure writes the gradient's norm, which Step needs.
func (a Adam) Measure() backend.Op {
	return backend.Reduce{Kind: backend.Norm, Values: a.Gradient, Out: a.Norm}
}

// Step clips the gradient and moves the parameters. The dials are part of a backend.Record's layout, and field is that record's.
func (a Adam) Step(dials *AdamDials, field func(pointer any) backend.Tensor) backend.Op {
	return backend.Adam{
		Parameters: a.Parameters, Gradient: a.Gradient, Mean: a.Mean, Square: a.Square, Steps: a.Steps, Norm: a.Norm,
		Constants: field(&dials.AdamConstants), LearningRate: field(&dials.LearningRate), MaxNorm: field(&dials.MaxNorm),
	}
}
