package engine

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/kernels"
)

// actorNetwork is a policy's actor for one row, with the CPU backend's own arithmetic and so with its bytes.
type actorNetwork struct {
	*blueprint.Network
	isa    kernels.ISA
	input  []float32 // empty without normalisation
	layers []actorLayer
}

type actorLayer struct {
	weights, biases, output []float32 // the weights are [in][out]
	activation              kernels.Activation
}

var activations = map[backend.Activation]kernels.Activation{backend.Identity: kernels.Identity, backend.Tanh: kernels.Tanh, backend.ReLU: kernels.ReLU}

func networkScores(network *blueprint.Network) (func([]float32) ([]float32, error), error) {
	isa, err := kernels.Detect()
	if err != nil {
		return nil, err
	}
	n := &actorNetwork{Network: network, isa: isa, input: make([]float32, len(network.Shifts))}
	for _, stage := range network.Stages() {
		n.layers = append(n.layers, actorLayer{n.Weights(stage.Dense), n.Biases(stage.Dense), make([]float32, stage.Out), activations[stage.Activation]})
	}
	return n.forward, nil
}

func (n *actorNetwork) forward(x []float32) ([]float32, error) {
	if len(n.input) > 0 {
		for i, value := range x {
			n.input[i] = clip((value-n.Shifts[i])*n.Factors[i], -n.Clip, n.Clip)
		}
		x = n.input
	}
	for i := range n.layers {
		layer := &n.layers[i]
		n.isa.DenseRows(layer.output, x, layer.weights, layer.biases, layer.activation, 1, len(x))
		x = layer.output
	}
	for i, scale := range n.Rescaling.Scales {
		x[i] = (x[i] - n.Rescaling.Shifts[i]) * scale
	}
	return x, nil
}
