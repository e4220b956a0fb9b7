// Package onnx writes a policy as an ONNX model, which turns raw observations into the actions that evaluation takes.
package onnx

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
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
	g := &graph{}
	g.input(inputName, float32Type, p.Network.Observations)
	x := requireFinite(g, inputName, "observation")
	var err error
	if p.Normalize {
		if x, err = p.normalize(g, x); err != nil {
			return nil, err
		}
	}
	if x, err = p.actor(g, x); err != nil {
		return nil, err
	}
	act(g, requireFinite(g, x, "output"), p.Spaces)
	metadata := map[string]string{"spaces": p.Spaces.Text(), "observation_layout": layout(p.Spaces.Observation)}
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
	if !slices.Equal(p.Network.Segments, segments(p.Spaces.Action)) {
		return fmt.Errorf("the network's outputs do not describe the actions %v", p.Spaces.Action)
	}
	return nil
}

// normalize rounds as backend.Scaling and backend.Normalize do. Folding it into the first layer would lose the clip,
// and dividing by the deviation would round otherwise.
func (p Policy) normalize(g *graph, x string) (string, error) {
	shifts, factors, err := nn.FindScaling(p.Arrays, "observation", p.Network.Observations)
	if err != nil {
		return "", err
	}
	x = g.node("Sub", "observation.centered", []string{x, g.vector("observation.mean", shifts)})
	x = g.node("Mul", "observation.scaled", []string{x, g.vector("observation.factor", factors)})
	return g.node("Clip", "observation.clipped", []string{x, g.scalar("observation.low", -p.ClipObs), g.scalar("observation.high", p.ClipObs)}), nil
}

func (p Policy) actor(g *graph, x string) (string, error) {
	activation := map[backend.Activation]string{backend.Tanh: "Tanh", backend.ReLU: "Relu"}[p.Network.Activation]
	inputs, head := p.Network.Observations, backend.Head{Segments: p.Network.Segments}
	for i, outputs := range slices.Concat(p.Network.Hidden, []int{head.Outputs()}) {
		layer := fmt.Sprintf("actor.%d", i)
		weight, err := p.parameter(g, layer+".weight", outputs, inputs)
		if err != nil {
			return "", err
		}
		bias, err := p.parameter(g, layer+".bias", outputs)
		if err != nil {
			return "", err
		}
		x = g.node("Gemm", layer+".output", []string{x, weight, bias}, attribute{"transB", 1})
		if i < len(p.Network.Hidden) {
			x = g.node(activation, layer+".activation", []string{x})
		}
		inputs = outputs
	}
	return x, nil
}

func (p Policy) parameter(g *graph, name string, shape ...int) (string, error) {
	data, err := nn.Find(p.Arrays, name, backend.Float32, shape)
	if err != nil {
		return "", err
	}
	return g.constant(name, data, shape...), nil
}
