package nn

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Regressor is a ReLU network with one output, and parameters of its own.
type Regressor struct{ backend.Network }

// NewRegressor adds the network to the plan.
func NewRegressor(plan *backend.Plan, inputs int, hidden []int) Regressor {
	var blocks layout
	layers := blocks.layers(inputs, hidden, backend.ReLU, false, 1)
	return Regressor{backend.Network{Layers: layers, Parameters: plan.Tensor(backend.Float32, blocks.size)}}
}

// Initial returns one seed's first parameters, as PyTorch draws them, except that the output starts at 0.
func (r Regressor) Initial(seed random.Key) []float32 {
	parameters := make([]float32, r.Parameters.Len)
	for i, layer := range r.Stages()[:len(r.Stages())-1] {
		key := seed.Stream(random.EstimatorWeights, uint32(i))
		fillUniform(parameters[layer.Weight:][:layer.In*layer.Out], key, 0, layer.In)
		fillUniform(parameters[layer.Bias:][:layer.Out], key, 1, layer.In)
	}
	return parameters
}

// LastLayer is the weights and the bias that give the output.
func (r Regressor) LastLayer() (weights, bias backend.Tensor) {
	last := r.Stages()[len(r.Stages())-1]
	return r.Parameters.Slice(last.Weight, last.In), r.Parameters.Slice(last.Bias, 1)
}
