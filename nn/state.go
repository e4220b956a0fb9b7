package nn

import "github.com/rltrain/rltrain/backend"

// Whole is all of a tensor, as checkpoints hold it.
func Whole(name string, t backend.Tensor) Part { return newPart(name, t, t.Len) }

// Alike adds to the plan a tensor like each of the parts.
func Alike(plan *backend.Plan, prefix string, parts []Part) []Part {
	alike := make([]Part, len(parts))
	for i, part := range parts {
		alike[i] = Whole(prefix+part.Name, plan.Tensor(part.Tensor.Type, part.Tensor.Len))
	}
	return alike
}

// Copies copies each part to the one at its place in the other list.
func Copies(from, to []Part) []backend.Op {
	ops := make([]backend.Op, len(to))
	for i := range to {
		ops[i] = backend.Copy{From: from[i].Tensor, To: to[i].Tensor}
	}
	return ops
}
