package backendtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
)

func (s *seed) transitions(op backend.Transitions) {
	samples := op.Continues.Len
	width, actions := op.Next.Len/samples, op.Action.Len/samples
	for i := range samples {
		features := s.row(op.Observation, i, width)
		for c, x := range s.row(op.Next, i, width) {
			features = append(features, x-features[c])
		}
		action, column := s.row(op.Action, i, actions), 0
		for _, segment := range op.Segments {
			if segment.Distribution == backend.Categorical {
				for class := range segment.Size {
					features = append(features, indicator(action[column] == float64(class)))
				}
				column++
				continue
			}
			var squares []float64
			for range segment.Size {
				x := clip(action[column], s.at(op.Low, column), s.at(op.High, column))
				features, squares, column = append(features, x), append(squares, square(x)), column+1
			}
			features = append(features, squares...)
		}
		for c, x := range features {
			s.near(op.Features, i*len(features)+c, x, single)
		}
		s.put(op.Continues, i, indicator(s.at(op.Terminated, i) == 0), exact)
	}
}

func (s *seed) gather(op backend.Gather) {
	for i, row := range s.values(op.Rows) {
		s.put(op.Out, i, s.at(op.Values, int(row)), exact)
	}
}

func (s *seed) replace(op backend.Replace) {
	for i, value := range s.values(op.Values) {
		if s.number(op.If) != 0 && s.at(op.Only, i) != 0 {
			value = s.at(op.With, i)
		}
		s.put(op.Out, i, value, exact)
	}
}

func estimateCases() []testCase {
	cases := slices.Concat(atSizes("Gather", gatherCase), atSizes("Replace", replaceCase))
	for i, samples := range sizes {
		all := []segments{{3}, {-2}, {2, -3, 4, -1}}[i%3]
		cases = append(cases, testCase{fmt.Sprintf("Transitions/%d %v", samples, all), func(r *rig) []backend.Op {
			return transitionsCase(r, samples, 1+3*i, r.head(all, cycle(0)))
		}})
	}
	return cases
}

func transitionsCase(r *rig, samples, width int, head backend.Head) []backend.Op {
	actions := head.Actions()
	return []backend.Op{backend.Transitions{
		Segments:    head.Segments,
		Observation: r.floats("Observation", samples*width, normal(0, 3)), Next: r.floats("Next", samples*width, normal(0, 3)),
		Action: r.floats("Action", samples*actions, below(3)),
		Low:    r.floats("Low", actions, uniform(-1, 0.5)), High: r.floats("High", actions, uniform(1.5, 3)),
		Terminated: r.ints("Terminated", samples, chance(0.3)),
		Features:   r.output("Features", samples*backend.TransitionFeatures(width, head.Segments)), Continues: r.output("Continues", samples),
	}}
}

func gatherCase(r *rig, n int) []backend.Op {
	rows := (n + 1) / 2
	return []backend.Op{backend.Gather{Values: r.floats("Values", n, normal(0, 1)), Rows: r.ints("Rows", rows, below(n)), Out: r.output("Out", rows)}}
}

// replaceCase gives the seed that wants no replacement one that is not finite, which must not matter.
func replaceCase(r *rig, n int) []backend.Op {
	return []backend.Op{backend.Replace{
		Values: r.floats("Values", n, normal(0, 2)),
		With:   r.floats("With", n, func(s *seed, i int) float64 { return bySeed(math.NaN(), 0, 0)(s, i) + normal(0, 1)(s, i) }),
		If:     r.ints("If", 1, bySeed(0, 1, 1)), Only: r.floats("Only", n, chance(0.8)), Out: r.output("Out", n),
	}}
}
