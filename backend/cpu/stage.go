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
	notesStart int // likewise

	roundedStart int // of its weights among the rounded ones
}

var activations = map[backend.Activation]kernels.Activation{
	backend.Identity: kernels.Identity, backend.Tanh: kernels.Tanh, backend.ReLU: kernels.ReLU, backend.ELU: kernels.ELU, backend.SiLU: kernels.SiLU,
}

func newStage(s backend.Stage) stage { return stage{Stage: s, activation: activations[s.Activation]} }

func (s *stage) input(layers kernels.Panel) kernels.Panel  { return layers[s.start:][:s.In] }
func (s *stage) output(layers kernels.Panel) kernels.Panel { return layers[s.start+s.In:][:s.Out] }

func (s *stage) normNotes(layers kernels.Panel) (normalized kernels.Panel, scale *kernels.Lanes) {
	return layers[s.notesStart:][:s.Out], &layers[s.notesStart+s.Out]
}

func (s *stage) slopes(layers kernels.Panel) kernels.Panel {
	return layers[s.notesStart+s.Notes()-s.Out:][:s.Out]
}

// entries is the stage's weights and biases in values that are laid out as the parameters.
func (s *stage) entries(values []float32) (weights, biases []float32) {
	return values[s.Weight:][:s.In*s.Out], values[s.Bias:][:s.Out]
}

// normEntries is likewise those of its normalisation.
func (s *stage) normEntries(values []float32) (gains, biases []float32) {
	return values[s.Norm.Gain:][:s.Norm.Width], values[s.Norm.Bias:][:s.Norm.Width]
}

func (s *stage) norm(parameters []float32) kernels.Norm {
	gains, biases := s.normEntries(parameters)
	return kernels.Norm{Gain: gains, Bias: biases, Epsilon: backend.NormEpsilon}
}

// rows takes a few rows through the stage as they lie.
func (s *stage) rows(p products, y, x, parameters []float32, rows int) {
	if !s.Normalizes() {
		p.denseRows(s, y, x, parameters, s.activation, rows)
		return
	}
	p.denseRows(s, y, x, parameters, kernels.Identity, rows)
	p.NormalizeRows(y, s.norm(parameters), s.activation)
}

// panel takes a panel through the stage. Only a backward pass needs it to be noting.
func (s *stage) panel(p products, layers kernels.Panel, parameters []float32, rows int, noting bool) {
	y, activation, apart := s.output(layers), s.activation, noting && s.NotesSlopes()
	if apart {
		activation = kernels.Identity
	}
	if s.Normalizes() {
		p.dense(s, y, s.input(layers), parameters, kernels.Identity, rows)
		normalized, scale := s.normNotes(layers)
		if !noting {
			normalized = y
		}
		p.Normalize(y, normalized, scale, s.norm(parameters), activation, rows)
	} else {
		p.dense(s, y, s.input(layers), parameters, activation, rows)
	}
	if apart {
		p.Activate(y, s.slopes(layers), s.activation, rows)
	}
}

// toProduct takes dy the rest of the way back to the stage's product, from where DenseInputGrad left it. The gradient, if there
// is one, gets the entries of the normalisation.
func (s *stage) toProduct(isa kernels.ISA, dy, layers kernels.Panel, parameters, gradient []float32, accumulate bool, rows int) {
	if s.NotesSlopes() {
		isa.Multiply(dy, s.slopes(layers), rows)
	}
	if !s.Normalizes() {
		return
	}
	var dGains, dBiases []float32
	if len(gradient) > 0 {
		dGains, dBiases = s.normEntries(gradient)
	}
	if !accumulate {
		clear(dGains)
		clear(dBiases)
	}
	normalized, scale := s.normNotes(layers)
	isa.NormalizeGrad(dy, normalized, scale, s.norm(parameters).Gain, dGains, dBiases, rows)
}

// addEntries adds the stage's own part of one gradient to another.
func (s *stage) addEntries(isa kernels.ISA, gradient, more []float32) {
	add := func(start, count int) { isa.Add(gradient[start:][:count], more[start:][:count]) }
	add(s.Weight, s.In*s.Out)
	add(s.Bias, s.Out)
	if s.Normalizes() {
		add(s.Norm.Gain, s.Out)
		add(s.Norm.Bias, s.Out)
	}
}
