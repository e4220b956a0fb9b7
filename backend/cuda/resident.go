package cuda

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

const quadBytes = abi.Quad * wordBytes

// resident is a network laid out in a block's shared memory, with a tile of its activations. Offsets are in quads.
type resident struct {
	backend.Network
	pitch   int // of the kernels' Lines
	layers  []abi.ResidentLayer
	output  int // the last layer's lines
	quads   int // all that has been reserved
	entries int // the parameters
}

func newResident(n backend.Network, rows int) *resident {
	r := &resident{Network: n, pitch: divideUp(rows, abi.Quad) | 1}
	x := r.lines(n.Inputs())
	for _, l := range n.Stages() {
		across := divideUp(l.Out, abi.Quad)
		weights, biases, y := r.reserve(roundUp(l.In, abi.Quad)*across), r.reserve(across), r.lines(l.Out)
		r.layers = append(r.layers, abi.ResidentLayer{Stage: l, Weights: weights, Biases: biases, X: x, Y: y})
		r.entries += (l.In+1)*l.Out + 2*l.Norm.Width
		x = y
	}
	r.output = x
	return r
}

// keepNotes makes room for what a backward pass needs.
func (r *resident) keepNotes() {
	for i, l := range r.layers {
		if count := l.Stage.Notes(); count > 0 {
			r.layers[i].Notes = r.reserve(count * r.pitch)
		}
	}
}

func (r *resident) reserve(quads int) (offset int) {
	r.quads += quads
	return r.quads - quads
}

func (r *resident) lines(features int) (offset int) {
	return r.reserve(roundUp(features, abi.Quad) * r.pitch)
}

func (r *resident) bytes() int { return r.quads * quadBytes }

func (l *limits) fits(r *resident) bool {
	return len(r.layers) <= abi.MaxLayers && r.bytes() <= l.sharedBytes
}

func (r *resident) args() abi.ResidentNetwork {
	network := abi.ResidentNetwork{Parameters: r.Parameters, Depth: len(r.layers)}
	copy(network.Layers[:], r.layers)
	return network
}
