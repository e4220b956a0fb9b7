// Package onnx writes a policy as an ONNX model, which turns raw observations into the actions that evaluation takes.
package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/nn"
)

// The names of the model's input and output.
const (
	inputName  = "observation"
	outputName = "action"
)

const description = "A deterministic policy. It takes raw observations: any normalisation and clipping are in the graph."

// Policy is what a model is made from.
type Policy struct {
	Network nn.Architecture
	// Arrays are one seed's, named as in a policy file.
	Arrays []backend.Array
	// Normalize scales observations by the statistics in Arrays, and clips them to ±ClipObs.
	Normalize bool
	ClipObs   float32
	// Low and High bound each continuous action.
	Low, High []float32
	Metadata  map[string]string
}

// Encode returns the model's file. The same policy always gives the same bytes.
func Encode(p Policy) ([]byte, error) {
	g, x := &graph{}, inputName
	g.input(x, float32Type, p.Network.Observations)
	var err error
	if p.Normalize {
		if x, err = p.normalize(g, x); err != nil {
			return nil, err
		}
	}
	if x, err = p.actor(g, x); err != nil {
		return nil, err
	}
	if err := p.head(g, x); err != nil {
		return nil, err
	}
	file := g.model(description, p.Metadata)
	if len(file) > math.MaxInt32 {
		return nil, fmt.Errorf("the model takes %d bytes, and an ONNX file holds less than 2 GiB", len(file))
	}
	return file, nil
}

// normalize rounds as backend.Scaling and backend.Normalize do. Folding it into the first layer would lose the clip,
// and dividing by the deviation would round otherwise.
func (p Policy) normalize(g *graph, x string) (string, error) {
	shape := []int{p.Network.Observations}
	means, err := nn.Find(p.Arrays, "observation.mean", backend.Float64, shape)
	if err != nil {
		return "", err
	}
	variances, err := nn.Find(p.Arrays, "observation.var", backend.Float64, shape)
	if err != nil {
		return "", err
	}
	var shifts, factors []float32
	for i, mean := range backend.Values[float64](means) {
		shifts = append(shifts, float32(mean))
		factors = append(factors, float32(1/math.Sqrt(backend.Values[float64](variances)[i]+1e-8)))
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

// head is a greedy backend.Sample. Its output has the type and shape of a Gymnasium vector environment's actions.
func (p Policy) head(g *graph, x string) error {
	if len(p.Network.Segments) != 1 {
		return fmt.Errorf("an action of %d parts cannot be written as ONNX", len(p.Network.Segments))
	}
	switch segment := p.Network.Segments[0]; segment.Distribution {
	case backend.Categorical:
		// ArgMax too takes the first of equal classes.
		g.node("ArgMax", outputName, []string{x}, attribute{"axis", 1}, attribute{"keepdims", 0})
		g.output(outputName, int64Type)
	case backend.Gaussian:
		// Clip takes only one pair of bounds for all columns.
		x = g.node("Max", "action.raised", []string{x, g.vector("action.low", p.Low)})
		g.node("Min", outputName, []string{x, g.vector("action.high", p.High)})
		g.output(outputName, float32Type, segment.Size)
	default:
		return fmt.Errorf("action distribution %d cannot be written as ONNX", segment.Distribution)
	}
	return nil
}
