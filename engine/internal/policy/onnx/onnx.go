// Package onnx writes a policy as an ONNX model, which turns raw observations into the actions that evaluation takes.
package onnx

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/nn"
)

// The names of the model's inputs and output.
const (
	inputName  = "observation"
	maskName   = "action_mask"
	outputName = "action"
)

const description = "A deterministic policy. It takes raw observations: any normalisation and clipping are in the graph. " +
	"It fails on an observation that is not finite."

// Policy is what a model is made from.
type Policy struct {
	Network nn.Architecture
	// Arrays are one seed's, named as in a policy file. The last layer gives the environment's units.
	Arrays []backend.Array
	// Normalize scales observations by the statistics in Arrays, and clips them to ±ClipObs.
	Normalize bool
	ClipObs   float32
	Spaces    host.Spaces
	// Metadata goes in the file, together with a description of the spaces.
	Metadata map[string]string
}

// Encode returns the model's file. The same policy always gives the same bytes.
func Encode(p Policy) ([]byte, error) {
	if err := p.checkSpaces(); err != nil {
		return nil, err
	}
	network, err := blueprint.ReadNetwork(p.Arrays, p.Network, p.Normalize, p.ClipObs)
	if err != nil {
		return nil, err
	}
	g := &graph{}
	g.input(inputName, float32Type, p.Network.Observations)
	x := requireFinite(g, inputName, "observation")
	if p.Normalize {
		x = normalize(g, x, network)
	}
	act(g, requireFinite(g, actor(g, x, network.HostNetwork), "output"), p.Spaces)
	layout, _ := json.Marshal(blueprint.Layout(p.Spaces.Observation)) // it holds only strings and integers
	metadata := map[string]string{"spaces": p.Spaces.Text(), "observation_layout": string(layout)}
	maps.Copy(metadata, p.Metadata)
	file := g.model(description, metadata)
	if len(file) > math.MaxInt32 {
		return nil, fmt.Errorf("the model takes %d bytes, and an ONNX file holds less than 2 GiB", len(file))
	}
	return file, nil
}

func (p Policy) checkSpaces() error {
	if err := p.Spaces.Validate(); err != nil {
		return err
	}
	if width := p.Spaces.Observation.Width(); width != p.Network.Observations {
		return fmt.Errorf("the network takes %d numbers, and the observations %v flatten to %d", p.Network.Observations, p.Spaces.Observation, width)
	}
	if !slices.Equal(p.Network.Segments, blueprint.Segments(p.Spaces.Action)) {
		return fmt.Errorf("the network's outputs do not describe the actions %v", p.Spaces.Action)
	}
	return nil
}

// normalize rounds as nn.Normalizer does. Folding it into the first layer would lose the clip,
// and dividing by the deviation would round otherwise.
func normalize(g *graph, x string, n *blueprint.Network) string {
	x = g.node("Sub", "observation.centered", []string{x, g.vector("observation.mean", n.Shifts)})
	x = g.node("Mul", "observation.scaled", []string{x, g.vector("observation.factor", n.Factors)})
	return g.node("Clip", "observation.clipped", []string{x, g.scalar("observation.low", -n.Clip), g.scalar("observation.high", n.Clip)})
}

var activations = map[backend.Activation]string{backend.Tanh: "Tanh", backend.ReLU: "Relu"}

// actor names each node after the latest dense layer.
func actor(g *graph, x string, n nn.HostNetwork) string {
	name, number := "", 0
	for _, layer := range n.Layers {
		switch layer := layer.(type) {
		case backend.Dense:
			name, number = fmt.Sprintf("actor.%d", number), number+1
			weight := g.constant(name+".weight", backend.Bytes(n.WeightsByOutput(layer)), layer.Out, layer.In)
			x = g.node("Gemm", name+".output", []string{x, weight, g.vector(name+".bias", n.Biases(layer))}, attribute{"transB", 1})
		case backend.Activation:
			x = g.node(activations[layer], name+".activation", []string{x})
		}
	}
	return x
}
