package backend

// Network is layers, each of which takes what the one before it gives.
type Network struct {
	Layers     []Layer
	Parameters Tensor
}

// Layer is a [Dense] or an [Activation].
type Layer interface{ isLayer() }

// Dense is y = x W + b. Weight and Bias are the indices in the network's parameters at which W [In][Out] and b [Out] start.
type Dense struct{ In, Out, Weight, Bias int }

// Activation applies a function to each number. It lies between two Dense layers.
type Activation int32

// The activations.
const (
	Identity Activation = iota - 1
	Tanh
	ReLU
)

func (Dense) isLayer()      {}
func (Activation) isLayer() {}

// Stage is a dense layer with the activation that follows it, which backends compute as one.
type Stage struct {
	Dense
	Activation Activation
}

// Stages groups the layers.
func (n Network) Stages() (stages []Stage) {
	for _, layer := range n.Layers {
		switch layer := layer.(type) {
		case Dense:
			stages = append(stages, Stage{layer, Identity})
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

// Kept is the length of Forward.Kept for so many rows: room for the input and for each stage's output, in whole tiles.
func (n Network) Kept(rows int) int {
	const tile = 64
	width := n.Inputs()
	for _, stage := range n.Stages() {
		width += stage.Out
	}
	return (rows + tile - 1) / tile * tile * width
}
