package engine

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/ppo"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/kernels"
	"github.com/rltrain/rltrain/nn"
)

// actorNetwork is a policy's actor for one row, with the CPU backend's own arithmetic and so with its bytes.
type actorNetwork struct {
	isa    kernels.ISA
	layers []actorLayer

	shifts, factors, input []float32 // empty without normalisation
	clip                   float32
	rescaling              host.Rescaling
}

type actorLayer struct {
	weights, biases, output []float32 // the weights are [in][out]
	activation              kernels.Activation
}

func networkScores(cfg *config.Config, inputs, outputs int, arrays []backend.Array) (func([]float32) ([]float32, error), error) {
	isa, err := kernels.Detect()
	if err != nil {
		return nil, err
	}
	n := &actorNetwork{isa: isa, clip: float32(cfg.Env.ClipObs)}
	if cfg.Env.RescaleActions {
		n.rescaling = taskOf(cfg).Spaces().Action.Rescaling()
	}
	arrays = ppo.Unfold(arrays, 1, len(cfg.Network.Hidden), n.rescaling)
	if cfg.Env.NormalizeObs {
		if n.shifts, n.factors, err = nn.FindScaling(arrays, "observation", inputs); err != nil {
			return nil, err
		}
		n.input = make([]float32, inputs)
	}
	for i, width := range slices.Concat(cfg.Network.Hidden, []int{outputs}) {
		layer, err := readLayer(fmt.Sprint("actor.", i), inputs, width, arrays)
		switch {
		case err != nil:
			return nil, err
		case i == len(cfg.Network.Hidden):
			layer.activation = kernels.Identity
		case cfg.Network.Activation == "relu":
			layer.activation = kernels.ReLU
		default:
			layer.activation = kernels.Tanh
		}
		n.layers, inputs = append(n.layers, layer), width
	}
	return n.forward, nil
}

func readLayer(name string, in, out int, arrays []backend.Array) (actorLayer, error) {
	weights, err := nn.Find(arrays, name+".weight", backend.Float32, []int{out, in})
	if err != nil {
		return actorLayer{}, err
	}
	biases, err := nn.Find(arrays, name+".bias", backend.Float32, []int{out})
	if err != nil {
		return actorLayer{}, err
	}
	layer := actorLayer{weights: make([]float32, in*out), biases: backend.Values[float32](biases), output: make([]float32, out)}
	for i, weight := range backend.Values[float32](weights) {
		layer.weights[i%in*out+i/in] = weight
	}
	return layer, nil
}

func (n *actorNetwork) forward(x []float32) ([]float32, error) {
	if len(n.input) > 0 {
		for i, value := range x {
			n.input[i] = clip((value-n.shifts[i])*n.factors[i], -n.clip, n.clip)
		}
		x = n.input
	}
	for i := range n.layers {
		layer := &n.layers[i]
		n.isa.DenseRows(layer.output, x, layer.weights, layer.biases, layer.activation, 1, len(x))
		x = layer.output
	}
	for i, scale := range n.rescaling.Scales {
		x[i] = (x[i] - n.rescaling.Shifts[i]) * scale
	}
	return x, nil
}
