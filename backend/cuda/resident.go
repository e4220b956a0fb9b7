package cuda

import "github.com/rltrain/rltrain/backend"

// The kernels' kMaxLayers, kTileRows and kQuad, and the sizes of a ResidentLayer and a Quad.
const (
	maxLayers, tileRows, quad = 8, 64, 4
	layerWords                = 8
	quadBytes                 = quad * wordBytes
)

// resident is a network laid out in a block's shared memory, with a tile of its activations. Offsets are in quads.
type resident struct {
	backend.Network
	pitch   int // of the kernels' Lines
	layers  fields
	quads   int // all that has been reserved
	entries int // the weights and biases
}

func newResident(n backend.Network, rows int) *resident {
	r := &resident{Network: n, pitch: divideUp(rows, quad) | 1}
	x := r.lines(n.Inputs())
	for _, l := range n.Layers {
		across := divideUp(l.Out, quad)
		weights, biases, y := r.reserve(divideUp(l.In, quad)*quad*across), r.reserve(across), r.lines(l.Out)
		r.layers = append(r.layers, l.In, l.Out, l.Weight, l.Bias, weights, biases, x, y)
		r.entries += (l.In + 1) * l.Out
		x = y
	}
	return r
}

func (r *resident) reserve(quads int) (offset int) {
	r.quads += quads
	return r.quads - quads
}

func (r *resident) lines(features int) (offset int) {
	return r.reserve(divideUp(features, quad) * quad * r.pitch)
}

func (r *resident) bytes() int { return r.quads * quadBytes }

func (l *limits) fits(r *resident) bool {
	return len(r.Layers) <= maxLayers && r.bytes() <= l.sharedBytes
}

// fields is the kernels' ResidentNetwork.
func (r *resident) fields() fields {
	return fields{r.Parameters, int(r.Activation), len(r.Layers), r.layers.padded(maxLayers * layerWords)}
}
