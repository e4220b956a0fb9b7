package engine

import (
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/kernels"
)

// actorNetwork is a policy's actor for one row, with the CPU backend's own arithmetic and so with its bytes.
type actorNetwork struct {
	*blueprint.Network
	input  []float32 // empty without normalisation
	layers *cpu.LoneRow
	squash *squasher // nil unless the network squashes
}

func networkScores(network *blueprint.Network) (func([]float32) ([]float32, error), error) {
	isa, err := kernels.Detect()
	if err != nil {
		return nil, err
	}
	n := &actorNetwork{Network: network, input: make([]float32, len(network.Shifts)), layers: cpu.NewLoneRow(isa, network.Stages(), network.Values())}
	if network.Squashes {
		n.squash = newSquasher()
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
	x = n.layers.Forward(x)
	if n.squash != nil && firstNotFinite(x) < 0 { // the tanh would hide an overflow
		n.squash.apply(x)
	}
	for i, scale := range n.Rescaling.Scales {
		x[i] = (x[i] - n.Rescaling.Shifts[i]) * scale
	}
	return x, nil
}
