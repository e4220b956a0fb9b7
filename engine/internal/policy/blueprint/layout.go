package blueprint

import (
	"fmt"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// Leaf says where an array or a number of an observation lies once that is flattened, and in what form. ONNX files
// hold it as JSON.
type Leaf struct {
	Path     []any   `json:"path"` // the keys and indices that lead to it
	Offset   int     `json:"offset"`
	Width    int     `json:"width"`
	Encoding string  `json:"encoding"`
	Counts   []int   `json:"counts,omitempty"`
	Starts   []int64 `json:"starts,omitempty"`

	Space host.Space `json:"-"`
}

// Name follows the path from "observation". It is given how to write a Dict's key.
func (l Leaf) Name(ofKey func(string) string) string {
	name := "observation"
	for _, step := range l.Path {
		if key, ok := step.(string); ok {
			name += ofKey(key)
		} else {
			name += fmt.Sprintf("[%d]", step)
		}
	}
	return name
}

// Index is where a number of a flattened array was, as in [1][2].
func Index(shape []int, flat int) (text string) {
	for _, length := range slices.Backward(shape) {
		text, flat = fmt.Sprintf("[%d]%s", flat%length, text), flat/length
	}
	return text
}

// Layout lists an observation's leaves, for programs that flatten it without Gymnasium.
func Layout(observation host.Space) []Leaf { return appendLeaves(nil, observation, []any{}) }

func appendLeaves(leaves []Leaf, s host.Space, path []any) []Leaf {
	if s.Type == host.Dict || s.Type == host.Tuple {
		for i, part := range s.Parts {
			var step any = i
			if s.Type == host.Dict {
				step = s.Keys[i]
			}
			leaves = appendLeaves(leaves, part, append(slices.Clip(path), step))
		}
		return leaves
	}
	l := Leaf{Path: path, Space: s, Width: s.Width(), Encoding: "row-major"}
	if len(leaves) > 0 {
		last := leaves[len(leaves)-1]
		l.Offset = last.Offset + last.Width
	}
	if s.Type == host.Discrete || s.Type == host.MultiDiscrete {
		l.Encoding, l.Counts, l.Starts = "one-hot", s.Counts, make([]int64, len(s.Counts))
		copy(l.Starts, s.Starts)
	}
	if l.Width == 0 {
		return leaves
	}
	return append(leaves, l)
}
