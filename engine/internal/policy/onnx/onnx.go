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

func describe(view blueprint.View) string {
	text := "A deterministic policy. It takes raw observations: any normalisation and clipping are in the graph. " +
		"It fails on an observation that is not finite."
	if view.Frames > 1 {
		text += fmt.Sprintf(" A row is the latest %d observations, oldest first. At an episode's start, repeat its first.", view.Frames)
	}
	return text
}

// Policy is what a model is made from.
type Policy struct {
	Network nn.Architecture
	// Arrays are one seed's, named as in a policy file. The last layer gives the environment's units, unless it is squashed.
	Arrays []backend.Array
	// Normalize scales observations by the statistics in Arrays, and clips them to ±ClipObs.
	Normalize bool
	ClipObs   float32
	// Spaces are the task's. The model takes so many Frames of its observations, without the keys in CriticOnly.
	Spaces     host.Spaces
	Frames     int
	CriticOnly []string
	// Metadata goes in the file, together with a description of the spaces.
	Metadata map[string]string
}

// Encode returns the model's file. The same policy always gives the same bytes.
func Encode(p Policy) ([]byte, error) {
	if err := p.checkSpaces(); err != nil {
		return nil, err
	}
	network, err := blueprint.ReadNetwork(p.Arrays, p.Network, p.Spaces.Action, p.Normalize, p.ClipObs)
	if err != nil {
		return nil, err
	}
	g, view := &graph{}, p.view()
	g.input(inputName, float32Type, view.Width())
	x := requireFinite(g, inputName, "observation")
	if p.Normalize {
		x = normalize(g, x, network)
	}
	x = requireFinite(g, actor(g, x, network.HostNetwork), "output")
	if network.Squashes {
		x = squash(g, x, network.Rescaling)
	}
	act(g, x, view)
	layout, _ := json.Marshal(blueprint.Layout(view.Spaces.Observation)) // it holds only strings and integers
	metadata := map[string]string{"spaces": p.Spaces.Text(), "observation_layout": string(layout)}
	maps.Copy(metadata, p.Metadata)
	file := g.model(describe(view), metadata)
	if len(file) > math.MaxInt32 {
		return nil, fmt.Errorf("the model takes %d bytes, and an ONNX file holds less than 2 GiB", len(file))
	}
	return file, nil
}

func (p Policy) view() blueprint.View { return blueprint.ViewOf(p.Spaces, p.Frames, p.CriticOnly) }

func (p Policy) checkSpaces() error {
	if err := p.Spaces.Validate(); err != nil {
		return err
	}
	if view, inputs := p.view(), len(p.Network.ActorColumns()); view.Width() != inputs {
		return fmt.Errorf("the network takes %d numbers, and the observations %v flatten to %d", inputs, view.Spaces.Observation, view.Width())
	}
	segments := blueprint.Segments(p.Spaces.Action)
	if p.Spaces.Action.Type == host.Box && p.Network.Squashes() {
		segments[0].Distribution = p.Network.Segments[0].Distribution
	}
	if !slices.Equal(p.Network.Segments, segments) {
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
