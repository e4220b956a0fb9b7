package cpu

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels"
)

// stage is a backend.Stage bound to the kernels.
type stage struct {
	backend.Stage
	activation kernels.Activation
	start      int // of its input among the layers
}

var activations = map[backend.Activation]kernels.Activation{
	backend.Identity: kernels.Identity, backend.Tanh: kernels.Tanh, backend.ReLU: kernels.ReLU, backend.ELU: kernels.ELU, backend.SiLU: kernels.SiLU,
}

func newStage(s backend.Stage, start int) stage { return stage{s, activations[s.Activation], start} }

func (s *stage) input(layers kernels.Panel) kernels.Panel  { return layers[s.start:][:s.In] }
func (s *stage) output(layers kernels.Panel) kernels.Panel { return layers[s.start+s.In:][:s.Out] }

// entries is the stage's weights and biases in values that are laid out as the parameters.
func (s *stage) entries(values []float32) (weights, biases []float32) {
	return values[s.Weight:][:s.In*s.Out], values[s.Bias:][:s.Out]
}

// normEntries is likewise those of its normalisation.
func (s *stage) normEntries(values []float32) (gains, biases []float32) {
	return values[s.Norm.Gain:][:s.Norm.Width], values[s.Norm.Bias:][:s.Norm.Width]
}

// rows takes a few rows through the stage as they lie.
func (s *stage) rows(isa kernels.ISA, y, x, parameters []float32, rows int) {
	weights, biases := s.entries(parameters)
	if s.Norm.Width == 0 {
		isa.DenseRows(y, x, weights, biases, s.activation, rows, s.In)
		return
	}
	isa.DenseRows(y, x, weights, biases, kernels.Identity, rows, s.In)
	gains, biases := s.normEntries(parameters)
	isa.NormRows(y, gains, biases, backend.NormEpsilon, s.activation)
}
