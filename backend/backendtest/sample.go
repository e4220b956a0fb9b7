package backendtest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// column is the distribution of one action column: a categorical's allowed classes and their logits, or else a Gaussian.
type column struct {
	classes      []int
	logits       []float64
	mean, logStd float64
}

// allowed is a row of the head's mask, which is all ones if it has none.
func (s *seed) allowed(head backend.Head, row int) []float64 {
	if !head.Mask.Present() {
		return slices.Repeat([]float64{1}, head.Outputs())
	}
	return s.row(head.Mask, row, head.Outputs())
}

func columns(head backend.Head, outputs, allowed, logStd []float64) []column {
	var all []column
	for _, segment := range head.Segments {
		if segment.Distribution == backend.Categorical {
			var c column
			for class, logit := range outputs[:segment.Size] {
				if allowed[class] != 0 {
					c.classes, c.logits = append(c.classes, class), append(c.logits, logit)
				}
			}
			all = append(all, c)
		} else {
			for i := range segment.Size {
				all = append(all, column{mean: outputs[i], logStd: logStd[i]})
			}
			logStd = logStd[segment.Size:]
		}
		outputs, allowed = outputs[segment.Size:], allowed[segment.Size:]
	}
	return all
}

func (c column) logProbs() []float64 {
	top, sum := slices.Max(c.logits), 0.0
	for _, logit := range c.logits {
		sum += math.Exp(logit - top)
	}
	logProbs, logSum := make([]float64, len(c.logits)), math.Log(sum)
	for i, logit := range c.logits {
		logProbs[i] = logit - top - logSum
	}
	return logProbs
}

func (c column) finite() bool { return finite(c.mean) && (c.logits == nil || finite(mean(c.logits))) }

func (c column) logProb(action float64) float64 {
	if c.logits != nil {
		return c.logProbs()[slices.Index(c.classes, int(action))]
	}
	return -square((action-c.mean)/math.Exp(c.logStd))/2 - c.logStd - math.Log(2*math.Pi)/2
}

func (c column) entropy() float64 {
	if c.logits == nil {
		return c.logStd + math.Log(2*math.Pi*math.E)/2
	}
	entropy := 0.0
	for _, logProb := range c.logProbs() {
		entropy -= math.Exp(logProb) * logProb
	}
	return entropy
}

func (c column) likeliest() float64 {
	if c.logits == nil {
		return c.mean
	}
	return float64(c.classes[slices.Index(c.logits, slices.Max(c.logits))])
}

func (s *seed) draw(c column, key random.Key, i, j uint32) float64 {
	if c.logits == nil {
		return c.mean + math.Exp(c.logStd)*float64(key.Normal(i, j))
	}
	u, cumulative, last := float64(key.Uniform(i, j)), 0.0, len(c.logits)-1
	for k, logProb := range c.logProbs()[:last] {
		cumulative += math.Exp(logProb)
		s.decide(cumulative, u)
		if cumulative > u {
			return float64(c.classes[k])
		}
	}
	return float64(c.classes[last])
}

func (s *seed) sample(op backend.Sample) {
	key, rows, width := s.stream(op.Stream), op.LogProb.Len, op.Head.Actions()
	for row := range rows {
		all, logProb := columns(op.Head, s.row(op.Output, row, op.Head.Outputs()), s.allowed(op.Head, row), s.values(op.Head.LogStd)), 0.0
		if slices.ContainsFunc(all, func(c column) bool { return !c.finite() }) {
			s.unspecified(op.Action.Slice(row*width, width), op.Control.Slice(row*width, width), op.LogProb.Slice(row, 1))
			continue
		}
		for j, c := range all {
			action, tolerance := c.likeliest(), float64(exact)
			if !op.Greedy {
				action = s.draw(c, key, uint32(s.counter(op.Step)*rows+row), uint32(j))
				tolerance = single * indicator(c.logits == nil)
			}
			s.near(op.Action, row*width+j, action, tolerance)
			s.near(op.Control, row*width+j, clip(action, s.at(op.Low, j), s.at(op.High, j)), tolerance)
			logProb += c.logProb(action)
		}
		s.near(op.LogProb, row, logProb, single)
	}
}

// segments writes a head briefly: n is a categorical of n classes, and -n a Gaussian of n columns.
type segments []int

var heads = []segments{{2}, {-1}, {3, -2, 1, 7, -3}, {17}, {-7}, {1}, {-17, 33}}

func (all segments) String() string {
	name := ""
	for _, size := range all {
		if size < 0 {
			name += fmt.Sprintf(" gaussian%d", -size)
		} else {
			name += fmt.Sprintf(" categorical%d", size)
		}
	}
	return name[1:]
}

func (r *rig) head(all segments, logStd source) backend.Head {
	var head backend.Head
	gaussians := 0
	for _, size := range all {
		segment := backend.Segment{Distribution: backend.Categorical, Size: size}
		if size < 0 {
			segment = backend.Segment{Distribution: backend.Gaussian, Size: -size}
			gaussians -= size
		}
		head.Segments = append(head.Segments, segment)
	}
	head.LogStd = r.floats("LogStd", gaussians, logStd)
	return head
}

// sampler makes a Sample of the outputs, with bounds that clip many Gaussian draws and no class.
func (r *rig) sampler(head backend.Head, output backend.Tensor) backend.Sample {
	rows, width := output.Len/head.Outputs(), head.Actions()
	var low, high []float64
	ones := slices.Repeat([]float64{1}, head.Outputs())
	for j, c := range columns(head, ones, ones, ones) {
		if c.logits == nil {
			low, high = append(low, -1-0.1*float64(j)), append(high, 0.5+0.1*float64(j))
		} else {
			low, high = append(low, 0), append(high, float64(len(c.logits)-1))
		}
	}
	return backend.Sample{
		Head: head, Output: output, Stream: r.stream(random.Actions),
		Low: r.floats("Low", width, cycle(low...)), High: r.floats("High", width, cycle(high...)),
		Action: r.output("Action", rows*width), LogProb: r.output("LogProb", rows), Control: r.output("Control", rows*width),
	}
}

func sampleCases() []testCase {
	cases := []testCase{{"Sample/worked example", workedGaussian}, {"Sample/extreme logits", extremeLogits}, {"Sample/not finite", notFinite}}
	for i, all := range heads {
		for _, rows := range []int{sizes[i%len(sizes)], sizes[(i+2)%len(sizes)]} {
			cases = append(cases,
				testCase{fmt.Sprintf("Sample/%d rows %v", rows, all), func(r *rig) []backend.Op { return sampleCase(r, all, rows, false) }})
		}
		cases = append(cases, testCase{fmt.Sprintf("Sample/greedy %v", all), func(r *rig) []backend.Op { return greedyCase(r, all, 65, false) }})
	}
	return cases
}

func greedyCase(r *rig, all segments, rows int, masked bool) []backend.Op {
	head := r.head(all, uniform(-1, 0.5))
	if masked {
		head.Mask = r.mask(head, rows)
	}
	op := r.sampler(head, r.floats("Output", rows*head.Outputs(), below(3))) // with many ties
	op.Greedy = true
	return []backend.Op{op}
}

func sampleCase(r *rig, all segments, rows int, masked bool) []backend.Op {
	const steps = 2
	head, step := r.head(all, uniform(-1, 0.5)), r.plan.Counter()
	output := r.floats("Output", steps*rows*head.Outputs(), normal(0, 1.5))
	r.poisonable = append(r.poisonable, output)
	if masked {
		head.Mask = r.mask(head, steps*rows).Each(step, rows*head.Outputs())
	}
	op := r.sampler(head, output)
	op.Step = step
	for _, t := range []*backend.Tensor{&op.Output, &op.Action, &op.LogProb, &op.Control} {
		*t = t.Each(step, t.Len/steps)
	}
	return []backend.Op{backend.Repeat{Counter: step, Times: steps, Body: []backend.Op{op}}}
}

func extremeLogits(r *rig) []backend.Op {
	const rows, classes = 65, 7
	logits := func(s *seed, _ int) float64 { return 200 * float64(s.rng.IntN(3)-1) }
	return []backend.Op{r.sampler(r.head(segments{classes}, nil), r.floats("Output", rows*classes, logits))}
}

// workedGaussian draws 1.5 from a standard normal, with bounds of 1. The environment gets 1, and the rollout keeps
// 1.5 and its log-probability.
func workedGaussian(r *rig) []backend.Op {
	op := r.sampler(r.head(segments{-1}, cycle(0)), r.floats("Output", 1, cycle(0)))
	r.fills = append(r.fills, func(s *seed) {
		// Under this key, the first draw of round 0 is 1.5 to six places.
		s.set(s.plan.Key, exact, 26226925, 0)
		s.set(op.Stream.Round, exact, 0)
		s.set(op.Low, exact, -1)
		s.set(op.High, exact, 1)
	})
	r.expect(op.Action, 1.5)
	r.expect(op.Control, 1)
	r.expect(op.LogProb, -2.04394)
	return []backend.Op{op}
}

// notFinite samples from logits that are no distribution. The contract promises only a valid index.
func notFinite(r *rig) []backend.Op {
	const rows, classes = 65, 3
	logits := func(s *seed, _ int) float64 {
		return []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}[s.rng.IntN(4)]
	}
	head, output := r.head(segments{classes}, nil), r.floats("Output", rows*classes, logits)
	drawn, greedy := r.sampler(head, output), r.sampler(head, output)
	greedy.Greedy = true
	r.checks = append(r.checks, func(t *testing.T, got *seed) {
		for _, actions := range []backend.Tensor{drawn.Action, drawn.Control, greedy.Action, greedy.Control} {
			for row, action := range got.values(actions) {
				if action != 0 && action != 1 && action != 2 {
					t.Fatalf("logits %v gave the action %v", got.row(output, row, classes), action)
				}
			}
		}
	})
	return []backend.Op{drawn, greedy}
}
