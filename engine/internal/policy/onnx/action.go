package onnx

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/policy/blueprint"
	"github.com/rltrain/rltrain/envs/host"
)

// act is the nn.Policy's Mode for the actor's outputs x, and then what makes its columns an action of the space.
func act(g *graph, x string, view blueprint.View) {
	action := view.Spaces.Action
	if action.Type == host.Box {
		continuous(g, x, action)
		g.output(outputName, float32Type, action.Shape...)
		return
	}
	if view.Spaces.Masked {
		x = mask(g, x, view)
	}
	if slices.ContainsFunc(action.Starts, func(start int64) bool { return start != 0 }) {
		indices := likeliest(g, x, action, "action.indices")
		g.node("Add", outputName, []string{indices, g.integers("action.starts", action.Starts, action.Shape...)})
	} else {
		likeliest(g, x, action, outputName)
	}
	g.output(outputName, int64Type, action.Shape...)
}

// squash takes means into [-1, 1], and from there onto the action's bounds.
func squash(g *graph, x string, r host.Rescaling) string {
	x = g.node("Tanh", "action.squashed", []string{x})
	if !r.Changes() {
		return x
	}
	x = g.node("Sub", "action.shifted", []string{x, g.vector("action.shift", r.Shifts)})
	return g.node("Mul", "action.scaled", []string{x, g.vector("action.scale", r.Scales)})
}

func continuous(g *graph, x string, action host.Space) {
	if len(action.Shape) != 1 {
		shape := []int64{-1}
		for _, size := range action.Shape {
			shape = append(shape, int64(size))
		}
		x = g.node("Reshape", "action.shaped", []string{x, g.integers("action.shape", shape, len(shape))})
	}
	// Clip takes only one pair of bounds for all columns.
	x = g.node("Max", "action.raised", []string{x, g.constant("action.low", backend.Bytes(action.Low), action.Shape...)})
	bounded := []string{x, g.constant("action.high", backend.Bytes(action.High), action.Shape...)}
	if action.Integer {
		g.node("Round", outputName, []string{g.node("Min", "action.bounded", bounded)}) // halves to even
	} else {
		g.node("Min", outputName, bounded)
	}
}

// mask puts every allowed logit above every other, and requires a choice for each number of the action.
func mask(g *graph, x string, view blueprint.View) string {
	flags, spaces := maskName, view.Spaces
	if columns := view.MaskColumns(); columns != nil {
		flags = g.node("Gather", "mask.observed", []string{inputName, g.indices("mask.columns", columns)}, attribute{"axis", 1})
	} else {
		g.input(maskName, int8Type, spaces.MaskWidth())
	}
	allowed := g.node("Cast", "mask.allowed", []string{flags}, attribute{"to", boolType})

	// A number has a choice if the count of allowed ones grows between its first and its last.
	var firsts, lasts []int
	end := 0
	for _, count := range spaces.Action.Choices() {
		firsts, lasts, end = append(firsts, end), append(lasts, end+count-1), end+count
	}
	ones := g.node("Cast", "mask.ones", []string{allowed}, attribute{"to", float32Type})
	through := g.node("CumSum", "mask.through", []string{ones, g.integers("mask.along", []int64{1})})
	before := g.node("Sub", "mask.before", []string{through, ones})
	some := g.node("Less", "mask.some", []string{
		g.node("Gather", "mask.before_first", []string{before, g.indices("mask.firsts", firsts)}, attribute{"axis", 1}),
		g.node("Gather", "mask.through_last", []string{through, g.indices("mask.lasts", lasts)}, attribute{"axis", 1}),
	})
	x = require(g, x, some, "mask", "mask_allows_no_choice")
	return g.node("Where", "logits.masked", []string{allowed, x, g.scalar("logits.never", float32(math.Inf(-1)))})
}

// likeliest writes the index of each number's largest logit. ArgMax takes the first of equal ones, as rltrain does.
//
// One ArgMax serves all the numbers whose counts have the same bit length, so there are at most 17, however many numbers
// there are. A shorter run of logits is padded with its last, which never wins the tie, and that at most doubles it.
func likeliest(g *graph, x string, action host.Space, output string) string {
	if action.Type == host.Discrete {
		return g.node("ArgMax", output, []string{x}, attribute{"axis", 1}, attribute{"keepdims", 0})
	}
	type run struct{ number, first, count int }
	groups, first := map[int][]run{}, 0
	for number, count := range action.Choices() {
		length := bits.Len(uint(count))
		groups[length] = append(groups[length], run{number, first, count})
		first += count
	}

	var results []string
	places, place := make([]int64, action.Columns()), int64(0)
	for _, length := range slices.Sorted(maps.Keys(groups)) {
		runs, name := groups[length], fmt.Sprintf("choices.%d", len(results))
		longest := slices.MaxFunc(runs, func(a, b run) int { return a.count - b.count }).count
		var columns []int64
		for _, r := range runs {
			for class := range longest {
				columns = append(columns, int64(r.first+min(class, r.count-1)))
			}
			places[r.number] = place
			place++
		}
		logits := g.node("Gather", name+".logits", []string{x, g.integers(name+".columns", columns, len(runs), longest)}, attribute{"axis", 1})
		results = append(results, g.node("ArgMax", name+".likeliest", []string{logits}, attribute{"axis", 2}, attribute{"keepdims", 0}))
	}
	all := g.node("Concat", "choices.all", results, attribute{"axis", 1})
	return g.node("Gather", output, []string{all, g.integers("choices.places", places, action.Shape...)}, attribute{"axis", 1})
}
