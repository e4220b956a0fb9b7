package trajectory

import (
	"math"
	"slices"

	"github.com/rltrain/rltrain/engine/internal/learn/metric"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/host"
)

// Part is an array of an observation or an action, or a single number, in the user's terms.
type Part struct {
	Name  string // as in observation/arm, where arm is a Dict's key
	Shape []int
	Size  int

	first   int   // in the flattened vector
	ends    []int // of each one-hot number, from first; nil if the numbers are plain
	starts  []int64
	rounded bool
}

// Observed lists the parts of an observation, in the order in which it is flattened.
func Observed(space host.Space) (parts []Part) {
	for _, leaf := range blueprint.Layout(space) {
		name := leaf.Name(func(key string) string { return "/" + key })
		p, end := Part{Name: name, Shape: leaf.Space.Shape, Size: leaf.Space.Columns(), first: leaf.Offset, starts: leaf.Starts}, 0
		for _, count := range leaf.Counts {
			end += count
			p.ends = append(p.ends, end)
		}
		parts = append(parts, p)
	}
	return parts
}

// Acted is the action, which it reads from a step's Control as the environment gets it.
func Acted(space host.Space) Part {
	p := Part{Name: "action", Shape: space.Shape, Size: space.Columns(), rounded: space.Integer}
	if space.Type == host.Discrete || space.Type == host.MultiDiscrete {
		p.starts = space.Starts
	}
	return p
}

// InfoName is the column of a number in info.
func InfoName(name string) string { return metric.Info + name }

// NameOf names one of the part's numbers, as in action[2][0]. A part's only number has its name.
func (p *Part) NameOf(number int) string {
	if p.Size == 1 {
		return p.Name
	}
	return p.Name + blueprint.Index(p.Shape, number)
}

// Value reads one of the part's numbers from a flattened observation, or a Control.
func (p *Part) Value(vector []float32, number int) float64 {
	value := float64(p.fromStart(vector, number))
	if len(p.starts) > 0 {
		value += float64(p.starts[number])
	}
	return value
}

func (p *Part) fromStart(vector []float32, number int) float32 {
	vector = vector[p.first:]
	switch {
	case p.ends != nil:
		begin := 0
		if number > 0 {
			begin = p.ends[number-1]
		}
		return float32(slices.Index(vector[begin:p.ends[number]], 1))
	case p.rounded:
		return float32(math.RoundToEven(float64(vector[number])))
	}
	return vector[number]
}
