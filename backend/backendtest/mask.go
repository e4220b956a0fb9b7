package backendtest

import (
	"fmt"
	"math"
	"testing"

	"github.com/rltrain/rltrain/backend"
)

// mask gives the head's mask for so many rows. Each segment of a row allows one class, a few, or most. A Gaussian's
// entries are 0 or NaN.
func (r *rig) mask(head backend.Head, rows int) backend.Tensor {
	mask := r.output("Mask", rows*head.Outputs())
	r.fills = append(r.fills, func(s *seed) {
		start := 0
		for row := range rows {
			for _, segment := range head.Segments {
				certain, others := s.rng.IntN(segment.Size), chance([]float64{0, 0.3, 0.9}[s.rng.IntN(3)])
				for class := range segment.Size {
					allowed := max(indicator(class == certain), others(s, class))
					if segment.Distribution == backend.Gaussian {
						allowed = cycle(0, math.NaN())(s, row)
					}
					s.put(mask, start+class, allowed, exact)
				}
				start += segment.Size
			}
		}
	})
	return mask
}

func maskCases() []testCase {
	cases := []testCase{
		{"Sample/masked wild logits", wildLogits}, {"Sample/masked one class", oneClassSampled},
		{"Sample/masked rounding", roundedShort}, {"Backward/masked one class", oneClassScored},
		{"Backward/masked unchanged policy", func(r *rig) []backend.Op { return unchangedPolicy(r, segments{5, -2, 2, 19}, true) }},
	}
	for i, all := range []segments{{2}, {3, -2, 1, 7, -3}, {17}, {-17, 33}, {2, 2, 2, 2, 2}} {
		rows, of := sizes[i], shapes[[]int{0, 4, 6, 8, 10}[i]]
		cases = append(cases,
			testCase{fmt.Sprintf("Sample/masked %d rows %v", rows, all), func(r *rig) []backend.Op { return sampleCase(r, all, rows, true) }},
			testCase{fmt.Sprintf("Sample/masked greedy %v", all), func(r *rig) []backend.Op { return greedyCase(r, all, 65, true) }},
			testCase{fmt.Sprintf("Backward/masked %v %v", of, all), func(r *rig) []backend.Op {
				return policyCase(r, of, r.maskedHead(all, of.samples()), i%2 == 0, true)
			}})
	}
	return cases
}

func (r *rig) maskedHead(all segments, rows int) backend.Head {
	head := r.head(all, uniform(-1, 0.5))
	head.Mask = r.mask(head, rows)
	return head
}

// wild is logits that defeat a mask which only adds a large number to them, or multiplies them.
func wild(s *seed, _ int) float64 {
	values := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32, -math.MaxFloat32, 1e30, -1e30, 0}
	return float64(float32(values[s.rng.IntN(len(values))]))
}

// bothWays draws from the outputs and takes the likeliest, and checks that the head's one segment allows each action.
func (r *rig) bothWays(head backend.Head, output backend.Tensor) (drawn, greedy backend.Sample) {
	drawn, greedy = r.sampler(head, output), r.sampler(head, output)
	greedy.Greedy = true
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for _, actions := range []backend.Tensor{drawn.Action, drawn.Control, greedy.Action, greedy.Control} {
			for row, action := range got.values(actions) {
				mask := got.row(head.Mask, row, head.Outputs())
				if class := int(action); class < 0 || class >= len(mask) || float64(class) != action || mask[class] == 0 {
					t.Fatalf("logits %v under the mask %v gave the action %v", got.row(output, row, len(mask)), mask, action)
				}
			}
		}
	})
	return drawn, greedy
}

func wildLogits(r *rig) []backend.Op {
	const rows, classes = 1100, 4
	drawn, greedy := r.bothWays(r.maskedHead(segments{classes}, rows), r.floats("Output", rows*classes, wild))
	return []backend.Op{drawn, greedy}
}

// oneClassHead allows only class i % classes in row i.
func (r *rig) oneClassHead(rows, classes int) backend.Head {
	head := r.head(segments{classes}, nil)
	head.Mask = r.floats("Mask", rows*classes, func(_ *seed, i int) float64 { return indicator(i%classes == i/classes%classes) })
	return head
}

func oneClassSampled(r *rig) []backend.Op {
	const rows, classes = 65, 3
	drawn, greedy := r.bothWays(r.oneClassHead(rows, classes), r.floats("Output", rows*classes, wild))
	r.expectZero(drawn.LogProb, greedy.LogProb)
	return []backend.Op{drawn, greedy}
}

// oneClassScored leaves the policy no choice, and so no entropy and nothing to learn.
func oneClassScored(r *rig) []backend.Op {
	of := shape{65, backend.Tanh, []int{4, 9}}
	ops := policyCase(r, of, r.oneClassHead(of.samples(), 3), false, false)
	op := ops[0].(backend.OldBackward)
	r.expectZero(op.Loss.(backend.PolicyLoss).Stats.Slice(1, 1))
	for _, layer := range op.Network.Stages() {
		r.expectZero(op.Gradient.Slice(layer.Weight, layer.In*layer.Out), op.Gradient.Slice(layer.Bias, layer.Out))
	}
	return ops
}

// roundedShort draws the largest uniform number from equal classes, whose float32 probabilities add up to less, with
// masked classes after them.
func roundedShort(r *rig) []backend.Op {
	const allowed, classes = 31, 33
	head := r.head(segments{classes}, nil)
	head.Mask = r.floats("Mask", classes, func(_ *seed, i int) float64 { return indicator(i < allowed) })
	op := r.sampler(head, r.floats("Output", classes, cycle(0)))
	r.fills = append(r.fills, func(s *seed) {
		// Under this key, the first draw of round 0 is 1 - 2^-24.
		s.set(s.plan.Key, exact, 5124679, 0)
		s.set(op.Stream.Round, exact, 0)
	})
	r.expect(op.Action, allowed-1)
	return []backend.Op{op}
}
