// Package cheader writes a policy as one C99 header, which takes the actions that the engine's Actor takes.
//
// The C is in header.h.tmpl and functions.h.tmpl. It repeats the vector kernels' arithmetic step for step, fused multiply-adds and tanh
// included: actions that range over thousands agree to 1e-5 only if every bit does.
package cheader

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/nn"
)

// formatVersion changes when a program that was written for an earlier header would have to.
const formatVersion = 1

// The template says rltrain_ and RLTRAIN_ where the prefix goes, so that it reads as the C that it makes.
//
//go:embed header.h.tmpl
var source string

// The functions that only some networks need.
//
//go:embed functions.h.tmpl
var functions string

// Labels is what a header says beside the policy.
type Labels struct {
	Prefix, Env string
	Seed        int64
	CriticOnly  []string // the keys that the observation lacks
}

// header is what the template reads.
type header struct {
	blueprint.Policy
	Labels
	Version int
	// Digest tells one policy from another, so that the include guard never hides one behind another of its prefix.
	Digest string

	ObservationSize, ActionSize, MaskSize       int
	ObservationLegend, ActionLegend, MaskLegend []string
	FrameLegend                                 []string
	OneHot, MaskInObservation, MaskNeeded       bool
	Activation                                  string // empty without hidden layers
	LayerNorm                                   bool

	Arrays []array
	// Steps are the layers, which write into two buffers in turn. The last writes the scores.
	Steps          []step
	Scores, Others int // the lengths of the buffers
	Clip           string
	Flash, Stack   int // in bytes

	err error
}

type array struct {
	Type, Name, Values string
	Length             int
}

type step struct {
	In, Out    int
	From, To   string
	Normalizes bool
}

// Encode returns the header's file. The same policy and labels always give the same bytes.
func Encode(p blueprint.Policy, labels Labels) ([]byte, error) {
	if err := CheckPrefix(labels.Prefix); err != nil {
		return nil, err
	}
	action := p.Spaces.Action
	h := &header{
		Policy: p, Labels: labels, Version: formatVersion, ObservationSize: p.Width(), ActionSize: action.Columns(),
		ObservationLegend: observationLegend(p), ActionLegend: actionLegend(action), MaskLegend: maskLegend(action),
		FrameLegend: frameLegend(p.View),
	}
	h.OneHot = slices.ContainsFunc(blueprint.Layout(p.Spaces.Observation), func(l blueprint.Leaf) bool { return l.Counts != nil })
	if p.Table != nil {
		h.addTable(p.Table)
	} else {
		h.addNetwork(p.Network)
	}
	h.addActions()
	if h.err != nil {
		return nil, h.err
	}
	h.Stack = floatBytes * (h.Scores + h.Others)
	h.Digest = h.digest()

	prefixed := strings.NewReplacer("rltrain_", labels.Prefix+"_", "RLTRAIN_", strings.ToUpper(labels.Prefix)+"_", "\r\n", "\n").Replace(source + functions)
	parsed, err := template.New("header").Funcs(template.FuncMap{"quote": quote}).Parse(prefixed)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = parsed.Execute(&file, h)
	return file.Bytes(), err
}

// Exponential is whether the activation needs exp.
func (h *header) Exponential() bool { return h.Activation == "elu" || h.Activation == "silu" }

// digest adds the later kinds of policy only where they are used, so that exporting another again gives the same file.
func (h *header) digest() string {
	text := fmt.Append(nil, h.Prefix, h.Spaces.Text(), h.Arrays, h.Clip, h.Activation == "relu")
	if squashes := h.Network != nil && h.Network.Squashes; squashes || h.Exponential() {
		text = fmt.Append(text, squashes, h.Activation)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%X", sum[:8])
}

func (h *header) addNetwork(n *blueprint.Network) {
	stages := n.Stages()
	h.LayerNorm = stages[0].Normalizes()
	for name, activation := range nn.Activations {
		if activation == stages[0].Activation {
			h.Activation = name
		}
	}
	if len(n.Shifts) > 0 {
		h.Clip = literal(min(n.Clip, math.MaxFloat32))
		h.addFloats("input_means", n.Shifts)
		h.addFloats("input_factors", n.Factors)
	}
	from := "observation"
	for i, layer := range stages {
		h.addFloats(fmt.Sprint("weights", i), n.Weights(layer.Dense))
		h.addFloats(fmt.Sprint("biases", i), n.Biases(layer.Dense))
		if layer.Normalizes() {
			gains, offsets := n.Norm(layer.Norm)
			h.addFloats(fmt.Sprint("gains", i), gains)
			h.addFloats(fmt.Sprint("offsets", i), offsets)
		}
		to, length := "scores", &h.Scores
		if (len(stages)-i)%2 == 0 {
			to, length = "others", &h.Others
		}
		h.Steps, from, *length = append(h.Steps, step{layer.In, layer.Out, from, to, layer.Normalizes()}), to, max(*length, layer.Out)
	}
	if n.Rescaling.Changes() {
		h.addFloats("output_shifts", n.Rescaling.Shifts)
		h.addFloats("output_scales", n.Rescaling.Scales)
	}
}

func (h *header) addTable(t *blueprint.Table) {
	var firsts, counts []int
	for _, levels := range t.Levels {
		firsts, counts = append(firsts, levels.Low), append(counts, levels.Count)
	}
	h.addIntegers("level_firsts", firsts)
	h.addIntegers("level_counts", counts)
	h.addIntegers("ranks", t.Ranks)
	h.Scores = t.Choices
}

func (h *header) addActions() {
	action := h.Spaces.Action
	choices := action.Choices()
	if choices == nil {
		h.addFloats("lows", action.Low)
		h.addFloats("highs", action.High)
		return
	}
	var starts []int
	for i, count := range choices {
		starts, h.MaskSize = append(starts, int(start(action, i))), h.MaskSize+count
	}
	h.addIntegers("choices", choices)
	h.addIntegers("starts", starts)
	columns := h.MaskColumns()
	h.MaskInObservation, h.MaskNeeded = columns != nil, h.Spaces.Masked && columns == nil
	if h.MaskInObservation {
		h.addIntegers("mask_columns", columns)
	}
}

// The sizes of a float and a long on a 32-bit processor.
const floatBytes, longBytes = 4, 4

func (h *header) addFloats(name string, values []float32) {
	if slices.ContainsFunc(values, func(value float32) bool { return value-value != 0 }) {
		h.err = fmt.Errorf("it holds a number that is not finite, in %s", name)
	}
	h.Arrays = append(h.Arrays, array{"float", name, initializer(values, 6, literal), len(values)})
	h.Flash += floatBytes * len(values)
}

// addIntegers takes a byte for each if that is enough. An int may have only 16 bits.
func (h *header) addIntegers(name string, values []int) {
	kind, size := "long", longBytes
	if slices.Min(values) >= 0 && slices.Max(values) <= math.MaxUint8 {
		kind, size = "unsigned char", 1
	}
	h.Arrays = append(h.Arrays, array{kind, name, initializer(values, 24, strconv.Itoa), len(values)})
	h.Flash += size * len(values)
}
