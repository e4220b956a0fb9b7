package backend

import "fmt"

// Network is layers, each of which takes what the one before it gives.
type Network struct {
	Layers     []Layer
	Parameters Tensor
	Precision  Precision
}

// Precision is that of the operands of a network's products. Everything else is float32 in either case: the sums, the
// biases and their gradients, normalisation, activations, and the parameters themselves.
type Precision int32

// The precisions.
const (
	Single Precision = iota
	// BFloat16 rounds both operands of every dense layer's three products (its output, and the gradients by its input and by
	// its weights) to 8 significant bits: to the nearest, and ties to even. A backend may take a subnormal number for zero.
	// One that cannot do it refuses the plan with [errors.ErrUnsupported].
	BFloat16
)

// Layer is a [Dense], a [LayerNorm] or an [Activation].
type Layer interface{ isLayer() }

// Dense is y = x W + b. Weight and Bias are the indices in the network's parameters at which W [In][Out] and b [Out] start.
type Dense struct{ In, Out, Weight, Bias int }

// LayerNorm is y = (x - mean) / sqrt(variance + NormEpsilon) * gain + bias, with the mean and the population variance of each
// row's own numbers. Gain and Bias are the indices in the network's parameters at which those start, each [Width]. It directly
// follows a Dense layer that is not the last.
type LayerNorm struct{ Width, Gain, Bias int }

// NormEpsilon is that of torch.nn.LayerNorm.
const NormEpsilon = 1e-5

// Activation applies a function to each number. It lies between two Dense layers.
type Activation int32

// The activations.
const (
	Identity Activation = iota - 1
	Tanh
	ReLU
	ELU  // x where x > 0, and otherwise exp(x) - 1
	SiLU // x / (1 + exp(-x))
)

func (Dense) isLayer()      {}
func (LayerNorm) isLayer()  {}
func (Activation) isLayer() {}

// Stage is a dense layer with the normalisation and the activation that follow it, which backends compute as one.
type Stage struct {
	Dense
	Norm       LayerNorm // zero if there is none
	Activation Activation
}

// Normalizes is whether the stage has a Norm.
func (s Stage) Normalizes() bool { return s.Norm.Width > 0 }

// NotesSlopes is whether its activation's slopes are noted on the way forward, rather than found from its outputs on the way back.
func (s Stage) NotesSlopes() bool { return s.Activation == ELU || s.Activation == SiLU }

// Notes is how many numbers a row's backward pass needs besides the stage's input and output. For a Norm they are the
// normalised numbers, and one over their deviation. Any slopes follow.
func (s Stage) Notes() (count int) {
	if s.Normalizes() {
		count += s.Out + 1
	}
	if s.NotesSlopes() {
		count += s.Out
	}
	return count
}

// Stages groups the layers.
func (n Network) Stages() (stages []Stage) {
	for _, layer := range n.Layers {
		switch layer := layer.(type) {
		case Dense:
			stages = append(stages, Stage{Dense: layer, Activation: Identity})
		case LayerNorm:
			stages[len(stages)-1].Norm = layer
		case Activation:
			stages[len(stages)-1].Activation = layer
		}
	}
	return stages
}

// Inputs is the width of the network's input.
func (n Network) Inputs() int { return n.Layers[0].(Dense).In }

// Outputs is the width of the network's output.
func (n Network) Outputs() int { return n.Layers[len(n.Layers)-1].(Dense).Out }

// Kept is the length of Forward.Kept for so many rows: room for the input and for each stage's output and notes, in whole tiles.
func (n Network) Kept(rows int) int {
	const tile = 64
	width := n.Inputs()
	for _, stage := range n.Stages() {
		width += stage.Out + stage.Notes()
	}
	return (rows + tile - 1) / tile * tile * width
}

// declare declares the network and the samples that it takes. It returns how many rows those are, or 0 if it is malformed.
func (n Network) declare(d *declaration, input, picked Tensor) (rows int) {
	if !n.wellFormed(d) {
		return 0
	}
	rows = max(input.Len/n.Inputs(), 1)
	d.indexes("Input's number of rows", rows)
	d.indexes("the length of Rows", picked.Len)
	d.reads("Network.Parameters", n.Parameters, Float32, n.Parameters.Len)
	samples := d.reads("Input", input, Float32, rows*n.Inputs())
	if d.reads("Rows", picked, Int32, picked.Len).splitAmong(picked.Len); picked.Present() {
		return picked.Len
	}
	samples.splitAmong(rows)
	return rows
}

func (n Network) wellFormed(d *declaration) bool {
	d.require(len(n.Layers) > 0, "Network has no layers")
	d.require(n.Precision == Single || n.Precision == BFloat16, "Network has the unknown precision %d", n.Precision)
	width, afterDense := 0, false
	for i, layer := range n.Layers {
		switch layer := layer.(type) {
		case Dense:
			d.require(layer.In > 0 && layer.Out > 0, "Network's layer %d is %d by %d", i, layer.In, layer.Out)
			d.require(i == 0 || layer.In == width, "Network's layer %d takes %d numbers, and is given %d", i, layer.In, width)
			d.require(min(layer.Weight, layer.Bias) >= 0 && max(layer.Weight+layer.In*layer.Out, layer.Bias+layer.Out) <= n.Parameters.Len,
				"Network's layer %d lies outside its %d parameters", i, n.Parameters.Len)
			width, afterDense = layer.Out, true
		case LayerNorm:
			_, followsDense := n.Layers[max(i-1, 0)].(Dense)
			d.require(followsDense && i+1 < len(n.Layers), "Network's layer %d is a normalisation that does not follow a hidden dense layer", i)
			d.require(layer.Width == width, "Network's layer %d takes %d numbers, and is given %d", i, layer.Width, width)
			d.require(min(layer.Gain, layer.Bias) >= 0 && max(layer.Gain, layer.Bias)+layer.Width <= n.Parameters.Len,
				"Network's layer %d lies outside its %d parameters", i, n.Parameters.Len)
		case Activation:
			d.require(layer >= Identity && layer <= SiLU, "Network's layer %d is the unknown activation %d", i, layer)
			d.require(afterDense && i+1 < len(n.Layers), "Network's layer %d is an activation that is not between two dense layers", i)
			afterDense = false
		default:
			d.require(false, "Network's layer %d is %T", i, layer)
		}
	}
	return d.err == nil
}

// declareGradient declares the layers' own entries, since other networks may have the rest.
func (n Network) declareGradient(d *declaration, gradient Tensor) {
	if !d.fits("Gradient", gradient, Float32, n.Parameters.Len) {
		return
	}
	for i, layer := range n.Layers {
		writes := func(what string, start, count int) {
			d.writes(fmt.Sprintf("Gradient of layer %d's %s", i, what), gradient.Reshape(1).Slice(start, count), Float32, count)
		}
		switch layer := layer.(type) {
		case Dense:
			writes("weights", layer.Weight, layer.In*layer.Out)
			writes("biases", layer.Bias, layer.Out)
		case LayerNorm:
			writes("gains", layer.Gain, layer.Width)
			writes("biases", layer.Bias, layer.Width)
		}
	}
}
