package backendtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/envs/host"
)

// wideCases have the largest heads that a user's environment may ask for, and observations as large as an image.
func wideCases() []testCase {
	cases := []testCase{
		{"Sample/no bounds", unbounded},
		{"Sample/most Gaussian columns", func(r *rig) []backend.Op { return sampleCase(r, segments{-host.MaxColumns}, 2, false) }},
		{"Sample/most classes", func(r *rig) []backend.Op { return greedyCase(r, segments{host.MaxChoices}, 2, true) }},
		{"Sample/most classes and segments", func(r *rig) []backend.Op {
			return greedyCase(r, slices.Repeat(segments{host.MaxChoices / host.MaxColumns}, host.MaxColumns), 2, true)
		}},
		{"Backward/300 Gaussian columns", func(r *rig) []backend.Op {
			return policyCase(r, shape{2, backend.Tanh, []int{3}}, r.head(segments{-300}, uniform(-1, 0.5)), false, false)
		}},
		{"Track/images", func(r *rig) []backend.Op { return trackCase(r, 3, imageWidth) }},
		{"Backward/images", images},
	}
	for name, all := range map[string]segments{
		"most bits": slices.Repeat(segments{2}, host.MaxColumns), "chess moves": {4672}, "ragged": slices.Repeat(segments{1, 3, 2, 1, 5}, 60),
	} {
		for _, masked := range []bool{false, true} {
			name := fmt.Sprintf("%s masked=%t", name, masked)
			cases = append(cases,
				testCase{"Sample/" + name, func(r *rig) []backend.Op { return sampleCase(r, all, 2, masked) }},
				testCase{"Backward/" + name, func(r *rig) []backend.Op { return widePolicy(r, all, masked) }})
		}
	}
	return cases
}

// imageWidth is four frames of 84x84 pixels.
const imageWidth = 84 * 84 * 4

// looseness is how many times the usual error a ratio of probabilities has. The float32 sum of n columns'
// log-probabilities rounds n times, each time in proportion to n.
func looseness(head backend.Head) float64 { return max(1, math.Pow(float64(head.Actions())/32, 1.5)) }

// mostNumericClasses is the size of head past which central differences, which take its square in time, give way to
// categoricalSlopes.
const mostNumericClasses = 500

// categoricalSlopes differentiates byLogProb * log p(actions) + byEntropy * entropy by the outputs of a head that has no
// Gaussian.
func categoricalSlopes(head backend.Head, all []column, actions []float64, byLogProb, byEntropy float64) []float64 {
	slopes, start := make([]float64, head.Outputs()), 0
	for j, c := range all {
		entropy := c.entropy()
		for k, logP := range c.logProbs() {
			p, taken := math.Exp(logP), indicator(float64(c.classes[k]) == actions[j])
			slopes[start+c.classes[k]] = byLogProb*(taken-p) - byEntropy*p*(logP+entropy)
		}
		start += head.Segments[j].Size
	}
	return slopes
}

// widePolicy never clips, since a ratio's rounding could then decide whether it does.
func widePolicy(r *rig, all segments, masked bool) []backend.Op {
	of, head := shape{3, backend.Tanh, []int{2, 3}}, r.head(all, nil)
	if masked {
		head.Mask = r.mask(head, of.samples())
	}
	op := policyCase(r, of, head, false, false)[0].(backend.OldBackward)
	loss := op.Loss.(backend.PolicyLoss)
	loss.ClipRange = r.setting("no ClipRange", 10)
	op.Loss = loss
	return []backend.Op{op}
}

// unbounded has the bounds that stand for none, and means from small to nearly that large.
func unbounded(r *rig) []backend.Op {
	const rows = 17
	op := r.sampler(r.head(segments{-2}, cycle(0)), r.floats("Output", 2*rows, cycle(3e38, -3e38, 0.5)))
	op.Low, op.High = r.floats("no Low", 2, cycle(-math.MaxFloat32)), r.floats("no High", 2, cycle(math.MaxFloat32))
	op.Greedy = true
	return []backend.Op{op}
}

// images normalises them and takes them through a critic and back. Most pixels are at their mean, which keeps the
// rounding of such long sums within the usual tolerance.
func images(r *rig) []backend.Op {
	of := shape{9, backend.Tanh, []int{imageWidth, 2}}
	critic, b := r.networks(of, 1)[0], batch{rig: r, samples: of.rows}
	b.observed = r.floats("Input", b.samples*imageWidth, func(s *seed, i int) float64 { return chance(0.01)(s, i) * normal(0, 8)(s, i) })
	scaling := r.floats("Scaling", 2*imageWidth, func(_ *seed, i int) float64 { return float64(i / imageWidth) })
	input := r.output("normalised", b.observed.Len)
	return []backend.Op{
		backend.Normalize{Scaling: scaling, Clip: r.setting("Clip", 10), In: b.observed, Out: input},
		backend.Forward{Network: critic, Input: input, Output: r.output("Output", b.samples)},
		backend.OldBackward{
			Network: critic, Input: input, Rows: r.ints("Rows", of.rows, below(b.samples)), Loss: b.valueLoss(critic),
			Gradient: r.output("Gradient", critic.Parameters.Len),
		},
	}
}
