package onnx

import (
	"encoding/json"
	"slices"

	"github.com/rltrain/rltrain/envs/host"
)

// leaf says where an array or a number of an observation lies in the model's input, and in what form.
type leaf struct {
	Path     []any   `json:"path"` // the keys and indices that lead to it
	Offset   int     `json:"offset"`
	Width    int     `json:"width"`
	Encoding string  `json:"encoding"`
	Counts   []int   `json:"counts,omitempty"`
	Starts   []int64 `json:"starts,omitempty"`
}

// layout lists an observation's leaves as JSON, for programs that flatten it without Gymnasium.
func layout(observation host.Space) string {
	text, _ := json.Marshal(appendLeaves(nil, observation, []any{})) // it holds only strings and integers
	return string(text)
}

func appendLeaves(leaves []leaf, s host.Space, path []any) []leaf {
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
	l := leaf{Path: path, Width: s.Width(), Encoding: "row-major"}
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
