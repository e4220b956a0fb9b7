package backendtest

import (
	"math"

	"github.com/rltrain/rltrain/backend"
)

// passage is one row's way through a stage.
type passage struct {
	normalized []float64 // before the gains, if the stage has a Norm
	deviation  float64
	arguments  []float64 // of the activation
	outputs    []float64
}

func through(layer backend.Stage, parameters, x []float64) (p passage) {
	p.arguments = make([]float64, layer.Out)
	for j := range p.arguments {
		p.arguments[j] = parameters[layer.Bias+j]
		for i := range layer.In {
			p.arguments[j] += x[i] * parameters[layer.Weight+i*layer.Out+j]
		}
	}
	if layer.Normalizes() {
		var mean, variance float64
		for _, z := range p.arguments {
			mean += z / float64(layer.Out)
		}
		for _, z := range p.arguments {
			variance += square(z-mean) / float64(layer.Out)
		}
		p.deviation = math.Sqrt(variance + backend.NormEpsilon)
		for j, z := range p.arguments {
			p.normalized = append(p.normalized, (z-mean)/p.deviation)
			p.arguments[j] = p.normalized[j]*parameters[layer.Norm.Gain+j] + parameters[layer.Norm.Bias+j]
		}
	}
	for _, z := range p.arguments {
		y, _ := activate(layer.Activation, z)
		p.outputs = append(p.outputs, y)
	}
	return p
}

func activate(activation backend.Activation, x float64) (y, slope float64) {
	switch {
	case activation == backend.Tanh:
		return math.Tanh(x), 1 - square(math.Tanh(x))
	case activation == backend.ReLU:
		return max(x, 0), indicator(x > 0)
	case activation == backend.ELU && x < 0:
		return math.Expm1(x), math.Exp(x)
	case activation == backend.SiLU:
		sigmoid := 1 / (1 + math.Exp(-x))
		return x * sigmoid, sigmoid * (1 + x*(1-sigmoid))
	}
	return x, 1
}

// toProduct turns the gradient by the stage's outputs into that by its product, and adds the terms of its normalisation.
func (p passage) toProduct(layer backend.Stage, parameters, dy []float64, byParameters gradientSum) {
	for j, z := range p.arguments {
		_, slope := activate(layer.Activation, z)
		dy[j] *= slope
	}
	var mean, along float64
	for j, v := range p.normalized {
		byParameters.add(layer.Norm.Gain+j, dy[j]*v)
		byParameters.add(layer.Norm.Bias+j, dy[j])
		dy[j] *= parameters[layer.Norm.Gain+j]
		mean += dy[j] / float64(layer.Out)
		along += dy[j] * v / float64(layer.Out)
	}
	for j, v := range p.normalized {
		dy[j] = (dy[j] - mean - v*along) / p.deviation
	}
}
