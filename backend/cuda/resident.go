package cuda

import (
	"slices"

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
	// weightQuads is how many quads hold the weights and the biases, which come before all lines.
	weightQuads int
}

// newResident lays a network out from the given quad on. With padding, each input's weights take an odd number of quads,
// so that the way back, which reads them down a column, finds its neighbours in other banks.
func newResident(n backend.Network, rows, first int, padding bool) *resident {
	r := &resident{Network: n, pitch: divideUp(rows, abi.Quad) | 1, quads: first}
	for i, l := range n.Stages() {
		across := divideUp(l.Out, abi.Quad)
		stride := across
		if padding && i > 0 {
			stride |= 1
		}
		weights, biases := r.reserve(roundUp(l.In, abi.Quad)*stride), r.reserve(across)
		r.layers = append(r.layers, abi.ResidentLayer{Stage: l, Weights: weights, Biases: biases, Stride: stride, Entry: r.entries})
		r.entries += (l.In+1)*l.Out + 2*l.Norm.Width
	}
	r.weightQuads, r.output = r.quads-first, r.quads
	r.lines(n.Inputs())
	for i, l := range r.layers {
		x, y := r.output, r.lines(l.Out)
		r.layers[i].X, r.layers[i].Y, r.output = x, y, y
	}
	return r
}

// forwardOnly lays a network out for tiles of at most so many rows, and reports whether it fits. The faster product needs the
// lines of a whole tile.
func (l *limits) forwardOnly(n backend.Network, rows int) (*resident, bool) {
	if r := newResident(n, abi.TileRows, 0, false); rows > abi.FewRows && l.fits(r) {
		return r, true
	}
	r := newResident(n, min(rows, abi.TileRows), 0, false)
	return r, l.fits(r)
}

// crew is the threads of a block that takes whole tiles: twice the usual, if a layer has work for them, or if the
// block has a multiprocessor to itself.
func (l *limits) crew(r *resident) int {
	if 2*r.bytes() > l.sharedBytes || slices.ContainsFunc(r.layers, func(l abi.ResidentLayer) bool { return l.Out > abi.Strip }) {
		return 2 * abi.Crew
	}
	return abi.Crew
}

// heldLayer is the one with the most weights that are taken in strips.
func (r *resident) heldLayer() (held int) {
	most := 0
	for i, l := range r.layers {
		if weights := l.In * (l.Out / abi.Strip); l.In > abi.FewInputs && weights > most {
			held, most = i, weights
		}
	}
	return held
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

// fits is whether the resident kernels can take a network. They multiply only in float32.
func (l *limits) fits(r *resident) bool {
	return r.Precision == backend.Single && len(r.layers) <= abi.MaxLayers && r.bytes() <= l.sharedBytes
}

func (r *resident) args() abi.ResidentNetwork {
	network := abi.ResidentNetwork{Parameters: r.Parameters, Depth: len(r.layers)}
	copy(network.Layers[:], r.layers)
	return network
}
